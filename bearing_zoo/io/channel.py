"""The output of every format reader: channels, whose samples may still be on disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.names import infer_axis_role
from bearing_zoo.io.rates import UNKNOWN_RATE, FileRate
from bearing_zoo.signal.windowing import WINDOW_LENGTH

BLOCK_LENGTH = 2**16
MAX_CHANNELS = 256
MAX_ARRAY_MB = 500
SPECTRUM_MESSAGE = "contains a spectrum, not a time signal. Export the raw waveform."
TRUNCATED_MESSAGE = "is truncated. Copy or export it again."


@dataclass(frozen=True)
class LazySamples:
    """Samples that are read from their file one slice at a time."""

    sample_count: int
    read_slice: Callable[[slice], np.ndarray]

    def __len__(self) -> int:
        return self.sample_count

    def __getitem__(self, index: slice) -> np.ndarray:
        return self.read_slice(index)


@dataclass(frozen=True, eq=False)
class Channel:
    """One numeric series in a file.

    `group` is the name prefix of its sheet or struct, `problem` is the error message if it is unusable,
    `is_default` selects it when no channel is requested, and `axis` is its time or counter column.
    """

    name: str
    samples: np.ndarray | LazySamples
    file_rate: FileRate = UNKNOWN_RATE
    unit: str = ""
    group: str = ""
    problem: str = ""
    is_default: bool = False
    axis: "Channel | None" = None

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def title(self) -> str:
        """The name and the unit, without `group`."""
        return f"{self.name.removeprefix(self.group)} {self.unit}".strip()

    @property
    def axis_role(self) -> str | None:
        return infer_axis_role(self.title)

    def iterate_blocks(self, max_blocks: int | None = None) -> Iterator[tuple[int, np.ndarray]]:
        """Yield `(start, samples)` for every block, or for `max_blocks` evenly spaced ones.

        Consecutive blocks overlap by one sample, so that every difference between samples is in a block.
        """
        block_count = -(-len(self) // BLOCK_LENGTH)
        for index in np.linspace(0, block_count - 1, min(block_count, max_blocks or block_count)).round():
            start = int(index) * BLOCK_LENGTH
            yield start, self.samples[start : start + BLOCK_LENGTH + 1]


def drop_metadata_channels(channels: list[Channel]) -> list[Channel]:
    """Drop the series that are shorter than both one window and the longest series: they are metadata."""
    min_length = min(WINDOW_LENGTH, max(map(len, channels), default=0))
    return [channel for channel in channels if len(channel) >= min_length]


def check_size(byte_count: int, limit_mb: float = MAX_ARRAY_MB) -> None:
    if byte_count > limit_mb * 1e6:
        raise InputError(
            f"contains {byte_count / 1e6:,.0f} MB; the limit for this format is {limit_mb} MB. "
            "Split it, or save it as WAV or NPY."
        )
