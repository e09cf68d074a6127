"""The signal processing of the `narrowband` model against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import stats

import bearing_zoo as bz
from bearing_zoo import layers
from bearing_zoo.layers.dft import compute_dft
from bearing_zoo.signal.demodulation import resample_frames
from bearing_zoo.signal.indicators import compute_indicators

NOISE = np.random.default_rng(0).standard_normal(2**15, np.float32)


@pytest.mark.parametrize(
    ("length", "fft_length", "bin_count"), [(256, 256, 128), (512, 1024, 1024), (256, 512, 256)]
)
def test_dft_matches_numpy(length, fft_length, bin_count):
    real, imaginary = NOISE[: 6 * length].reshape(2, 3, length)
    for parts, signal in (((real, None), real), ((real, imaginary), real + 1j * imaginary)):
        actual = np.array(compute_dft(*parts, fft_length, bin_count))
        np.testing.assert_allclose(
            actual[0] + 1j * actual[1], np.fft.fft(signal, fft_length)[:, :bin_count], atol=1e-3
        )


def test_envelopes_ignore_tones_and_keep_band_levels():
    samples = np.arange(len(NOISE))
    beating_tones = np.cos(1.0 * samples) + np.cos(1.01 * samples)
    signals = np.float32([NOISE, NOISE + beating_tones, 10 * NOISE])
    noise, with_tones, amplified = np.mean(layers.NarrowbandEnvelopes()(signals), axis=1)
    np.testing.assert_allclose(with_tones, noise, rtol=1)  # The tones have 20 times a band's power.
    np.testing.assert_allclose(amplified, 100 * noise, rtol=1e-3)


def test_resample_frames_averages_or_interpolates():
    frames = NOISE[:24].reshape(12, 2)
    np.testing.assert_allclose(
        resample_frames(frames, np.arange(0, 13, 3)), frames.reshape(4, 3, 2).mean(1), atol=1e-6
    )
    expected = np.interp(np.arange(48) / 4 + 1 / 8, np.arange(12) + 0.5, frames[:, 0])
    np.testing.assert_allclose(resample_frames(frames, np.arange(49) / 4)[:, 0], expected, atol=1e-5)


def test_indicators_match_scipy_and_severity_ignores_unbalance():
    signal = 3 + NOISE + 10 * np.sin(np.arange(len(NOISE)) * 2 * np.pi * 25 / 20_000)
    expected = (
        0.95**0.5,
        signal.std(),
        stats.kurtosis(signal, fisher=False),
        np.abs(stats.zscore(signal)).max(),
    )
    assert compute_indicators(bz.Recording(signal, 20_000)) == pytest.approx(expected, rel=0.01)
