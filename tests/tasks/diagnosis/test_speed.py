import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.signal.speed_profile import SpeedProfile
from bearing_zoo.simulation.sources import BackgroundNoise, Resonance, Shaft, Tones, create_bearing_fault

SAMPLE_RATE = 12_000
TIMES = np.arange(4 * SAMPLE_RATE) / SAMPLE_RATE
STEADY, RAMP, RUN_UP = np.full(len(TIMES), 1480.0), 1330 + 75 * TIMES, np.clip(600 * (TIMES - 0.5), 0, 1480)


def simulate_machine(rpm, fault=None, shaft_level=0.1):
    """The vibration is proportional to the speed, above a sensor's noise."""
    shaft, rng = Shaft(np.cumsum(rpm) / 60 / SAMPLE_RATE, SAMPLE_RATE), np.random.default_rng(0)
    sources = [Tones(1, tuple(shaft_level / np.arange(1, 9))), BackgroundNoise(0.1)]
    sources += [create_bearing_fault(fault, BEARINGS["6205"], 0.2, (Resonance(3000),))] if fault else []
    signal = rpm / 1480 * sum(source.render(shaft, rng) for source in sources)
    return (signal + rng.normal(0, 1e-4, len(rpm))).astype(np.float32)


def generate_pulses(rpm, pulses_per_revolution):
    return 5.0 * (np.cumsum(rpm) / 60 / SAMPLE_RATE * pulses_per_revolution % 1 < 0.3)


def diagnose_signal(signal, rpm=None, **options):
    return bz.diagnose(signal, rpm, "6205", sample_rate=SAMPLE_RATE, **options)


@pytest.mark.parametrize(
    ("rpm", "fault"), [(STEADY, "ball"), (STEADY, None), (RAMP, "inner"), (RUN_UP, "outer"), (RUN_UP, None)]
)
def test_range_is_searched_and_tracked(rpm, fault):
    result = diagnose_signal(simulate_machine(rpm, fault), (0, 1800))
    expected_rpm = rpm[slice(*(round(x * SAMPLE_RATE) for x in result.evidence_seconds))].mean()
    assert result.verdict == (fault or "healthy") and result.rpm == pytest.approx(expected_rpm, rel=0.02)
    assert ("order-tracked" in result.speed_basis) == (rpm is not STEADY)


def test_comb_without_shaft_lines_leaves_the_speed_unsettled():
    result = diagnose_signal(simulate_machine(STEADY, "outer", shaft_level=0), (800, 1800))
    assert result.verdict == "uncertain" and "speed cannot be settled" in result.reason and not result.faults


@pytest.mark.parametrize("fault", ["inner", None])
def test_run_up_is_order_tracked_with_an_array(fault):
    result = diagnose_signal(simulate_machine(RUN_UP, fault), RUN_UP)
    assert (result.verdict, result.speed_basis) == (fault or "healthy", "order-tracked with the given speed")


@pytest.mark.parametrize("stated_rpm", [1480, np.roll(RAMP, -4800).clip(1360)])
def test_ramp_is_tracked_from_the_signal_if_the_stated_speed_fails(stated_rpm):
    assert diagnose_signal(simulate_machine(RAMP, "outer"), stated_rpm).verdict == "outer"


@pytest.mark.parametrize(
    ("rpm", "tachometer"),
    [(RAMP, RAMP + np.sin(500 * TIMES)), (RAMP, generate_pulses(RAMP, 4)), (STEADY, STEADY)],
)
def test_speed_channel_holds_rpm_or_pulses(rpm, tachometer):
    channels = np.column_stack([tachometer, simulate_machine(rpm, "ball")])
    result = diagnose_signal(channels, rpm_channel=0, pulses_per_revolution=4)
    assert (result.verdict, result.channel) == ("ball", "1") and result.rpm == pytest.approx(1480, rel=0.005)


@pytest.mark.parametrize("pulses_per_revolution", [1, 60])
def test_profile_from_pulses_follows_the_shaft_angle(pulses_per_revolution):
    tachometer = bz.Recording(generate_pulses(RAMP, pulses_per_revolution), SAMPLE_RATE)
    profile = SpeedProfile.from_tachometer(tachometer, pulses_per_revolution)
    assert np.ptp(profile.revolutions - (1330 * profile.times + 37.5 * profile.times**2) / 60) < 0.02


@pytest.mark.parametrize(
    ("rpm", "message"), [(RAMP[:100], "100 speeds"), (RAMP / 60, "from 60 to 6000"), (RAMP * np.nan, "NaN")]
)
def test_invalid_speed_array_is_refused(rpm, message):
    with pytest.raises(bz.InputError, match=message):
        diagnose_signal(simulate_machine(RAMP), rpm)
