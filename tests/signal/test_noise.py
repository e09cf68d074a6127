import numpy as np
import pytest
from scipy.signal import welch

from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.signal.augmentation import Augmentation
from bearing_zoo.signal.noise import Noise

TONES = (np.sin(np.arange(100_000) * 0.3) * [[0.01], [50]]).astype("float32")


def compute_added_noise(noise):
    return noise.add(TONES, np.random.default_rng(0)) - TONES


@pytest.mark.parametrize("kind", ["gaussian", "pink"])
@pytest.mark.parametrize("snr_db", [-10, 0, 20])
def test_noise_has_requested_snr_for_each_signal(kind, snr_db):
    achieved = 10 * np.log10(
        np.sum(TONES**2, axis=1) / np.sum(compute_added_noise(Noise(kind, snr_db)) ** 2, axis=1)
    )
    np.testing.assert_allclose(achieved, snr_db, atol=0.1)


@pytest.mark.parametrize(("kind", "slope"), [("gaussian", 0), ("pink", -1)])
def test_noise_has_expected_spectral_slope(kind, slope):
    frequency, power = welch(compute_added_noise(Noise(kind, 0))[1], nperseg=1024)
    assert np.polyfit(np.log(frequency[3:-1]), np.log(power[3:-1]), 1)[0] == pytest.approx(slope, abs=0.05)


def test_noise_treats_each_channel_as_a_signal():
    actual = Noise("pink", 0).add(TONES.T[None], np.random.default_rng(0))[0].T - TONES
    np.testing.assert_allclose(actual, compute_added_noise(Noise("pink", 0)), atol=1e-4)


def test_impulse_noise_has_requested_probability_and_strength():
    noise = compute_added_noise(Noise("impulse", probability=0.05, strength=10))[1]
    assert np.mean(noise > 0) == pytest.approx(0.025, abs=0.002) == np.mean(noise < 0)
    np.testing.assert_allclose(np.abs(noise[noise != 0]), 10 * TONES[1].std(), rtol=1e-4)


def test_speed_augmentation_shifts_frequency_and_preserves_level():
    crops = RandomCropSampler([(TONES[1], 0)], 4, Augmentation(speed=(1.25, 1.25), speed_share=1))
    x = crops.sample_epoch(np.random.default_rng(0)).x[:, :, 0]
    assert set(np.abs(np.fft.rfft(x)).argmax(axis=1)) == {round(1.25 * 0.3 / (2 * np.pi) * 1024)}
    np.testing.assert_allclose(x.std(axis=1), TONES[1].std(), rtol=0.02)


def test_sample_epoch_balances_classes():
    crops = RandomCropSampler([(np.zeros(1024, "float32"), 0), (np.ones(50_000, "float32"), 1)], 100)
    epoch = crops.sample_epoch(np.random.default_rng(0))
    assert epoch.y.sum() == 50
    np.testing.assert_array_equal(epoch.x.mean(axis=(1, 2)), epoch.y)
