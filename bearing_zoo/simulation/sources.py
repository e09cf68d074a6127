"""A seeded physical model of a machine's vibration: a sum of sources driven by one shaft."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy.signal import lfilter

from bearing_zoo.signal.fault_orders import FaultOrders


@dataclass(frozen=True, eq=False)
class Shaft:
    """The shaft's angle at each sample, in revolutions."""

    turns: np.ndarray
    sample_rate: float


class VibrationSource(Protocol):
    """A component of the simulated signal."""

    def render(self, shaft: Shaft, rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True)
class Resonance:
    """A structural mode at `hz` between a source and the sensor, with the damping ratio `damping`."""

    hz: float
    damping: float = 0.04
    gain: float = 1.0

    def compute_response(self, force: np.ndarray, sample_rate: float) -> np.ndarray:
        """Filter `force` with a zero-mean damped oscillator, and scale the result to an RMS of `gain`."""
        angle = 2 * np.pi * self.hz / sample_rate
        decay = np.exp(-self.damping * angle)
        return _scale_rms(lfilter([1, 0, -1], [1, -2 * decay * np.cos(angle), decay**2], force), self.gain)


@dataclass(frozen=True)
class Impacts:
    """An impulse train that excites structural resonances.

    Attributes:
        order: Impacts per revolution.
        level: The RMS of the signal.
        resonances: The excited modes.
        jitter: The standard deviation of each impact's time, in periods.
        slip: The standard deviation of each interval, in periods. Unlike `jitter`, it accumulates.
        load_order: Passes through the load zone per revolution.
        load_depth: 0 for a constant amplitude, 1 for an amplitude that reaches zero opposite the load, and
            more for one that is zero during part of the cycle.
        scatter: The standard deviation of the log amplitude.
        alternation: The fraction by which every second impact is attenuated.
        fading: Like `scatter`, but correlated over several revolutions, as when a ball's defect enters and
            leaves the contact path.
        roughness: The duration, in periods, of the noise burst that an extended defect causes.
        modulations: `(order, depth)` pairs of amplitude modulation, from unbalance or unequal ball diameters.
    """

    order: float
    level: float
    resonances: tuple[Resonance, ...]
    jitter: float = 0.0
    slip: float = 0.0
    load_order: float = 0.0
    load_depth: float = 0.0
    scatter: float = 0.0
    alternation: float = 0.0
    fading: float = 0.0
    roughness: float = 0.0
    modulations: tuple[tuple[float, float], ...] = ()

    def render(self, shaft: Shaft, rng: np.random.Generator) -> np.ndarray:
        count = int(shaft.turns[-1] * self.order * 1.1) + 3
        periods = np.cumsum(1 + self.slip * rng.standard_normal(count)) - rng.uniform()
        turns = (periods + self.jitter * rng.standard_normal(count)) / self.order
        load_distance = (1 - np.cos(2 * np.pi * (self.load_order * turns + rng.uniform()))) / 2
        load = np.maximum(1 - self.load_depth * load_distance, 0) if self.load_order else 1.0
        strength = load * rng.lognormal(0, self.scatter, count)
        strength[::2] *= 1 - self.alternation
        for order, depth in self.modulations:
            strength *= 1 + depth * _draw_cosine(order * turns, rng)
        if self.fading:
            knots = np.arange(0, count, self.order * rng.uniform(1, 10))
            strength *= np.exp(np.interp(np.arange(count), knots, rng.normal(0, self.fading, len(knots))))
        indices = np.searchsorted(shaft.turns, turns)
        force = np.bincount(indices, strength, len(shaft.turns) + 1)[: len(shaft.turns)]
        if self.roughness:
            decay = np.exp(-self.order * shaft.turns[-1] / (self.roughness * len(force)))
            force = lfilter([1], [1, -decay], force) * rng.standard_normal(len(force))
        return _excite_modes(force, self.resonances, shaft, self.level)


@dataclass(frozen=True)
class Tones:
    """Harmonics of `order` with `amplitudes`: unbalance, misalignment, gear mesh or blade pass.

    They are amplitude-modulated by `depth` at `modulation_order`. Harmonics above the Nyquist frequency are
    omitted, as by an anti-aliasing filter.
    """

    order: float
    amplitudes: tuple[float, ...]
    modulation_order: float = 1.0
    depth: float = 0.0

    def render(self, shaft: Shaft, rng: np.random.Generator) -> np.ndarray:
        signal = np.zeros(len(shaft.turns))
        cycles_per_sample = self.order * shaft.turns[-1] / len(shaft.turns)
        for harmonic, amplitude in enumerate(self.amplitudes, 1):
            if amplitude and harmonic * cycles_per_sample < 0.5:
                signal += amplitude * _draw_cosine(harmonic * self.order * shaft.turns, rng)
        if self.depth:
            signal *= 1 + self.depth * _draw_cosine(self.modulation_order * shaft.turns, rng)
        return signal


