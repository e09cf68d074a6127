import tracemalloc

import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.signal.fault_orders import BEARINGS, FAULTS
from bearing_zoo.signal.quality import find_signal_problem
from bearing_zoo.simulation.sources import (
    BackgroundNoise,
    Impacts,
    Resonance,
    Shaft,
    Tones,
    create_bearing_fault,
    simulate_signal,
)
from bearing_zoo.tasks.diagnosis.health_guards import (
    estimate_speed_change,
    find_health_objection,
    find_unexplained_impacts,
)

ORDERS, RESONANCES = BEARINGS["6205"], (Resonance(3000),)
RPM, SAMPLE_RATE = 1480, 12_000
BACKGROUND = [Tones(1, (0.05, 0.02)), BackgroundNoise(0.1)]


def simulate_recording(sources, seconds=4, speed_change=0.0):
    """The speed changes linearly by the fraction `speed_change`, around `RPM`."""
    time = np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE
    shaft = Shaft(RPM / 60 * time * (1 + speed_change / 2 * (time / seconds - 1)), SAMPLE_RATE)
    rng = np.random.default_rng(0)
    return bz.Recording(sum(source.render(shaft, rng) for source in sources).astype("float32"), SAMPLE_RATE)


def create_fault(fault, level=0.2):
    return create_bearing_fault(fault, ORDERS, level, RESONANCES)


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_impacts_are_found_at_any_stated_speed(fault):
    recording = simulate_recording([create_fault(fault), *BACKGROUND])
    for factor in [*np.arange(0.72, 0.93, 0.04), 1.08, 1.2, 1.35]:
        impacts = find_unexplained_impacts(recording, factor * RPM)
        assert impacts.frequency_hz == pytest.approx(getattr(ORDERS, fault) * RPM / 60, rel=0.01)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("rpm_factor", "order_factor", "speed_change"), [(0.92, 1, 0), (1.1, 1, 0), (1, 8 / 9, 0), (1, 1, 0.1)]
)
def test_fault_with_wrong_kinematics_is_not_healthy(fault, rpm_factor, order_factor, speed_change):
    recording = simulate_recording([create_fault(fault), BackgroundNoise(0.1)], speed_change=speed_change)
    orders = [order_factor * order for order in ORDERS[:3]] + [ORDERS.cage]
    assert bz.diagnose(recording, rpm_factor * RPM, orders=orders).verdict != "healthy"


@pytest.mark.parametrize("rpm_factor", [0.95, 1, 1.05])
@pytest.mark.parametrize(
    "sources",
    [
        [Impacts(1, 1, RESONANCES), BackgroundNoise(0.05)],
        [Impacts(1, 1, RESONANCES, jitter=0.01, scatter=0.3), BackgroundNoise(0.05)],
        [Impacts(2, 1, RESONANCES), BackgroundNoise(0.05)],
        [Impacts(7, 0.3, RESONANCES), *BACKGROUND],
        [Impacts(100 * 60 / RPM, 0.06, RESONANCES), *BACKGROUND],
        [Impacts(4, 1, RESONANCES, jitter=3), *BACKGROUND],
    ],
    ids=["1x", "1x with jitter", "2x", "vane pass", "twice mains", "random"],
)
def test_shaft_mains_and_random_impacts_raise_no_objection(sources, rpm_factor):
    assert find_health_objection(simulate_recording(sources), rpm_factor * RPM) is None


@pytest.mark.parametrize("speed_change", [0, 0.06, 0.1, -0.15])
def test_speed_change_is_estimated_between_frame_centers(speed_change):
    recording = simulate_recording([Tones(1, (0.3, 0.2, 0.1)), BackgroundNoise(0.1)], 10, speed_change)
    assert estimate_speed_change(recording, RPM) == pytest.approx(0.9 * abs(speed_change), abs=0.015)


def test_deep_impacts_at_twice_the_mains_frequency_are_unexplained():
    recording = simulate_recording([Impacts(120 * 60 / RPM, 0.3, RESONANCES), *BACKGROUND])
    assert find_unexplained_impacts(recording, RPM).frequency_hz == pytest.approx(120, rel=0.01)


def test_speed_ramp_without_fault_is_uncertain():
    result = bz.diagnose(simulate_recording(BACKGROUND, speed_change=0.1), RPM, "6205")
    assert result.verdict == "uncertain" and "speed changes" in result.reason


def test_guards_find_brief_fault_in_bounded_memory():
    signal = simulate_signal([BackgroundNoise(0.1)], RPM, 300, SAMPLE_RATE, 0)
    signal[100 * SAMPLE_RATE : 110 * SAMPLE_RATE] += simulate_recording([create_fault("outer")], 10).signal
    recording = bz.Recording(signal, SAMPLE_RATE)
    tracemalloc.start()
    problem, impacts = find_signal_problem(recording), find_unexplained_impacts(recording, RPM)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert problem is None and 100 < (impacts.start_seconds + impacts.stop_seconds) / 2 < 110
    assert peak_bytes < 20e6
    result = bz.diagnose(signal[: 120 * SAMPLE_RATE], RPM, "6205", sample_rate=SAMPLE_RATE)
    assert result.verdict == "uncertain" and "outer race signature shows in only" in result.reason
    assert 100 < np.mean(result.evidence_seconds) < 110


@pytest.mark.parametrize(
    ("file_number", "rpm"), [(105, 1500), (105, 1950), (3001, 1797), (3002, 1772), (3003, 1750), (3004, 1730)]
)
def test_unexplained_cwru_fault_is_uncertain(rig, file_number, rpm):
    result = bz.diagnose(rig("cwru") / f"{file_number}.mat", rpm, "6205", sample_rate=12_000)
    assert result.verdict == "uncertain"


def test_cwru_baseline_stays_healthy(rig):
    assert bz.diagnose(rig("cwru") / "97.mat", 1797, "6205", sample_rate=48_000).verdict == "healthy"
