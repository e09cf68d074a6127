"""Model-independent evidence against the verdict `healthy`: unexplained impacts and a changing speed.

A model examines the fault orders at one speed. It finds nothing if the speed or the bearing is wrong, if the
speed changes, or if the fault shows only briefly. These checks need no fault orders.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearing_zoo.signal.quality import (
    MAINS_FREQUENCIES_HZ,
    compute_power_spectra,
    estimate_noise_floor,
    sample_frames,
)
from bearing_zoo.signal.recording import Recording

_SPEED_TOLERANCE = 0.065
_MAINS_TOLERANCE = 0.01
MAX_SPEED_CHANGE = 0.04
_SEGMENT_REVOLUTIONS = 200
_MAX_SEGMENT_LENGTH = 2**20
_FRAME_REVOLUTIONS = 24  # Few enough that a line stays narrow while the speed changes.
_MIN_CARRIER_HZ = 500
_MIN_ORDER, _MAX_ORDER = 1.3, 40
_OVERSAMPLING = 2  # Bins of a zero-padded spectrum per bin of resolution.
_MIN_KURTOSIS = 2.3  # Of the complex band signal. Gaussian noise has 2, and a sum of tones has less.
_MIN_DEPTH = 0.3  # Healthy bearings often have shallower lines.
_MAX_MAINS_DEPTH = 0.5
_MIN_PROMINENCE_DB = 17
_MIN_HARMONIC_PROMINENCE_DB = 11


class PeriodicImpacts(NamedTuple):
    """Impacts that repeat at `frequency_hz` between `start_seconds` and `stop_seconds`.

    `depth` is the Fourier coefficient of the squared envelope at that frequency over its mean: 0 without
    modulation, and 1 for ideal impulses.
    """

    frequency_hz: float
    depth: float
    start_seconds: float
    stop_seconds: float


def find_health_objection(recording: Recording, rpm: float) -> str | None:
    """Return why `recording`, at the stated speed `rpm`, must not be called healthy, or None."""
    if (speed_change := estimate_speed_change(recording, rpm)) > MAX_SPEED_CHANGE:
        return (
            f"The speed changes by about {speed_change:.0%} during the recording, which smears the lines of "
            "a fault. Record at a steady speed."
        )
    if impacts := find_unexplained_impacts(recording, rpm):
        return (
            f"Strong impacts repeat at order {impacts.frequency_hz * 60 / rpm:.2f} of {rpm:g} rpm "
            f"({impacts.frequency_hz:.1f} Hz, strongest from {impacts.start_seconds:.1f} to "
            f"{impacts.stop_seconds:.1f} s), but no fault was identified. Check that the speed is correct "
            "and steady, and that the orders are this bearing's."
        )
    return None


def estimate_speed_change(recording: Recording, rpm: float) -> float:
    """Return the range of the shaft speed as a fraction, or 0 if no spectral lines move together.

    On a logarithmic frequency axis a change of speed is a shift, which cross-correlation finds.
    """
    frame_count, log_step, max_lag = 6, 0.002, 100
    revolution_length = recording.sample_rate * 60 / rpm
    frame_length = min(len(recording.signal) // 4, round(_FRAME_REVOLUTIONS * revolution_length), 2**17)
    if frame_length < max(8 * revolution_length, 256):
        return 0.0
    fft_length = fft.next_fast_len(_OVERSAMPLING * frame_length, real=True)
    bins_per_order = fft_length / revolution_length
    power = compute_power_spectra(sample_frames(recording.signal, frame_length, frame_count), fft_length)
    power = power[:, : round(_MAX_ORDER * bins_per_order)]
    floor = estimate_noise_floor(power, 32 * _OVERSAMPLING) + 1e-10 * power.max() + np.finfo(float).tiny
    line_heights = np.log(np.maximum(power / floor / 10, 1))
    bins = np.exp(np.arange(np.log(0.7), np.log(_MAX_ORDER), log_step)) * bins_per_order
    spectra = [np.interp(bins, np.arange(len(row)), row, right=0) for row in line_heights]
    shifts = [0.0]
    for spectrum in spectra[1:]:
        correlation = np.correlate(np.pad(spectrum, max_lag), spectra[0])
        norm = np.linalg.norm(spectrum) * np.linalg.norm(spectra[0])
        # The minimum of 50 rejects the chance alignment of noise peaks.
        if correlation.max() > max(0.6 * norm, 1.2 * correlation[max_lag], 50):
            shifts.append((int(correlation.argmax()) - max_lag) * log_step)
    return math.expm1(max(shifts) - min(shifts))


def find_unexplained_impacts(recording: Recording, rpm: float) -> PeriodicImpacts | None:
    """Return the deepest periodic impacts that neither the shaft nor the mains explains, or None.

    Each octave band is searched in segments of up to 200 revolutions, for sensitivity, and in frames of 24,
    for impacts that are brief or change their rate. Memory is bounded by one segment.
    """
    sample_rate, sample_count = recording.sample_rate, len(recording.signal)
    max_length = min(_SEGMENT_REVOLUTIONS * 60 / rpm * sample_rate, _MAX_SEGMENT_LENGTH)
    segment_count = math.ceil(sample_count / max_length)
    length = sample_count // segment_count
    candidates = (
        impacts
        for start in range(0, segment_count * length, length)
        for impacts in _search_segment(
            recording.signal[start : start + length], sample_rate, rpm / 60, start / sample_rate
        )
    )
    return max(candidates, key=lambda impacts: impacts.depth, default=None)


def _search_segment(
    signal: np.ndarray, sample_rate: float, shaft_hz: float, start_seconds: float
) -> Iterator[PeriodicImpacts]:
    centered = signal - signal.mean(dtype=np.float64)
    fft_length = fft.next_fast_len(len(signal), real=True)
    spectrum = fft.rfft((centered / (np.abs(centered).max() or 1)).astype(np.float32), fft_length)
    seconds = fft_length / sample_rate
    measured_shaft_hz = _measure_shaft_frequency(spectrum, seconds, shaft_hz)
    for envelope in _compute_squared_envelopes(spectrum, seconds, 2 * _MAX_ORDER * shaft_hz):
        envelope_rate = len(envelope) / seconds
        envelope = envelope[: len(envelope) * len(signal) // fft_length]
        for frame_count in {1, max(round(seconds * shaft_hz / _FRAME_REVOLUTIONS), 1)}:
            frames = envelope[: len(envelope) // frame_count * frame_count].reshape(frame_count, -1)
            frame_seconds = frames.shape[1] / envelope_rate
            for index, hz, depth in _search_frames(frames, envelope_rate, shaft_hz, measured_shaft_hz):
                start = start_seconds + index * frame_seconds
                yield PeriodicImpacts(hz, depth, start, start + frame_seconds)


def _measure_shaft_frequency(spectrum: np.ndarray, seconds: float, shaft_hz: float) -> float | None:
    """Return the frequency of a prominent line in `spectrum` near `shaft_hz`, or None."""
    power = np.abs(spectrum[: round(2 * shaft_hz * seconds)]) ** 2
    bins = np.flatnonzero(np.abs(np.arange(len(power)) / (shaft_hz * seconds) - 1) <= _SPEED_TOLERANCE)
    if len(bins) == 0 or power[bins].max() <= 100 * np.median(power):
        return None
    peak = bins[power[bins].argmax()]
    below, center, above = spectrum[peak - 1 : peak + 2]
    bin_offset = ((below - above) / (2 * center - below - above)).real  # Jacobsen's estimator.
    return float(peak + bin_offset) / seconds


def _compute_squared_envelopes(spectrum: np.ndarray, seconds: float, max_hz: float) -> Iterator[np.ndarray]:
    """Yield the squared envelope of octave bands that overlap by half, free of aliasing up to `max_hz`."""
    stop = len(spectrum)
    while (start := stop // 2) >= max(_MIN_CARRIER_HZ * seconds, 64):
        length = stop - start + min(stop - start, round(max_hz * seconds))
        yield np.abs(fft.ifft(spectrum[start:stop], fft.next_fast_len(length))) ** 2
        stop = round(stop / math.sqrt(2))


def _search_frames(
    frames: np.ndarray, envelope_rate: float, shaft_hz: float, measured_shaft_hz: float | None
) -> Iterator[tuple[int, float, float]]:
    """Yield (frame index, frequency, depth) for each unexplained comb in frames of a squared envelope."""
    frames = frames / (frames.mean(axis=1, keepdims=True) + 1e-30)
    is_impulsive = (frames**2).mean(axis=1) > _MIN_KURTOSIS
    factor = max(int(envelope_rate / (4 * _MAX_ORDER * shaft_hz)), 1)
    length = frames.shape[1] // factor
    decimated = np.mean([frames[:, offset::factor][:, :length] for offset in range(factor)], axis=0)
    fft_length = fft.next_fast_len(_OVERSAMPLING * length, real=True)
    bin_hz = envelope_rate / factor / fft_length
    power = compute_power_spectra(decimated, fft_length)[:, : round(2 * _MAX_ORDER * shaft_hz / bin_hz)]
    depths = np.sqrt(power) * 2 / length
    if depths.max() <= _MIN_DEPTH:
        return
    floors = estimate_noise_floor(power, max(round(3 * shaft_hz / bin_hz), 64 * _OVERSAMPLING))
    prominences = power / (floors + 1e-30)
    measured_position = measured_shaft_hz and measured_shaft_hz / bin_hz
    is_line = (depths > _MIN_DEPTH) & (prominences > 10 ** (_MIN_PROMINENCE_DB / 10))
    for index, peak in np.argwhere(is_line[:, : depths.shape[1] // 2 - 2]).tolist():
        depth = depths[index]
        if peak * bin_hz < _MIN_ORDER * shaft_hz or not depth[peak - 1] <= depth[peak] > depth[peak + 1]:
            continue
        below, center, above = np.log(depth[peak - 1 : peak + 2].astype(float) + 1e-30)
        position = peak + 0.5 * (below - above) / (below - 2 * center + above)
        if (
            _is_impact_comb(depth, prominences[index], position, is_impulsive[index])
            and not _is_shaft_harmonic(depth, position, shaft_hz / bin_hz, measured_position)
            and not _is_mains_harmonic(depth, position, bin_hz, is_impulsive[index])
        ):
            yield index, float(position * bin_hz), float(depth[peak])


def _is_impact_comb(depth: np.ndarray, prominence: np.ndarray, position: float, is_impulsive: bool) -> bool:
    """Whether the line at the fractional bin `position` has the harmonics of impacts.

    Overlapping impacts do not raise the kurtosis. They differ from a modulated tone by a third harmonic.
    """
    min_prominence = 10 ** (_MIN_HARMONIC_PROMINENCE_DB / 10)
    if is_impulsive:
        return _read_peak(prominence, 2 * position) > min_prominence
    return all(
        _read_peak(depth, k * position) > _MIN_DEPTH / 2 ** (k - 1)
        and _read_peak(prominence, k * position) > min_prominence
        for k in (2, 3)
    )


def _read_peak(values: np.ndarray, position: float) -> float:
    return float(values[max(round(position) - 1, 0) : round(position) + 2].max(initial=0))


def _is_shaft_harmonic(
    depth: np.ndarray, position: float, shaft_position: float, measured_position: float | None
) -> bool:
    """Whether the line at `position` belongs to impacts that follow the shaft. Positions are in bins."""
    if measured_position and abs(math.remainder(position, measured_position)) < 0.003 * position + 0.2:
        return True
    return any(_is_in_comb(depth, position, k * shaft_position, _SPEED_TOLERANCE) for k in (0.5, 1, 2))


def _is_mains_harmonic(depth: np.ndarray, position: float, bin_hz: float, is_impulsive: bool) -> bool:
    """Whether hum explains the line at `position`. It never explains deep impacts, which may be a fault's."""
    fundamentals = [mains_hz / bin_hz for mains_hz in MAINS_FREQUENCIES_HZ]
    if is_impulsive and _read_peak(depth, position) > _MAX_MAINS_DEPTH:
        return False
    return any(
        abs(math.remainder(position, fundamental)) < 0.5
        or any(_is_in_comb(depth, position, k * fundamental, _MAINS_TOLERANCE) for k in (1, 2))
        for fundamental in fundamentals
    )


def _is_in_comb(depth: np.ndarray, position: float, fundamental: float, tolerance: float) -> bool:
    """Whether `position` is a harmonic of `fundamental`, within the relative `tolerance`.

    A coincidence with a multiple of an inexact frequency is no evidence, so most lower harmonics must show.
    """
    min_depth, ratio = 0.5 * _read_peak(depth, position), position / fundamental
    return any(
        sum(_read_peak(depth, position * k / harmonic) > min_depth for k in range(1, harmonic))
        >= 0.6 * (harmonic - 1)
        for harmonic in range(math.ceil(ratio / (1 + tolerance)), math.floor(ratio / (1 - tolerance)) + 1)
    )
