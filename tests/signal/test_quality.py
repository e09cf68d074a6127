import numpy as np
import pytest
from scipy.signal import butter, sosfilt

import bearing_zoo as bz
from bearing_zoo.signal.quality import find_signal_problem
from bearing_zoo.signal.recording import Recording
from bearing_zoo.simulation.sources import BackgroundNoise, Impacts, Resonance, Tones, simulate_signal

SAMPLE_RATE = 12_000
TIME = np.arange(4 * SAMPLE_RATE) / SAMPLE_RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))
HUM = np.sin(2 * np.pi * 50 * TIME) + 0.3 * np.sin(2 * np.pi * 150 * TIME)
INVALID_SIGNALS = {
    "one flickering bit": (2048.0 + (NOISE > 1), "2 distinct values"),
    "mains hum": (HUM, "mains hum of 50 Hz"),
    "mains hum with noise": (HUM + 0.01 * NOISE, "mains hum of 50 Hz"),
    "tachometer pulses": (5.0 * (TIME * 24.7 % 1 < 0.02) + 0.02 * NOISE, "two levels"),
    "tachometer square wave": (5.0 * (TIME * 24.7 % 1 < 0.5) + 0.1 * NOISE, "two levels"),
    "tachometer sine": (np.sin(2 * np.pi * 24.7 * TIME) + 0.001 * NOISE, "above 1000 Hz"),
    "temperature": (40 + 0.02 * TIME + 0.02 * NOISE, "slow drift"),
    "zeros with one spike": (1.0 * (TIME == 1), "constant"),
    "dropout to zero": (NOISE * (TIME < 0.2), "94% of it is constant"),
    "dropout to the noise floor": (NOISE * np.where(TIME < 0.2, 1, 1e-3), "94% of it is constant"),
    "low-pass at 500 Hz": (sosfilt(butter(4, 500, fs=SAMPLE_RATE, output="sos"), NOISE), "above 1000 Hz"),
}


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("name", INVALID_SIGNALS)
def test_invalid_signal_is_reported_with_its_cause(name, scale):
    signal, expected = INVALID_SIGNALS[name]
    assert expected in find_signal_problem(Recording((scale * signal).astype("float32"), SAMPLE_RATE))


@pytest.mark.parametrize(
    "signal",
    [
        NOISE,
        NOISE[:1024],
        1000 + NOISE,
        np.round(3 * NOISE),
        np.clip(NOISE, -1.5, 1.5),
        HUM + 0.1 * NOISE,
        NOISE + 50 * (TIME == 1),
        simulate_signal([Tones(1, (1,)), BackgroundNoise(0.02)], 1480, 4, SAMPLE_RATE, 0),
        simulate_signal([Impacts(1, 1, (Resonance(3000),)), BackgroundNoise(0.001)], 300, 4, SAMPLE_RATE, 0),
    ],
)
def test_vibration_signal_is_accepted(signal):
    assert find_signal_problem(Recording(signal.astype("float32"), SAMPLE_RATE)) is None


@pytest.mark.parametrize("name", INVALID_SIGNALS)
def test_diagnose_returns_uncertain_for_invalid_signal(name):
    signal, expected = INVALID_SIGNALS[name]
    result = bz.diagnose(signal, 1480, "6205", sample_rate=12_000)
    assert result.verdict == "uncertain" and expected in result.reason