@dataclass(frozen=True)
class MainsHum:
    """Tones at the fixed frequencies `hz`: from the mains, an inverter or an adjacent machine."""

    hz: tuple[float, ...]
    amplitudes: tuple[float, ...]

    def render(self, shaft: Shaft, rng: np.random.Generator) -> np.ndarray:
        # Each tone is the product of a coarse and a fine phasor, so their sum is one matrix product.
        offsets = np.arange(int(np.sqrt(len(shaft.turns))) + 1)
        hz, amplitudes = np.array(self.hz), np.array(self.amplitudes)
        steps = 2j * np.pi * hz / shaft.sample_rate
        starts = amplitudes * (hz < shaft.sample_rate / 2) * np.exp(2j * np.pi * rng.uniform(size=len(hz)))
        rows = starts * np.exp(np.outer(offsets * len(offsets), steps))
        return (rows @ np.exp(np.outer(steps, offsets))).real.ravel()[: len(shaft.turns)]


@dataclass(frozen=True)
class BackgroundNoise:
    """Gaussian noise with an RMS of `level`, filtered by any `resonances` and modulated as `Tones` are."""

    level: float
    resonances: tuple[Resonance, ...] = ()
    modulation_order: float = 1.0
    depth: float = 0.0

    def render(self, shaft: Shaft, rng: np.random.Generator) -> np.ndarray:
        force = rng.standard_normal(len(shaft.turns))
        if self.depth:
            force *= 1 + self.depth * _draw_cosine(self.modulation_order * shaft.turns, rng)
        return _excite_modes(force, self.resonances, shaft, self.level)


def create_bearing_fault(
    fault: str, orders: FaultOrders, level: float, resonances: tuple[Resonance, ...], **overrides: Any
) -> Impacts:
    """Return the typical impacts of an `inner`, `outer` or `ball` fault. `overrides` set `Impacts` fields."""
    alternation = 0.3 if fault == "ball" else 0.0  # A ball defect hits the two races alternately.
    impacts = Impacts(getattr(orders, fault), level, resonances, load_order=orders.get_sideband_order(fault))
    impacts = replace(impacts, jitter=0.01, slip=0.003, load_depth=0.8, scatter=0.15, alternation=alternation)
    return replace(impacts, **overrides)


def simulate_signal(
    sources: Iterable[VibrationSource],
    rpm: float,
    seconds: float,
    sample_rate: float,
    seed: int | np.random.Generator,
    speed_wander: float = 0.0,
) -> np.ndarray:
    """Simulate the sum of vibration sources on one shaft.

    Args:
        sources (Iterable[VibrationSource]): The components of the signal.
        rpm (float): The mean shaft speed.
        seconds (float): The duration.
        sample_rate (float): The sample rate in Hz.
        seed (int | numpy.random.Generator): The source of randomness.
        speed_wander (float): The amplitude of a slow speed variation, as a fraction of `rpm`. Defaults to 0.

    Returns:
        A one-dimensional float32 array.

    Examples:
        >>> from bearing_zoo.signal.fault_orders import BEARINGS
        >>> fault = create_bearing_fault("outer", BEARINGS["6205"], 0.3, (Resonance(3000),))
        >>> simulate_signal([fault, BackgroundNoise(0.1)], 1800, seconds=1, sample_rate=12_000, seed=0).shape
        (12000,)
    """
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * sample_rate)) / sample_rate
    angular_rate = 2 * np.pi * rng.uniform(0.05, 0.5)
    time_shift = speed_wander / angular_rate * np.sin(angular_rate * time + rng.uniform(0, 2 * np.pi))
    shaft = Shaft(rpm / 60 * (time + time_shift - time_shift[0]), sample_rate)
    return sum((source.render(shaft, rng) for source in sources), np.zeros(len(time))).astype(np.float32)


def _draw_cosine(cycles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a cosine of random phase. float32 is faster, and accurate enough within one cycle."""
    phase = (cycles - np.floor(cycles)).astype(np.float32) + rng.uniform()
    return np.cos(2 * np.pi * phase)


def _excite_modes(force: np.ndarray, modes: Iterable[Resonance], shaft: Shaft, rms: float) -> np.ndarray:
    responses = [mode.compute_response(force, shaft.sample_rate) for mode in modes]
    return _scale_rms(sum(responses[1:], responses[0]) if responses else force, rms)


def _scale_rms(signal: np.ndarray, rms: float) -> np.ndarray:
    return signal * (rms / (np.sqrt(signal @ signal / len(signal)) or 1.0))
