"""The two protocols that split a rig's recordings, one for each class, into training and test windows.

`paper` splits windows at random, as the papers do. `strict` splits each recording in time first.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bearing_zoo.datasets.cwru import SAMPLE_RATE
from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.signal.augmentation import Augmentation
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.windowing import WINDOW_LENGTH, LabeledWindows, frame_signal

Part = Literal["train", "validation", "test"]
PARTS: tuple[Part, ...] = ("train", "validation", "test")
STRICT_HOP = 128


@dataclass(frozen=True)
class WindowLayout:
    """A paper's windowing: the `hop` in samples, and each class's window count in each of `PARTS`."""

    hop: int
    counts: tuple[int, int, int]
    cross_load_counts: tuple[int, int, int]  # With validation windows, training uses a whole load.


WINDOW_LAYOUTS = {
    "gcos": WindowLayout(WINDOW_LENGTH, (60, 19, 20), cross_load_counts=(99, 33, 33)),
    "gmnr": WindowLayout(237, (329, 0, 141), cross_load_counts=(329, 0, 470)),
}


def split_in_time(sample_count: int) -> dict[Part, slice]:
    """Return slices of the first 60 %, the next 20 % and the last 20 % of `sample_count` samples."""
    edges = [0, sample_count * 3 // 5, sample_count * 4 // 5, sample_count]
    return {part: slice(edges[i], edges[i + 1]) for i, part in enumerate(PARTS)}


def _create_rng(seed: int, *stream_ids: int) -> np.random.Generator:
    return np.random.default_rng([seed, *stream_ids])


@dataclass(frozen=True, eq=False)
class StrictProtocol:
    """`recordings[load][class]` at their true rates. Noise is scaled to each window."""

    recordings: dict[int, list[Recording]]
    layout: WindowLayout
    train_load: int
    seed: int
    window_length: int = WINDOW_LENGTH
    hop_length: int = STRICT_HOP

    def get_class_signals(self, load: int, part: Part) -> list[tuple[np.ndarray, int]]:
        """Return each class's `part`. It is sliced before resampling, so that no filter spans two parts."""
        recordings = self.recordings[load]
        parts = [replace(r, signal=r.signal[split_in_time(len(r.signal))[part]]) for r in recordings]
        return [(recording.resample(SAMPLE_RATE).signal, label) for label, recording in enumerate(parts)]

    def create_training_data(
        self, noise: Noise, augmentation: Augmentation, test_load: int
    ) -> tuple[RandomCropSampler, LabeledWindows]:
        """Return the training sampler, and fixed validation windows with the same noise and augmentation."""

        def create_sampler(part: Part, count_per_class: int) -> RandomCropSampler:
            signals = self.get_class_signals(self.train_load, part)
            count = count_per_class * len({label for _, label in signals})
            return RandomCropSampler(signals, count, augmentation, noise, self.window_length)

        validation = create_sampler("validation", 40).sample_epoch(_create_rng(self.seed, 0))
        return create_sampler("train", self.layout.counts[0]), validation

    def create_scoring_windows(self, noise: Noise, load: int, part: Part) -> LabeledWindows:
        signals = self.get_class_signals(load, part)
        windows = [(frame_signal(signal, self.hop_length, self.window_length), y) for signal, y in signals]
        clean = LabeledWindows.concatenate(windows)
        return LabeledWindows(noise.add(clean.x, _create_rng(self.seed, 1, load, PARTS.index(part))), clean.y)


@dataclass(frozen=True, eq=False)
class PaperProtocol:
    """`recordings[load][class]`, all treated as 12 kHz. Noise is sampled once for, and scaled to, each one.

    With `design`, a layout without validation windows reserves 15 % of its training windows for validation.
    """

    recordings: dict[int, list[Recording]]
    layout: WindowLayout
    train_load: int
    seed: int
    design: bool = False

    def create_training_data(
        self, noise: Noise, augmentation: Augmentation, test_load: int
    ) -> tuple[LabeledWindows, LabeledWindows]:
        train = self._select_windows(noise, self.train_load, test_load, "train")
        validation_load = test_load if self.layout.cross_load_counts[1] else self.train_load
        return train, self._select_windows(noise, validation_load, validation_load, "validation")

    def create_scoring_windows(self, noise: Noise, load: int, part: Part) -> LabeledWindows:
        return self._select_windows(noise, load, load, part)

    def _select_windows(self, noise: Noise, load: int, test_load: int, part: Part) -> LabeledWindows:
        counts = list(self.layout.counts)
        if load != self.train_load:
            counts = [0, *self.layout.cross_load_counts[1:]]
        elif test_load != load and self.layout.cross_load_counts[1]:
            counts = [self.layout.cross_load_counts[0], 0, 0]
        elif self.design and not counts[1]:
            counts[:2] = counts[0] - round(0.15 * counts[0]), round(0.15 * counts[0])
        windows = []
        for label, recording in enumerate(self.recordings[load]):
            signal = noise.add(recording.signal[None], _create_rng(self.seed, 2, load, label))[0]
            order = _create_rng(self.seed, 3, load, label).permutation(sum(counts))
            indices = np.split(order, np.cumsum(counts)[:2])[PARTS.index(part)]
            windows.append((frame_signal(signal, self.layout.hop)[indices], label))
        return LabeledWindows.concatenate(windows)
