"""Randomly sampled machines, many of them healthy with fault-like interference.

A seed defines a signal only through the order of the random draws, so reordering any draw changes them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import butter, sosfilt

from bearing_zoo.signal.fault_orders import FAULTS, FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.simulation import sources
from bearing_zoo.simulation.sources import BackgroundNoise, Impacts, MainsHum, Resonance, Tones

REVOLUTION_RANGE = (8, 400)
MAX_SEGMENT_SAMPLES = 2**20
_TYPICAL_SAMPLE_COUNT = 50_000  # Longer recordings are drawn less often, to bound the cost.


@dataclass(frozen=True, eq=False)
class SimulatedMachine:
    """A simulated recording with its ground truth. `stated_rpm` has the error of a nameplate speed."""

    recording: Recording
    orders: FaultOrders
    faults: tuple[str, ...]
    stated_rpm: float
    true_rpm: float


def sample_machine(seed: int) -> SimulatedMachine:
    """Simulate a random machine: 50 % are healthy, 48 % have one bearing fault and 2 % have two.

    Args:
        seed (int): Determines the machine and its signal.

    Returns:
        The recording, with the bearing's fault orders, its faults and the shaft speed.

    Examples:
        >>> sample_machine(0).recording.source
        'simulated:machine:0'
    """
    return MachineSampler(seed).simulate_machine(f"simulated:machine:{seed}")


class MachineSampler:
    """Draws the vibration sources of one machine. Levels are relative to its background noise."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        length = np.inf
        while length > MAX_SEGMENT_SAMPLES or not self.draw_bool((_TYPICAL_SAMPLE_COUNT / length) ** 1.5):
            self.rpm = self.draw_scale(300, 6000) if self.draw_bool(0.6) else self.draw_motor_rpm()
            self.sample_rate = round(self.draw_scale(10_000, 100_000 if self.draw_bool(0.5) else 26_000))
            self.seconds = self.draw_scale(*REVOLUTION_RANGE) * 60 / self.rpm
            length = self.seconds * self.sample_rate
        self.passband = self.draw_scale(0.25, 0.9) if self.draw_bool(0.3) else 1.0  # Relative to Nyquist.
        self.orders = self.draw_orders()
        self.structure_modes = self.draw_resonances(5)
        self.interference_factor = self.rng.uniform(0.2, 1.5)

    def simulate_machine(self, source: str) -> SimulatedMachine:
        fault_count = self.rng.choice(3, p=[0.5, 0.48, 0.02])
        faults = tuple(FAULTS[index] for index in self.rng.permutation(3)[:fault_count])
        parts = [*self.draw_background(), *self.draw_shaft_sources(), *self.draw_external_sources()]
        parts += [*self.draw_electrical_sources(), *(self.draw_fault(fault, self.orders) for fault in faults)]
        wander = self.draw_scale(1e-4, 8e-3) * self.draw_bool(0.7)
        signal = sources.simulate_signal(parts, self.rpm, self.seconds, self.sample_rate, self.rng, wander)
        recording = Recording(self.apply_sensor_model(signal), self.sample_rate, "simulated", source)
        rpm_error = self.rng.uniform(-0.05, 0.05) if self.draw_bool(0.7) else self.rng.normal(0, 0.003)
        return SimulatedMachine(recording, self.orders, faults, self.rpm * (1 + rpm_error), self.rpm)

    def draw_scale(self, low: float, high: float) -> float:
        """Draw from the log-uniform distribution between `low` and `high`."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def draw_bool(self, probability: float) -> bool:
        return self.rng.uniform() < probability

    def draw_presence(self, probability: float) -> bool:
        """Whether an interference source is present. One factor scales all probabilities of a machine."""
        return self.draw_bool(probability * self.interference_factor)

    def draw_optional(self, probability: float, high: float) -> float:
        """Draw uniformly between 0 and `high` with `probability`, and otherwise return 0."""
        return self.rng.uniform(0, high) * self.draw_bool(probability)

    def draw_amplitudes(self, count: int, level: float, decay_exponent: float = 0.0) -> tuple[float, ...]:
        return tuple(level * self.rng.lognormal(0, 1, count) / np.arange(1, count + 1) ** decay_exponent)

    def draw_motor_rpm(self) -> float:
        return 60 * self.rng.choice([50, 60]) / self.rng.integers(1, 4) * self.rng.uniform(0.95, 1)

    def draw_orders(self) -> FaultOrders:
        """Draw a bearing whose balls occupy about half of the pitch circle."""
        ball_count = int(self.rng.integers(7, 11) if self.draw_bool(0.6) else self.rng.integers(6, 25))
        diameter_ratio = min(self.rng.uniform(0.45, 0.7) * np.pi / ball_count, 0.32)
        return FaultOrders.from_geometry(ball_count, diameter_ratio, 1, self.draw_optional(0.3, 40))

    def draw_resonances(self, max_count: int) -> tuple[Resonance, ...]:
        max_hz = 0.47 * self.sample_rate * self.passband
        return tuple(
            Resonance(self.draw_scale(600, max_hz), self.draw_scale(0.01, 0.2), self.draw_scale(0.2, 1))
            for _ in range(self.rng.integers(1, max_count + 1))
        )

    def draw_modes(self) -> tuple[Resonance, ...]:
        """Draw the resonances that a source excites: a subset of `structure_modes`, or new ones."""
        shared_modes = tuple(mode for mode in self.structure_modes if self.draw_bool(0.6))
        return shared_modes if shared_modes and self.draw_bool(0.5) else self.draw_resonances(3)

    def draw_modulations(self, cage_order: float) -> tuple[tuple[float, float], ...]:
        return (1.0, self.draw_optional(0.5, 0.7)), (cage_order, self.draw_optional(0.5, 0.5))

    def draw_impacts(self, order: float, jitter: float) -> Impacts:
        impacts = Impacts(order, self.draw_scale(0.2, 15), self.draw_modes(), jitter)
        return replace(impacts, scatter=self.draw_optional(0.7, 0.7), roughness=self.draw_optional(0.25, 0.2))

    def draw_background(self) -> Iterator[sources.VibrationSource]:
        """Draw noise, and the weak modulation and tones at a ball pass frequency of a healthy bearing."""
        level = self.draw_scale(1e-3, 1) if self.draw_bool(0.15) else 1.0
        ball_pass_order = self.orders.outer if self.draw_bool(0.7) else self.orders.inner
        yield BackgroundNoise(level * self.draw_scale(0.05, 1))
        yield BackgroundNoise(level, self.structure_modes, ball_pass_order, self.draw_optional(0.5, 0.12))
        for race in FAULTS[:2]:
            if self.draw_presence(0.3):
                race_level = level * self.draw_scale(0.05, 0.25)
                yield sources.create_bearing_fault(race, self.orders, race_level, self.structure_modes)
        if self.draw_presence(0.3):
            amplitudes = self.draw_amplitudes(40, level * self.draw_scale(0.03, 1), 0.5)
            yield MainsHum(tuple(np.arange(1, 41) * ball_pass_order * self.rpm / 60), amplitudes)
        if self.draw_presence(0.3):
            impacts = self.draw_impacts(self.draw_scale(0.03, 8), jitter=3)
            yield replace(impacts, modulations=self.draw_modulations(self.orders.cage))
        if self.draw_presence(0.2):
            level, modes = self.draw_scale(0.3, 2), self.draw_modes()
            yield BackgroundNoise(level, modes, self.orders.cage, self.rng.uniform(0, 0.4))

    def draw_shaft_sources(self) -> Iterator[sources.VibrationSource]:
        """Draw unbalance, misalignment, looseness, rub, vane pass and gear mesh."""
        if self.draw_bool(0.85):
            yield Tones(1, self.draw_amplitudes(int(self.rng.integers(1, 9)), self.draw_scale(0.05, 10), 1))
        if self.draw_presence(0.35):
            order = self.rng.choice([1, 1, 1, 1, 0.5, 2])
            yield self.draw_impacts(order, self.draw_scale(1e-4, 0.03) * self.draw_bool(0.7))
        if self.draw_presence(0.5):
            level, modes = self.draw_scale(0.3, 3), self.draw_modes()
            yield BackgroundNoise(level, modes, int(self.rng.integers(1, 3)), self.rng.uniform(0.1, 0.9))
        if self.draw_presence(0.25):
            order = int(self.rng.integers(3, 13))  # The number of vanes.
            yield Tones(order, self.draw_amplitudes(3, self.draw_scale(0.1, 5), 1))
            level, modes = self.draw_scale(0.3, 5), self.draw_modes()
            noise = BackgroundNoise(level, modes, order, self.rng.uniform(0.1, 1))
            yield noise if self.draw_bool(0.6) else self.draw_impacts(order, self.draw_optional(0.5, 0.02))
        if self.draw_presence(0.3):
            tooth_count, mating_tooth_count = self.rng.integers(13, 80, 2)
            amplitudes = self.draw_amplitudes(4, self.draw_scale(0.3, 20), 0.7)
            yield Tones(tooth_count, amplitudes, 1, self.rng.uniform(0, 0.8))
            yield Tones(tooth_count, amplitudes, tooth_count / mating_tooth_count, self.rng.uniform(0, 0.8))
            if self.draw_bool(0.3):
                yield self.draw_impacts(tooth_count / mating_tooth_count, self.draw_optional(0.5, 0.005))

    def draw_external_sources(self) -> Iterator[sources.VibrationSource]:
        """Draw another bearing's fault, cage impacts, and asynchronous tones."""
        if self.draw_presence(0.12):
            other_orders, fault = self.draw_orders(), FAULTS[self.rng.integers(3)]
            log_distance = np.abs(np.log(getattr(other_orders, fault) / np.array(self.orders[:3]))).min()
            # At a smaller distance, the error in the stated speed makes the two orders indistinguishable.
            if log_distance > (0.025 if self.draw_bool(0.2) else 0.085):
                yield self.draw_fault(fault, other_orders)
        if self.draw_presence(0.04):
            yield self.draw_impacts(self.orders.cage, self.draw_optional(0.7, 0.03))
        if self.draw_presence(0.08):  # Impacts at a subharmonic of a fault order.
            order = self.orders[self.rng.integers(3)] / int(self.rng.integers(3, 13))
            yield self.draw_impacts(order, self.draw_optional(0.5, 0.005))
        if self.draw_presence(0.6):
            count = round(self.draw_scale(1, 200))
            hz = self.rng.uniform(0, self.draw_scale(0.1, 0.5) * self.sample_rate, count)
            yield MainsHum(tuple(hz), self.draw_amplitudes(count, self.draw_scale(0.2, 10) / count**0.5))
        if self.draw_presence(0.15):  # An amplitude-modulated tone, in half of the cases at a fault order.
            order = self.orders[self.rng.integers(3)] if self.draw_bool(0.5) else self.draw_scale(1, 20)
            carrier_order = self.rng.uniform(0.05, 0.4) * self.sample_rate * 60 / self.rpm
            yield Tones(carrier_order, (self.draw_scale(0.5, 20),), order, self.rng.uniform(0.1, 1))

    def draw_electrical_sources(self) -> Iterator[sources.VibrationSource]:
        """Draw harmonics of the supply frequency, and an inverter's switching tones with their sidebands."""
        has_inverter = self.draw_bool(0.4)
        inverter_hz = float(self.rpm / 60 * self.rng.integers(1, 4) / self.rng.uniform(0.96, 0.998))
        hz = inverter_hz if has_inverter else float(self.rng.choice([50, 60]))
        if self.draw_presence(0.4):
            harmonics = tuple(hz * np.arange(1, self.rng.integers(2, 40) + 1))
            yield MainsHum(harmonics, self.draw_amplitudes(len(harmonics), self.draw_scale(0.1, 10), 0.7))
        if self.draw_presence(0.12):
            order = self.rng.choice([1, 2, 2, 2, 6]) * hz * 60 / self.rpm
            yield self.draw_impacts(order, self.draw_optional(0.5, 0.01))
        if self.draw_presence(0.6 if has_inverter else 0.1):  # Slot harmonics have the same pattern.
            carrier_hz, k = self.rng.uniform(1000, 0.45 * self.sample_rate), np.arange(-4, 5)
            sidebands = np.abs(np.concatenate([carrier_hz + 2 * hz * k, 2 * carrier_hz + hz * (2 * k + 1)]))
            yield MainsHum(tuple(sidebands), self.draw_amplitudes(len(sidebands), self.draw_scale(0.1, 10)))

    def draw_fault(self, fault: str, orders: FaultOrders) -> Impacts:
        is_ball = fault == "ball"
        order_error = np.clip(self.rng.normal(0, 0.01 if self.draw_bool(0.4) else 0.003), -0.02, 0.02)
        is_periodic = self.draw_bool(0.12)
        slip = 0.0 if is_periodic else self.draw_scale(0.0005, 0.025)
        if is_ball and not is_periodic and self.draw_bool(0.55):  # Skidding slows and perturbs the spin.
            slip = self.draw_scale(0.02, 0.14)
            order_error = -min(self.rng.uniform(0, 0.5) * slip, 0.045)
        has_rotating_load = fault == "outer" and self.draw_bool(0.2)  # Unbalance can exceed the static load.
        return Impacts(
            order=getattr(orders, fault) * (1 + order_error),
            level=self.draw_scale(0.4, 20),
            resonances=self.draw_modes(),
            jitter=0.0 if is_periodic else self.draw_scale(0.002, 0.05),
            slip=slip,
            load_order=1.0 if has_rotating_load else orders.get_sideband_order(fault),
            load_depth=self.draw_scale(0.2, 3) * self.draw_bool(0.8),  # An axial load has no load zone.
            modulations=self.draw_modulations(orders.cage),
            scatter=0.0 if is_periodic else self.draw_scale(0.05, 1.0 if is_ball else 0.7),
            alternation=self.draw_optional(0.6, 0.8) * is_ball,
            fading=self.draw_optional(0.7, 2) if is_ball else self.draw_optional(0.25, 0.8),
            roughness=self.draw_optional(0.3, 0.35),
        )

    def apply_sensor_model(self, signal: np.ndarray) -> np.ndarray:
        """Apply a low-pass filter at `passband` and, at random, clipping and quantization."""
        if self.passband < 1:
            signal = sosfilt(butter(6, self.passband, output="sos"), signal)
        peak = np.abs(signal).max()
        if self.draw_bool(0.04):
            signal = np.clip(signal, -0.5 * peak, 0.5 * peak)
        if self.draw_bool(0.3):
            step = peak / self.draw_scale(100, 30_000)
            signal = np.round(signal / step) * step
        return signal.astype(np.float32)
