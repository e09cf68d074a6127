"""Overall measures of a vibration signal, which need no model, speed or bearing."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from bearing_zoo.signal.quality import compute_power_spectra, estimate_noise_floor, sample_frames
from bearing_zoo.signal.recording import Recording

_CHUNK_LENGTH = 2**20
_MAX_FRAME_COUNT = 32
_MIN_SEVERITY_HZ = 500


class Indicators(NamedTuple):
    """`rms` and `severity` are in the signal's unit. Gaussian noise has a `kurtosis` of 3."""

    severity: float
    rms: float
    kurtosis: float
    crest_factor: float


def compute_indicators(recording: Recording) -> Indicators:
    """Measure `recording` without its mean. `severity` is the RMS above 500 Hz without tones.

    Damage raises that broadband level, while unbalance, gears and drives add mostly tones.

    Examples:
        >>> noise = np.random.default_rng(0).normal(size=40_000)
        >>> indicators = compute_indicators(Recording(noise + 10 * np.sin(np.arange(40_000)), 20_000))
        >>> round(indicators.rms), round(indicators.severity)
        (7, 1)
    """
    signal = recording.signal
    mean = signal.mean(dtype=np.float64)
    peak = float(max(signal.max() - mean, mean - signal.min())) or 1.0
    sums = np.zeros(2)
    for start in range(0, len(signal), _CHUNK_LENGTH):
        squares = ((signal[start : start + _CHUNK_LENGTH] - mean) / peak) ** 2
        sums += squares.sum(), np.einsum("i,i", squares, squares)  # `@` would leave BLAS threads spinning.
    second, fourth = np.maximum(sums / len(signal), 1e-30).tolist()
    return Indicators(_compute_severity(recording), peak * second**0.5, fourth / second**2, second**-0.5)


def _compute_severity(recording: Recording) -> float:
    length = min(len(recording.signal), fft.next_fast_len(max(round(recording.sample_rate / 4), 1), True))
    count = min(2 * len(recording.signal) // length - 1, _MAX_FRAME_COUNT)
    power = compute_power_spectra(sample_frames(recording.signal, length, count)).mean(axis=0)
    broadband = np.minimum(power, 4 * estimate_noise_floor(power, 64))
    is_included = fft.rfftfreq(length, 1 / recording.sample_rate) >= _MIN_SEVERITY_HZ
    return float(
        np.sqrt(2 * broadband[is_included].sum() / (3 / 8)) / length
    )  # 3/8 is a Hann window's power.
