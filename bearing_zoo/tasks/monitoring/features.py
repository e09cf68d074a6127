"""Condition indicators of one recording. They need no model, speed or bearing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

OCTAVE_CENTERS_HZ = 250 * 2 ** (np.arange(7) + 0.5)
VELOCITY_BAND_HZ = (10, 1000)
FRAME_SECONDS = 1.0

# Indices into `Features.levels_db`.
RMS, VELOCITY, KURTOSIS, MODULATION = range(4)
BANDS = slice(4, None)

_MAX_FRAME_COUNT = 16
_MIN_ENVELOPE_CARRIER_HZ = 1000
_MODULATION_BAND_HZ = (3, 1000)


@dataclass(frozen=True, eq=False)
class Features:
    """The indicators of one recording, in dB. An octave band above the Nyquist frequency is NaN.

    `RMS` and `BANDS` are accelerations in the signal's unit, and `VELOCITY` is in that unit times seconds.
    `KURTOSIS` and `MODULATION`, the depth of the strongest line of the envelope spectrum, have no unit.
    """

    levels_db: np.ndarray
    sample_rate: float
    frame_seconds: float

    def get_amplitude(self, index: int) -> float:
        return float(10 ** (self.levels_db[index] / 20))

    @property
    def kurtosis(self) -> float:
        return float(10 ** (self.levels_db[KURTOSIS] / 10))


def compute_features(acceleration: np.ndarray, sample_rate: float) -> Features:
    """Compute each indicator on up to 16 evenly spaced frames of 1 s, and return its median over the frames.

    The frames make recordings of different lengths comparable, and the median rejects a single transient.
    """
    frame_length = min(len(acceleration), round(FRAME_SECONDS * sample_rate))
    frame_count = min(-(-len(acceleration) // frame_length), _MAX_FRAME_COUNT)
    starts = np.linspace(0, len(acceleration) - frame_length, frame_count).astype(int)
    powers = [_compute_powers(acceleration[start : start + frame_length], sample_rate) for start in starts]
    levels_db = 10 * np.log10(np.maximum(np.median(powers, axis=0), 1e-100))
    return Features(levels_db, sample_rate, frame_length / sample_rate)


def _compute_powers(frame: np.ndarray, sample_rate: float) -> np.ndarray:
    frame = frame - frame.mean(dtype=np.float64)
    variance = frame @ frame / len(frame)
    frame = (frame / (np.sqrt(variance) or 1.0)).astype(np.float32)
    frequencies, window, band_weights, velocity_weights = _create_filters(len(frame), sample_rate)
    windowed_power = np.abs(fft.rfft(frame * window)) ** 2 * (2 / len(frame) / (window @ window))
    spectrum = fft.rfft(frame)
    band_powers = band_weights @ np.abs(spectrum) ** 2 * (2 / len(frame) ** 2)

    is_carrier = frequencies >= min(_MIN_ENVELOPE_CARRIER_HZ, sample_rate / 8)
    envelope = np.abs(fft.ifft(spectrum * is_carrier, len(frame))) + 1e-12
    envelope /= envelope.mean()
    # For a narrow-band signal, 1.5 times this ratio of the envelope's moments is the signal's kurtosis.
    kurtosis = 1.5 * np.mean(np.square(envelope**2)) / np.mean(envelope**2) ** 2
    lines = np.abs(fft.rfft((envelope - 1) * window) * (2 / window.sum())) ** 2
    lines = lines[(frequencies >= _MODULATION_BAND_HZ[0]) & (frequencies <= _MODULATION_BAND_HZ[1])]
    modulation = np.convolve(lines, np.ones(3)).max() / 1.5  # The Hann window's noise bandwidth is 1.5 bins.
    velocity = velocity_weights @ windowed_power
    band_powers = variance * band_powers.astype(np.float64)
    return np.array([variance, variance * velocity, kurtosis, modulation, *band_powers])


@lru_cache(maxsize=4)
def _create_filters(frame_length: int, sample_rate: float) -> tuple[np.ndarray, ...]:
    """Return the frequencies, a Hann window, and the power weights of the octave bands and the velocity."""
    frequencies = np.maximum(fft.rfftfreq(frame_length, 1 / sample_rate), 1e-3)
    window = np.sin(np.pi * np.arange(frame_length, dtype=np.float32) / frame_length) ** 2
    # With third-order Butterworth skirts, no level changes abruptly when a tone crosses a band edge.
    ratios = frequencies / OCTAVE_CENTERS_HZ[:, None]
    band_weights = 1 / (1 + 8 * (ratios - 1 / ratios) ** 6)
    band_weights[0, (frequencies >= VELOCITY_BAND_HZ[0]) & (frequencies < OCTAVE_CENTERS_HZ[0])] = 1
    band_weights[sample_rate / 2 < OCTAVE_CENTERS_HZ * 2**-0.25] = np.nan
    in_band = (frequencies >= VELOCITY_BAND_HZ[0]) & (frequencies <= VELOCITY_BAND_HZ[1])
    return frequencies, window, band_weights.astype(np.float32), in_band / (2 * np.pi * frequencies) ** 2


def describe_feature(index: int) -> str:
    """Return the name of an entry of `Features.levels_db`, for messages."""
    if index < BANDS.start:
        return ("overall RMS", "velocity RMS", "kurtosis", "depth of periodic impacts")[index]
    upper_hz = 500 * 2 ** (index - BANDS.start)
    return f"level at {VELOCITY_BAND_HZ[0] if index == BANDS.start else upper_hz // 2:,}-{upper_hz:,} Hz"
