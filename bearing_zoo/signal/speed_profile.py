"""The shaft speed against time: constant, given for each sample, or measured by a tachometer."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import fft

from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import RPM_RANGE
from bearing_zoo.signal.recording import Recording

_POINTS_PER_SECOND = 200
_MIN_RUNNING_FRACTION = 0.25  # Of the highest speed. Below it, a run-up has too little vibration to analyze.
_MIN_PULSE_COUNT = 10
_OVERSAMPLING = 4


@dataclass(frozen=True, eq=False)
class SpeedProfile:
    """The positive speed `rpm` at the increasing `times`, in seconds from the start of a recording.

    Examples:
        >>> SpeedProfile(np.array([0.0, 2.0]), np.array([600.0, 1200.0])).mean_rpm
        900.0
    """

    times: np.ndarray
    rpm: np.ndarray

    @classmethod
    def from_constant(cls, rpm: float, start: float, stop: float) -> "SpeedProfile":
        return cls(np.array([start, stop]), np.array([rpm, rpm], float))

    @classmethod
    def from_samples(cls, rpm: np.ndarray, seconds: float) -> "SpeedProfile":
        """Average speeds that are evenly spaced over `seconds`, and omit a standstill at either end."""
        starts = np.arange(0, len(rpm), max(int(len(rpm) / seconds / _POINTS_PER_SECOND), 1))
        counts = np.diff(starts, append=len(rpm))
        means = np.add.reduceat(rpm, starts, dtype=np.float64) / counts
        if not np.isfinite(means).all():
            raise InputError("the speed has NaN or infinite values. Give a speed for every sample.")
        means = np.abs(means)  # A drive reports reverse rotation as a negative speed.
        if not 0.94 * RPM_RANGE[0] <= means.max() <= 1.06 * RPM_RANGE[1]:
            raise InputError(
                f"the speed peaks at {means.max():.4g}, but must be in rpm from {RPM_RANGE[0]} to "
                f"{RPM_RANGE[1]}. Check its unit, --rpm-channel and --pulses-per-revolution."
            )
        times = np.r_[0, (starts + counts / 2) * seconds / len(rpm), seconds]
        speeds = np.maximum(np.r_[means[0], means, means[-1]], 1e-3)
        running = np.flatnonzero(speeds >= max(_MIN_RUNNING_FRACTION * speeds.max(), 0.9 * RPM_RANGE[0]))
        span = slice(max(running[0] - 1, 0), running[-1] + 2)
        return cls(times[span], speeds[span])

    @classmethod
    def from_tachometer(cls, channel: Recording, pulses_per_revolution: float = 1) -> "SpeedProfile":
        """Read a channel that holds either the speed in rpm or a tachometer's pulses."""
        pulse_times = _find_pulses(channel.signal) / channel.sample_rate
        if len(pulse_times) < _MIN_PULSE_COUNT:
            return cls.from_samples(channel.signal, channel.seconds)
        # Differences of the interpolated angle sum to its value at each pulse, so errors do not accumulate.
        times = np.linspace(0, channel.seconds, int(channel.seconds * _POINTS_PER_SECOND) + 2)
        first, last = np.diff(pulse_times)[[0, -1]]
        pulse_times = np.r_[pulse_times[0] - first, pulse_times, pulse_times[-1] + last]
        revolutions = np.interp(times, pulse_times, np.arange(len(pulse_times)) / pulses_per_revolution)
        return cls.from_samples(60 * np.diff(revolutions) / times[1], channel.seconds)

    @cached_property
    def revolutions(self) -> np.ndarray:
        """The shaft angle at each of `times`."""
        return np.r_[0, np.cumsum(np.diff(self.times) * (self.rpm[1:] + self.rpm[:-1]) / 120)]

    @property
    def mean_rpm(self) -> float:
        return float(60 * self.revolutions[-1] / (self.times[-1] - self.times[0]))

    @property
    def variation(self) -> float:
        """The range of the speed as a fraction of the highest."""
        return float(1 - self.rpm.min() / self.rpm.max())

    def scale(self, factor: float) -> "SpeedProfile":
        return SpeedProfile(self.times, self.rpm * factor)

    def split(self, max_seconds: float) -> list["SpeedProfile"]:
        """Return consecutive parts of at most about `max_seconds`. A constant profile has one part."""
        count = math.ceil((self.times[-1] - self.times[0]) / max_seconds) if self.variation else 1
        bounds = np.unique(np.linspace(0, len(self.times) - 1, count + 1).astype(int))
        return [SpeedProfile(self.times[a : b + 1], self.rpm[a : b + 1]) for a, b in pairwise(bounds)]

    def find_times(self, start: float, stop: float, step_count: int) -> np.ndarray:
        """Return the `step_count + 1` times that divide revolutions `start` to `stop` into equal angles."""
        return np.interp(np.linspace(start, stop, step_count + 1), self.revolutions, self.times)

    def resample_recording(self, recording: Recording) -> Recording:
        """Return the part of `recording` that the profile spans, as if recorded at its mean speed."""
        start, stop = np.rint(self.times[[0, -1]] * recording.sample_rate).astype(int)
        signal = recording.signal[start:stop]
        if self.variation > 0:
            length = fft.next_fast_len(len(signal), real=True)
            dense = (
                fft.irfft(fft.rfft(signal - signal.mean(), length), _OVERSAMPLING * length) * _OVERSAMPLING
            )
            positions = (self.find_times(0, self.revolutions[-1], len(signal)) - self.times[0])[:-1]
            positions *= _OVERSAMPLING * recording.sample_rate
            rows = np.minimum(positions.astype(int), len(dense) - 2)
            signal = dense[rows] + (dense[rows + 1] - dense[rows]) * (positions - rows).astype(np.float32)
        return Recording(signal, recording.sample_rate, recording.channel, recording.source)


Speed = float | tuple[float, float] | SpeedProfile  # A stated speed, a range to search, or a measurement.


def get_nominal_rpm(speed: Speed) -> float:
    """Return the speed itself, the middle of a range, or the mean of a profile."""
    return speed.mean_rpm if isinstance(speed, SpeedProfile) else float(np.mean(speed))


def _find_pulses(signal: np.ndarray) -> np.ndarray:
    """Return the fractional sample indices of regular rising edges, if `signal` has any."""
    low, high = float(signal.min()), float(signal.max())
    if high - low < 0.3 * max(abs(low), abs(high)):
        return np.array([])
    lower, upper = low + 0.35 * (high - low), low + 0.65 * (high - low)
    outside = np.flatnonzero((signal < lower) | (signal > upper))  # A Schmitt trigger ignores the rest.
    is_high = signal[outside] > upper
    edges = outside[1:][is_high[1:] & ~is_high[:-1]]
    edges = edges - (signal[edges] - upper) / (signal[edges] - signal[edges - 1]).astype(float)
    if len(edges) < _MIN_PULSE_COUNT or np.median(np.abs(np.diff(np.log(np.diff(edges))))) > 0.2:
        return np.array([])
    return edges
