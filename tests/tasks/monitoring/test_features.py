import numpy as np
import pytest
from scipy import signal, stats

from bearing_zoo.tasks.monitoring.features import (
    BANDS,
    KURTOSIS,
    MODULATION,
    RMS,
    VELOCITY,
    compute_features,
    describe_feature,
)

SAMPLE_RATE = 12_800
TIME = np.arange(SAMPLE_RATE) / SAMPLE_RATE


def generate_noise(seconds=1):
    return np.random.default_rng(0).normal(size=seconds * SAMPLE_RATE)


def test_velocity_is_the_integral_between_10_and_1000_hz():
    in_band = np.sin(2 * np.pi * 29.6 * TIME)
    out_of_band = 9.8 + np.sin(2 * np.pi * 2.3 * TIME) + 5 * np.sin(2 * np.pi * 1500 * TIME)
    actual = compute_features(in_band + out_of_band, SAMPLE_RATE).get_amplitude(VELOCITY)
    assert actual == pytest.approx(1 / (2 * np.pi * 29.6) / np.sqrt(2), rel=0.01)


def test_tone_is_measured_in_its_octave_band():
    features = compute_features(np.sqrt(2) * np.sin(2 * np.pi * 2828 * TIME), SAMPLE_RATE)
    index = BANDS.start + np.nanargmax(features.levels_db[BANDS])
    assert describe_feature(index) == "level at 2,000-4,000 Hz"
    assert features.get_amplitude(index) == pytest.approx(1, rel=0.01)
    assert np.isnan(features.levels_db[-2:]).all()


def test_modulation_and_kurtosis_match_references():
    carrier = signal.sosfilt(
        signal.butter(8, (2000, 5000), "band", fs=SAMPLE_RATE, output="sos"), generate_noise()
    )
    modulated = carrier * (1 + 0.7 * np.cos(2 * np.pi * 87.4 * TIME))
    features = compute_features(modulated, SAMPLE_RATE)
    assert features.get_amplitude(MODULATION) == pytest.approx(0.7, abs=0.04)
    assert features.kurtosis == pytest.approx(stats.kurtosis(modulated, fisher=False), rel=0.05)


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_gain_shifts_only_the_levels(gain):
    expected = np.full(11, 20 * np.log10(gain))
    expected[[KURTOSIS, MODULATION]] = 0
    scaled, original = (compute_features(np.float32(g * generate_noise()), SAMPLE_RATE) for g in (gain, 1))
    np.testing.assert_allclose((scaled.levels_db - original.levels_db)[:9], expected[:9], atol=0.01)


def test_transient_in_long_recording_is_rejected():
    samples = generate_noise(5)
    samples[1000:1020] *= 100
    features = compute_features(samples, SAMPLE_RATE)
    assert (features.get_amplitude(RMS), features.kurtosis) == pytest.approx((1, 3), rel=0.05)
