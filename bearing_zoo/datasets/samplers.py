"""Training windows that are cropped at new random offsets in each epoch."""

from dataclasses import dataclass, field

import numpy as np

from bearing_zoo.signal.augmentation import Augmentation
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.windowing import WINDOW_LENGTH, LabeledWindows


@dataclass(frozen=True, eq=False)
class RandomCropSampler:
    """Samples `count` class-balanced windows per epoch from pairs of a signal and its class index.

    A signal has shape `(n,)` or `(n, channels)`. The channels of a window share its offset and speed, and
    have independent noise.
    """

    labeled_signals: list[tuple[np.ndarray, int]]
    count: int
    augmentation: Augmentation = field(default_factory=Augmentation)
    noise: Noise = field(default_factory=Noise)
    window_length: int = WINDOW_LENGTH

    def __len__(self) -> int:
        return self.count

    def sample_epoch(self, rng: np.random.Generator) -> LabeledWindows:
        """Within a class, a signal is selected with a probability proportional to its length."""
        signals, labels = zip(*self.labeled_signals, strict=True)
        sizes = np.array([len(signal) for signal in signals])
        y = rng.permutation(np.resize(np.unique(labels), self.count))
        sources = np.empty(self.count, int)
        for label in np.unique(labels):
            members = np.flatnonzero(np.equal(labels, label))
            probabilities = sizes[members] / sizes[members].sum()
            sources[y == label] = rng.choice(members, np.sum(y == label), p=probabilities)
        lengths = self.augmentation.sample_crop_lengths(self.count, rng, self.window_length)
        lengths = np.minimum(lengths, sizes[sources])
        starts = rng.integers(sizes[sources] - lengths + 1)
        x = np.empty((self.count, signals[0][0].size, self.window_length), np.float32)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            crops = np.stack([signals[sources[row]][starts[row] : starts[row] + length].T for row in rows])
            windows = self.augmentation.apply(crops.reshape(-1, length), rng, self.window_length)
            x[rows] = windows.reshape(len(rows), -1, self.window_length)
        return LabeledWindows(self.noise.add(x.transpose(0, 2, 1), rng), y)
