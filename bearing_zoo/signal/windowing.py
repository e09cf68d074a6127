"""Split signals into windows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearing_zoo.errors import InputError
from bearing_zoo.signal.recording import Recording

WINDOW_LENGTH = 1024
RateSpec = float | Callable[[float | None], float]  # A sample rate, or a function from the rpm to it.


def resolve_rate(sample_rate: RateSpec, rpm: float | None) -> float:
    return sample_rate(rpm) if callable(sample_rate) else sample_rate


def frame_signal(
    signal: np.ndarray, hop_length: int | None = None, window_length: int = WINDOW_LENGTH
) -> np.ndarray:
    """Return the complete windows of an `(n,)` or `(n, channels)` signal, `hop_length` apart.

    The result is a view of shape `(count, window_length, channels)`. By default, windows do not overlap.
    """
    windows = sliding_window_view(signal if signal.ndim == 2 else signal[:, None], window_length, axis=0)
    return windows[:: hop_length or window_length].transpose(0, 2, 1)


@dataclass(frozen=True, eq=False)
class LabeledWindows:
    """Model inputs `x` with their class indices `y`."""

    x: np.ndarray
    y: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    @classmethod
    def concatenate(cls, parts: list[tuple[np.ndarray, int]]) -> "LabeledWindows":
        """Concatenate `(windows, class_index)` pairs."""
        x = np.concatenate([windows for windows, _ in parts], dtype=np.float32)
        return cls(x, np.repeat([label for _, label in parts], [len(windows) for windows, _ in parts]))

    def sample_epoch(self, rng: np.random.Generator) -> "LabeledWindows":
        """Return all windows in random order."""
        order = rng.permutation(len(self))
        return LabeledWindows(self.x[order], self.y[order])


BLOCK_WINDOWS = 1024
MAX_UPSAMPLING_FACTOR = 32


def get_block_size(window_length: int) -> int:
    """Return the number of windows in a block, which has about the same number of samples for any length."""
    return max(BLOCK_WINDOWS * WINDOW_LENGTH // window_length, 1)


def iterate_window_blocks(
    recording: Recording, sample_rate: float, window_length: int = WINDOW_LENGTH
) -> Iterator[np.ndarray]:
    """Yield every complete window at `sample_rate`, resampling one block at a time to bound memory."""
    block_size = get_block_size(window_length)
    step = window_length * recording.sample_rate / sample_rate
    if sample_rate > MAX_UPSAMPLING_FACTOR * recording.sample_rate:
        raise InputError(
            f"{recording.source}: {recording.sample_rate:g} Hz is far below the model's {sample_rate:g} Hz. "
            "Check that the rate is in Hz, or record at a higher sample rate."
        )
    window_count = int(len(recording.signal) / step + 1e-9)
    if not window_count:
        raise InputError(
            f"{recording.source}: lasts {recording.seconds:.3g} s, less than one window of "
            f"{window_length / sample_rate:.3g} s. Record for longer, or check the sample rate."
        )
    for start in range(0, window_count, block_size):
        block = recording.signal[int(start * step) : int((start + block_size + 1) * step)]
        signal = replace(recording, signal=block).resample(sample_rate).signal
        if len(signal) < window_length:  # The resampler's ratio is rounded, which can drop the last sample.
            signal = signal.take(range(window_length), axis=0, mode="clip")
        yield frame_signal(signal, window_length=window_length)[:block_size]
