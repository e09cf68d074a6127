import numpy as np
import pytest
from scipy.signal import hilbert, periodogram, welch

from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.simulation.sources import (
    BackgroundNoise,
    Resonance,
    Tones,
    create_bearing_fault,
    simulate_signal,
)

SAMPLE_RATE, RPM = 12_000, 1500
RESONANCES = (Resonance(3000),)


def simulate_sources(*sources, seed=0, **options):
    return simulate_signal(sources, RPM, 4, SAMPLE_RATE, seed, **options)


def compute_envelope_spectrum(signal):
    hz, power = periodogram(np.abs(hilbert(signal)), SAMPLE_RATE, "hann")
    return hz / (RPM / 60), power


@pytest.mark.parametrize(
    ("fault", "order", "sideband"), [("inner", 5.4152, 1), ("outer", 3.5848, None), ("ball", 4.7135, 0.3983)]
)
def test_envelope_peaks_at_the_fault_order_with_its_sidebands(fault, order, sideband):
    orders, power = compute_envelope_spectrum(
        simulate_sources(create_bearing_fault(fault, BEARINGS["6205"], 1, RESONANCES), BackgroundNoise(0.3))
    )
    above_shaft = orders > 2.5
    assert orders[above_shaft][power[above_shaft].argmax()] == pytest.approx(order, abs=0.02)

    def compute_relative_power(at):
        return power[abs(orders - at) < 0.02].max() / power[abs(orders - order) < 0.02].max()

    for spacing in (1, 0.3983):
        assert (compute_relative_power(order + spacing) > 0.02) == (spacing == sideband)


def test_impacts_have_resonance_frequency_and_level():
    signal = simulate_sources(create_bearing_fault("outer", BEARINGS["6205"], 0.7, RESONANCES))
    hz, power = welch(signal, SAMPLE_RATE, nperseg=128)
    assert hz[power.argmax()] == pytest.approx(3000, abs=100)
    assert signal.std() == pytest.approx(0.7, rel=0.01)


def test_tones_have_their_amplitudes_and_do_not_alias():
    amplitude = np.abs(np.fft.rfft(simulate_sources(Tones(100, (0.5, 0.2, 0.9))))) / (2 * SAMPLE_RATE)
    assert np.flatnonzero(amplitude > 0.01).tolist() == [4 * 2500, 4 * 5000]
    assert amplitude[[4 * 2500, 4 * 5000]] == pytest.approx([0.5, 0.2], rel=1e-3)


def test_simulate_signal_applies_speed_wander():
    signal = simulate_signal([Tones(40, (1,))], RPM, 20, SAMPLE_RATE, 0, speed_wander=0.01)
    hz = np.diff(np.unwrap(np.angle(hilbert(signal.astype(float))))[::600])[2:-2] * 20 / (2 * np.pi)
    assert (hz.min(), hz.max()) == pytest.approx((990, 1010), abs=0.5)


def test_simulate_signal_is_deterministic():
    sources = create_bearing_fault("ball", BEARINGS["6205"], 1, RESONANCES), BackgroundNoise(1)
    assert np.array_equal(simulate_sources(*sources), simulate_sources(*sources))
    assert not np.array_equal(simulate_sources(*sources), simulate_sources(*sources, seed=1))
