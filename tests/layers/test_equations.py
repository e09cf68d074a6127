"""Each layer against its equations, reimplemented in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import stft
from scipy.special import expit, logsumexp, softmax

from bearing_zoo import layers

rng = np.random.default_rng(0)
WINDOWS = (rng.standard_normal((3, 1024, 1)) + 0.3).astype("float32")
STATES = rng.standard_normal((3, 20, 8)).astype("float32")


def call_with_random_weights(layer, x):
    """Return the layer's output with random weights, and those weights."""
    layer(x)
    weights = [np.random.default_rng(i).normal(0, 0.4, w.shape) for i, w in enumerate(layer.weights)]
    layer.set_weights(weights)
    return layer(x), weights


def correlate_rows(rows, kernel):
    return np.array([np.correlate(row, kernel.ravel(), "same") for row in rows])


def test_gaf_encoder_matches_the_gram_product():
    for window, output in zip(WINDOWS, np.asarray(layers.GAFEncoder()(WINDOWS)), strict=True):
        x = window.reshape(32, 32).astype(float)
        product = (x @ x.T) @ x @ (x.T @ x)
        assert_allclose(output.reshape(32, 32), product / np.sqrt(np.mean(product**2)), atol=1e-4)


def test_caba_multiplies_by_both_gates():
    output, (w1, b1, w2, b2) = call_with_random_weights(layers.CABA(), STATES)
    z = STATES.mean(axis=1)
    gates = expit(correlate_rows(z, w1) + b1) * np.maximum(correlate_rows(z, w2) + b2, 0)
    assert gates.any()
    assert_allclose(output, STATES * gates[:, None], atol=1e-5)


def test_caba_relu_gate_is_initially_nonzero():
    assert np.all(np.abs(layers.CABA()(STATES)) > 0)


def test_eca_matches_numpy():
    output, (kernel,) = call_with_random_weights(layers.ECA(), STATES)
    assert_allclose(output, STATES * expit(correlate_rows(STATES.mean(axis=1), kernel))[:, None], atol=1e-5)


def test_squeeze_excite_matches_numpy():
    output, (w1, w2) = call_with_random_weights(layers.SqueezeExcite(), STATES)
    assert_allclose(output, STATES * expit(np.maximum(STATES.mean(axis=1) @ w1, 0) @ w2)[:, None], atol=1e-5)


def test_cbam_matches_numpy():
    output, (w1, w2, kernel) = call_with_random_weights(layers.CBAM(), STATES)
    x = STATES * expit(sum(np.maximum(z @ w1, 0) @ w2 for z in (STATES.mean(1), STATES.max(1))))[:, None]
    gate = expit(correlate_rows(x.mean(axis=2), kernel[:, 0]) + correlate_rows(x.max(axis=2), kernel[:, 1]))
    assert_allclose(output, x * gate[:, :, None], atol=1e-5)


def test_seq_attention_is_a_weighted_sum():
    expected = [softmax(h @ h.mean(axis=0) / np.sqrt(8)) @ h for h in STATES]
    assert_allclose(layers.SeqAttention()(STATES), expected, atol=1e-5)


@pytest.mark.parametrize("steps", [(1, 1), (2, 7)])
def test_cross_attention_runs_in_series(steps):
    m, c = STATES[:, : steps[0]], STATES[:, -steps[1] :]
    (m2, c2), weights = call_with_random_weights(layers.BidirectionalCrossAttention(2, 4), [m, c])

    def compute_multi_head(query, key_value, wq, bq, wk, bk, wv, bv, wo, bo):
        q, k, v = (
            np.split(x, 2, axis=2) for x in (query @ wq + bq, key_value @ wk + bk, key_value @ wv + bv)
        )
        heads = [softmax(q[h] @ k[h].swapaxes(1, 2) / 2, axis=2) @ v[h] for h in range(2)]
        return np.concatenate(heads, axis=2) @ wo + bo

    first = m + compute_multi_head(m, c, *weights[:8])
    assert_allclose(m2, first, atol=1e-4)
    assert_allclose(c2, c + compute_multi_head(c, first, *weights[8:]), atol=1e-4)


def test_time_features_match_numpy():
    x = WINDOWS[:, :, 0]
    expected = np.stack([x.mean(axis=1), x.std(axis=1), np.sqrt(np.mean(x**2, axis=1))], axis=1)
    assert_allclose(layers.TimeFeatures()(WINDOWS), expected, rtol=1e-5)


def test_frequency_features_match_numpy():
    x = WINDOWS + np.sin(np.arange(1024) * 1.1, dtype="float32")[:, None]
    amplitude = np.abs(np.fft.fft(x[:, :, 0]))[:, :512]
    energies = [np.sum(amplitude[:, a:b] ** 2, axis=1) for a, b in ((0, 10), (10, 100), (100, 512))]
    expected = np.stack([amplitude.mean(axis=1), amplitude.argmax(axis=1), *energies], axis=1)
    assert_allclose(layers.FrequencyFeatures()(x), expected, rtol=1e-4)


def test_log_spectrum_is_that_of_the_padded_window():
    power = np.abs(np.fft.fft(WINDOWS[:, :, 0], 2048))[:, :1024] ** 2
    assert_allclose(layers.LogSpectrum()(WINDOWS), np.log1p(power / 1024), atol=1e-4)


def test_band_envelopes_are_a_short_time_fourier_transform():
    taper = np.hanning(34)[1:-1]
    frames = stft(WINDOWS[:, :, 0], window=taper, nperseg=32, nfft=64, boundary=None)[2] * taper.sum()
    expected = np.log1p(np.abs(frames[:, 1::2]) ** 2 / np.sum(taper**2)).swapaxes(1, 2)
    assert_allclose(layers.BandEnvelopes()(WINDOWS), expected, atol=1e-4)


def test_speed_templates_score_each_rescaled_spectrum():
    spectrum = WINDOWS[:, :200, 0]
    output, (kernel, prior) = call_with_random_weights(
        layers.SpeedTemplates(4, speeds=3, step=0.0213), spectrum
    )
    centered, bins = spectrum - spectrum.mean(axis=1, keepdims=True), 2 * np.arange(1, len(kernel) + 1)
    scores = np.stack(
        [centered[:, np.rint(bins * f).astype(int)] @ kernel for f in (0.9787, 1, 1.0213)], axis=1
    )
    assert_allclose(output, np.hstack([logsumexp(scores + prior, axis=1), scores[:, 1]]), atol=1e-4)


def test_despike_removes_spikes_and_keeps_the_rest():
    spiked = WINDOWS.copy()
    spiked[:, ::50] = 20
    output = np.asarray(layers.Despike()(spiked))
    assert np.abs(output[:, ::50]).max() < 0.01
    assert_allclose(output[:, 1::50], WINDOWS[:, 1::50], atol=0.02)
