"""Checks that a recording comes from a working vibration sensor. They need no model, speed or bearing."""

import numpy as np
from scipy import fft

from bearing_zoo.signal.recording import Recording

MAINS_FREQUENCIES_HZ = (50.0, 60.0)

_MIN_SAMPLE_COUNT = 256
_MIN_LEVEL_COUNT = 8
_MAX_FRAME_COUNT = 8
_MAX_FRAME_LENGTH = 2**15
_BLOCK_SECONDS = 0.25  # Over one revolution at 300 rpm, so that a block spans the gaps between impacts.
_CHUNK_LENGTH = 2**20
_DROPOUT_RMS_RATIO = 0.01
_MAX_DROPOUT_FRACTION = 0.1
_MIN_RESONANCE_HZ = 1000


def find_signal_problem(recording: Recording) -> str | None:
    """Return why `recording` is no usable vibration signal, with the remedy, or None if it is usable.

    The result does not depend on the unit. Dropouts and drift are measured over the whole signal, and the
    amplitude distribution and the spectrum on at most 8 evenly spaced frames, so memory is bounded.
    """
    sample_count = len(recording.signal)
    if sample_count < _MIN_SAMPLE_COUNT:
        return f"The signal has {sample_count} samples; at least {_MIN_SAMPLE_COUNT} are required."
    frame_length = min(sample_count, _MAX_FRAME_LENGTH, max(round(recording.sample_rate), _MIN_SAMPLE_COUNT))
    frame_count = min(sample_count // frame_length, _MAX_FRAME_COUNT)
    frames = sample_frames(recording.signal, frame_length, frame_count)
    block_means, block_variances = _compute_block_moments(recording)
    problem = (
        _find_dropout(block_variances)
        or _find_drift(block_means, block_variances)
        or _find_discrete_levels(frames)
        or _find_missing_bandwidth(frames, recording.sample_rate)
    )
    return problem and f"No usable vibration signal: {problem}. Check the sensor, its cable and the channel."


def sample_frames(signal: np.ndarray, frame_length: int, frame_count: int) -> np.ndarray:
    """Return `frame_count` evenly spaced frames, from the first sample to the last, as float64."""
    starts = np.linspace(0, len(signal) - frame_length, frame_count).astype(int)
    return np.array([signal[start : start + frame_length] for start in starts], np.float64)


def compute_power_spectra(frames: np.ndarray, fft_length: int | None = None) -> np.ndarray:
    """Return the Hann-windowed power spectrum of each row of `frames`, without its mean."""
    window = np.sin(np.linspace(0, np.pi, frames.shape[-1], dtype=np.float32)) ** 2
    return np.abs(fft.rfft((frames - frames.mean(axis=-1, keepdims=True)) * window, fft_length)) ** 2


def estimate_noise_floor(power: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the median of every `bin_count` or more bins along the last axis, in the shape of `power`."""
    length = power.shape[-1]
    group_count = max(length // bin_count, 1)
    group_length = length // group_count
    groups = power[..., : group_count * group_length].reshape(*power.shape[:-1], group_count, group_length)
    medians = np.sort(groups, axis=-1)[..., group_length // 2]
    return medians[..., np.minimum(np.arange(length) // group_length, group_count - 1)]


def _compute_block_moments(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of each block of 0.25 s, or of a quarter of a shorter signal."""
    signal = recording.signal
    block_length = min(max(round(_BLOCK_SECONDS * recording.sample_rate), 64), len(signal) // 4)
    blocks = signal[: len(signal) // block_length * block_length].reshape(-1, block_length)
    step = max(_CHUNK_LENGTH // block_length, 1)
    chunks = (blocks[start : start + step].astype(np.float64) for start in range(0, len(blocks), step))
    means, variances = zip(*((chunk.mean(axis=1), chunk.var(axis=1)) for chunk in chunks), strict=True)
    return np.concatenate(means), np.concatenate(variances)


def _find_dropout(block_variances: np.ndarray) -> str | None:
    fraction = np.mean(block_variances <= _DROPOUT_RMS_RATIO**2 * block_variances.max())
    if fraction > _MAX_DROPOUT_FRACTION:
        return f"{fraction:.0%} of it is constant or below {_DROPOUT_RMS_RATIO:.0%} of its highest RMS"
    return None


def _find_drift(block_means: np.ndarray, block_variances: np.ndarray) -> str | None:
    variance = block_means.var() + block_variances.mean()
    drift_fraction = block_means.var() / variance
    # A large offset alone may be a sensor's bias. With drift, it indicates a process quantity.
    has_large_offset = abs(block_means.mean()) > 20 * np.sqrt(variance)
    if drift_fraction > (0.2 if has_large_offset else 0.9):
        return f"{drift_fraction:.0%} of its variance is slow drift, as in a temperature or speed channel"
    return None


def _find_discrete_levels(frames: np.ndarray) -> str | None:
    values = np.sort(frames, axis=None)
    outlier_count = max(len(values) // 10_000, 10)
    values = values[outlier_count:-outlier_count]
    if (level_count := np.count_nonzero(np.diff(values)) + 1) < _MIN_LEVEL_COUNT:
        return f"it has only {level_count} distinct value{'s' if level_count > 1 else ''}, outliers aside"
    margin = 0.15 * (values[-1] - values[0])
    if np.mean((values < values[0] + margin) | (values > values[-1] - margin)) > 0.85:
        return "it switches between two levels, as a tachometer or a saturated input does"
    return None


def _find_missing_bandwidth(frames: np.ndarray, sample_rate: float) -> str | None:
    """A running machine excites broadband vibration at the resonances that a fault would excite."""
    if sample_rate < 4 * _MIN_RESONANCE_HZ:
        return None  # The sample rate limits the bandwidth, which the caller can see.
    power = compute_power_spectra(frames).mean(axis=0)
    frequencies = fft.rfftfreq(frames.shape[1], 1 / sample_rate)
    floor = estimate_noise_floor(power, 32)
    broadband_power = floor[frequencies >= _MIN_RESONANCE_HZ].sum()
    peak_hz = frequencies[power.argmax()]
    is_tonal = floor.sum() < 0.1 * power.sum()
    for mains_hz in MAINS_FREQUENCIES_HZ:
        is_mains_peak = any(abs(peak_hz - k * mains_hz) <= 0.6 * frequencies[1] for k in (1, 2, 3))
        if is_tonal and is_mains_peak and broadband_power < 1e-3 * power.sum():
            return f"it is almost pure mains hum of {mains_hz:g} Hz"
    if broadband_power < max(1e-4 * power.sum(), 3e-3 * floor.sum()):
        return f"it has almost no broadband content above {_MIN_RESONANCE_HZ} Hz"
    return None
