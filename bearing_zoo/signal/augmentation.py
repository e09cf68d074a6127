"""Random transformations of training windows that preserve their class."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from bearing_zoo.signal.noise import generate_gaussian_noise, generate_impulse_noise

_SPEED_STEP_COUNT = 512  # Speeds differ by multiples of 1/512, so that crops of one length share an FFT.
_TERM_COUNT = 32


@dataclass(frozen=True)
class Augmentation:
    """Transformations that are drawn independently for each window. `runs.csv` hashes the field names.

    Attributes:
        speed: The range of the speed factor.
        speed_share: The probability of a speed change.
        snr_db: The range of the signal-to-noise ratio of Gaussian noise.
        noisy_share: The probability of Gaussian noise.
        impulse_share: The probability of impulse noise instead: up to 8 % of the samples, at 2 to 12
            standard deviations.
        ripple_db: The standard deviation of a random frequency response.
    """

    speed: tuple[float, float] = (1.0, 1.0)
    speed_share: float = 0.0
    snr_db: tuple[float, float] = (0.0, 0.0)
    noisy_share: float = 0.0
    impulse_share: float = 0.0
    ripple_db: float = 0.0

    def sample_crop_lengths(self, count: int, rng: np.random.Generator, window_length: int) -> np.ndarray:
        """Draw `count` crop lengths. A longer crop, resampled to one window, simulates a higher speed."""
        speeds = np.where(rng.random(count) < self.speed_share, rng.uniform(*self.speed, count), 1)
        step = max(window_length // _SPEED_STEP_COUNT, 1)
        return window_length + np.rint((speeds - 1) * window_length / step).astype(int) * step

    def apply(self, crops: np.ndarray, rng: np.random.Generator, window_length: int) -> np.ndarray:
        """Transform `(count, length)` crops into `(count, window_length)` windows. A row is one channel."""
        offset = crops.mean(axis=1, keepdims=True)
        rows = crops - offset
        if crops.shape[1] != window_length or self.ripple_db:
            spectrum = fft.rfft(rows, norm="forward")
            response = self._draw_response(spectrum.shape, rng)
            rows = fft.irfft(spectrum * response, window_length, norm="forward")
        uniform = rng.random(len(rows))
        noisy, impulsive = uniform < self.noisy_share, uniform >= 1 - self.impulse_share
        rows[noisy] += generate_gaussian_noise(rows[noisy], rng.uniform(*self.snr_db, (noisy.sum(), 1)), rng)
        probability, strength = rng.uniform((0, 2), (0.08, 12), (impulsive.sum(), 1, 2)).transpose(2, 0, 1)
        rows[impulsive] += generate_impulse_noise(rows[impulsive], probability, strength, rng)
        return rows + offset

    def _draw_response(self, shape: tuple, rng: np.random.Generator) -> np.ndarray:
        """Draw frequency responses that vary by `ripple_db`, to simulate another load or mounting."""
        orders = np.arange(1, _TERM_COUNT + 1, dtype=np.float32)[:, None]
        basis = np.cos(orders * np.linspace(0, np.pi, shape[1], dtype=np.float32)) / np.sqrt(orders)
        basis *= self.ripple_db / np.sqrt(np.sum(0.5 / orders))
        return np.exp(rng.standard_normal((shape[0], _TERM_COUNT), np.float32) @ basis * (math.log(10) / 20))


AUGMENTATIONS = {
    "none": Augmentation(),
    "mild": Augmentation((0.98, 1.02), 0.5, snr_db=(5, 25), noisy_share=0.5, ripple_db=1),
    "moderate": Augmentation((0.98, 1.02), 0.5, snr_db=(-6, 12), noisy_share=0.6, ripple_db=1),
    "wide": Augmentation((0.96, 1.02), 0.5, (-12, 6), noisy_share=0.75, impulse_share=0.1, ripple_db=2.5),
    "noise": Augmentation(snr_db=(-13, -3), noisy_share=0.75, impulse_share=0.1),
    "robust": Augmentation((0.96, 1.02), 0.5, (-13, -3), noisy_share=0.75, impulse_share=0.1, ripple_db=2.5),
}
