"""Gaussian, pink and impulse noise, scaled to the signal."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Noise:
    """Additive noise. `snr_db` applies to `gaussian` and `pink`; the other fields apply to `impulse`."""

    kind: Literal["none", "gaussian", "pink", "impulse"] = "none"
    snr_db: float | None = None
    probability: float | None = None
    strength: float | None = None

    def add(self, signals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return `(count, samples, ...)` signals with noise, scaled to each channel of each signal."""
        if self.kind == "none":
            return signals
        transposed = signals.swapaxes(1, -1)
        rows = transposed.reshape(-1, signals.shape[1])
        if self.kind == "impulse":
            noise = generate_impulse_noise(rows, self.probability, self.strength, rng)
        else:
            noise = generate_gaussian_noise(rows, self.snr_db, rng, pink=self.kind == "pink")
        return (rows + noise).reshape(transposed.shape).swapaxes(1, -1)


def generate_gaussian_noise(
    rows: np.ndarray, snr_db: Any, rng: np.random.Generator, pink: bool = False
) -> np.ndarray:
    """Return noise `snr_db` below each row's mean square. Pink noise has a 1/f spectrum and no DC."""
    noise: np.ndarray = rng.standard_normal(rows.shape, np.float32)
    if pink:
        spectrum = np.fft.rfft(noise)
        spectrum[:, 0] = 0
        spectrum[:, 1:] /= np.sqrt(np.arange(1, spectrum.shape[1]))
        noise = np.fft.irfft(spectrum, rows.shape[1])
        noise /= noise.std(axis=1, keepdims=True)
    power = np.mean(np.square(rows), axis=1, keepdims=True)
    return noise * np.sqrt(power / 10 ** (snr_db / 10)).astype(np.float32)


def generate_impulse_noise(
    rows: np.ndarray, probability: Any, strength: Any, rng: np.random.Generator
) -> np.ndarray:
    """Return impulses of random sign and `strength` standard deviations, with `probability` per sample."""
    uniform = rng.random(rows.shape, np.float32)
    signs = (uniform < probability / 2).astype(np.float32) - (uniform >= 1 - probability / 2)
    return signs * (strength * rows.std(axis=1, keepdims=True)).astype(np.float32)
