"""The kernels against the stock layers, through the models that use them."""

from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import bearing_zoo as bz
from bearing_zoo.backend.kernel_dispatch import LayerCall, call_with_kernels
from bearing_zoo.backend.kernels import (
    CPU_KERNELS,
    apply_hashed_dropout,
    apply_winograd_convolution,
    convolution,
    native,
)
from bearing_zoo.layers import SeqAttention

WINDOWS = tf.constant(np.random.default_rng(0).standard_normal((4, 1024, 1), np.float32) * 3)
call_with_cpu_kernels = partial(call_with_kernels, CPU_KERNELS)


def create_perturbed_model(name, **options):
    """Return a model without dropout, with nonzero biases and some negative pre-activation maxima."""
    model = bz.create_model(name, seed=0, **options)
    rng = np.random.default_rng(1)
    for weight in model.trainable_weights:
        weight.assign_add(
            rng.normal(0, 1.5 if weight.name == "bias" and name == "cnn1d" else 0.03, weight.shape)
        )
    for layer in model.layers:
        if isinstance(layer, layers.Dropout):
            layer.rate = 0
    return model


def convolve_directly(x, kernel, bias):
    padded = tf.pad(x, [(0, 0), (2, 2), (0, 0)])
    return tf.nn.silu(sum(padded[:, tap : tap + x.shape[1]] @ kernel[tap] for tap in range(5)) + bias)


def run_training_step(model, call):
    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            output = call(model, WINDOWS, True)
            loss = tf.reduce_sum(tf.math.log(output) * tf.eye(4, 10))
        return output, *tape.gradient(loss, [w.value for w in model.trainable_weights])

    return [*step(), *model.get_weights()], step.get_concrete_function().graph


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gcos", {}),
        ("gcos", {"fusion": "sequence"}),
        ("cnn1d", {}),
        ("gmnr", {}),
        ("gmnr", {"attention": "se", "magru": False}),
        ("wdcnn", {}),
    ],
)
def test_kernels_match_stock_outputs_gradients_and_statistics(name, options):
    stock, _ = run_training_step(
        create_perturbed_model(name, **options), lambda model, x, training: model(x, training=training)
    )
    with_kernels, graph = run_training_step(create_perturbed_model(name, **options), call_with_cpu_kernels)
    assert "PyFuncStateless" in {op.type for op in graph.get_operations()}
    for expected, actual in zip(stock, with_kernels, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-5 + 1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("fraction", [0, 0.1, 1], ids=["no gradient", "a few steps", "every step"])
def test_winograd_convolution_matches_float64_sum(fraction):
    rng = np.random.default_rng(2)
    x, weights = rng.standard_normal((3, 24, 64)), rng.standard_normal((3, 24, 80))
    weights *= rng.random((3, 24, 1)) < fraction
    inputs = keras.Input(x.shape[1:])
    layer = layers.Conv1D(80, 5, padding="same", activation="swish", bias_initializer="random_normal")
    model = keras.Model(inputs, layer(inputs))

    def compute_gradients(function, operands):
        with tf.GradientTape() as tape:
            tape.watch(operands)
            output = function(*operands)
        return output, *tape.gradient(output, operands, tf.constant(weights, output.dtype))

    def apply_kernel(x, *_):
        return apply_winograd_convolution(LayerCall(layer, x, True, None))

    operands = [tf.constant(x, "float32"), *(weight.value for weight in model.weights)]
    references = compute_gradients(convolve_directly, [tf.cast(operand, "float64") for operand in operands])
    for expected, actual in zip(
        references, tf.function(lambda: compute_gradients(apply_kernel, operands))(), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=2e-5 * np.abs(expected).max())


@pytest.mark.parametrize(("dtype", "mantissa_bits"), [("float16", 10), ("bfloat16", 7)])
def test_emulated_convolution_matches_float64_sum_and_stock_layer(monkeypatch, dtype, mantissa_bits):
    monkeypatch.setattr(convolution, "has_bfloat16", lambda: False)  # Selects the kernel on every CPU.
    layer = layers.Conv1D(
        4, 5, padding="same", activation="swish", bias_initializer="ones", dtype=f"mixed_{dtype}"
    )
    x = tf.reshape(WINDOWS, (4, 128, 8))
    stock_output = tf.cast(layer(x), "float64")
    output = convolution.apply_emulated_convolution(LayerCall(layer, x, True, None))
    assert output.dtype == dtype
    operands = [tf.cast(tf.cast(t, dtype), "float64") for t in (x, layer.kernel.value, layer.bias.value)]
    tolerance = 2.0 ** (2 - mantissa_bits)
    for expected in (convolve_directly(*operands), stock_output):
        np.testing.assert_allclose(tf.cast(output, "float64"), expected, rtol=tolerance, atol=tolerance)


def test_emulated_convolution_is_skipped_on_bfloat16_cpu(monkeypatch):
    monkeypatch.setattr(convolution, "has_bfloat16", lambda: True)
    layer = layers.Conv1D(4, 5, padding="same", dtype="mixed_bfloat16")
    assert convolution.apply_emulated_convolution(LayerCall(layer, WINDOWS, True, None)) is None


def test_dropout_preserves_rate_mean_and_independence():
    inputs = keras.Input((1024, 8))
    model = keras.Model(inputs, layers.Dropout(0.3, seed=0)(inputs))
    step = tf.function(lambda: call_with_cpu_kernels(model, tf.ones((16, 1024, 8)), True))
    first, second = step().numpy(), step().numpy()
    assert np.mean(first == 0) == pytest.approx(0.3, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(0.09, abs=0.005)


def test_dropout_gradient_uses_the_forward_mask_and_neighbors_are_independent():
    layer, x = layers.Dropout(0.5, seed=0), tf.ones((16, 1024, 8))
    with tf.GradientTape() as tape:
        tape.watch(x)
        output = apply_hashed_dropout(LayerCall(layer, x, True, None))
    np.testing.assert_array_equal(tape.gradient(output, x), output)
    mask = output.numpy().ravel()
    for lag in (1, 2, 8, 8192, 65536):
        assert abs(np.corrcoef(mask[lag:], mask[:-lag])[0, 1]) < 0.015


def create_gru(units):
    return layers.Bidirectional(layers.GRU(units, return_sequences=True))


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize(
    ("create_layer", "shape"),
    [
        pytest.param(lambda: layers.Conv1D(32, 5, padding="same", activation="tanh"), (7, 3), id="conv"),
        pytest.param(lambda: layers.Conv1D(16, 1), (1, 48), id="pointwise conv"),
        pytest.param(lambda: layers.Conv2D(16, (3, 4), (1, 2), "same"), (9, 2, 3), id="2-D conv"),
        pytest.param(layers.BatchNormalization, (5, 32), id="batch norm"),
        pytest.param(layers.MaxPooling1D, (6, 32), id="pooling"),
        pytest.param(lambda: create_gru(32), (9, 16), id="GRU"),
        pytest.param(lambda: create_gru(5), (4, 3), id="padded GRU"),
        pytest.param(SeqAttention, (11, 48), id="sequence attention"),
    ],
)
def test_native_kernel_matches_stock_layer_at_irregular_shapes(
    monkeypatch, create_layer, shape, thread_count
):
    monkeypatch.setattr(native, "get_thread_count", lambda: thread_count)
    rng, layer = np.random.default_rng(0), create_layer()
    x = tf.constant(rng.standard_normal((6, *shape), np.float32).round(1))  # Rounding creates ties.
    layer.build(x.shape)
    for weight in layer.trainable_weights:
        weight.assign(rng.normal(0, 0.3, weight.shape))

    def compute_gradients(function):
        with tf.GradientTape() as tape:
            tape.watch(x)
            output = function()
            loss = tf.reduce_sum(tf.sin(output + 1))
        return output, *tape.gradient(loss, [x, *(weight.value for weight in layer.trainable_weights)])

    call = LayerCall(layer, x, True, None)
    results = compute_gradients(lambda: next(y for kernel in CPU_KERNELS if (y := kernel(call)) is not None))
    for actual, expected in zip(results, compute_gradients(lambda: layer(x, training=True)), strict=True):
        np.testing.assert_allclose(actual, expected, atol=3e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (layers.Conv1D(16, 4, padding="same"), (8, 16)),
        (layers.Conv1D(16, 3), (8, 16)),
        (layers.Conv1D(16, 3, padding="causal"), (8, 16)),
        (layers.Conv1D(16, 3, padding="same", dilation_rate=2), (8, 16)),
        (layers.Conv1D(24, 3, padding="same"), (8, 16)),
        (layers.Conv2D(16, 3, padding="same"), (8, 2, 1)),
        (layers.MaxPooling1D(2), (7, 16)),
        (layers.MaxPooling1D(2), (8, 12)),
    ],
)
def test_kernels_skip_unsupported_configurations(layer, shape):
    layer.build((2, *shape))
    call = LayerCall(layer, tf.ones((2, *shape)), True, None)
    assert [kernel for kernel in CPU_KERNELS if kernel(call) is not None] == []


def test_kernels_skip_a_call_with_an_initial_state():
    inputs = keras.Input((8, 2))
    layer = layers.Bidirectional(layers.GRU(2, return_sequences=True))
    model = keras.Model(inputs, layer(inputs, initial_state=[inputs[:, 0], inputs[:, 1]]))
    x = tf.reshape(WINDOWS[0, :32], (2, 8, 2))
    np.testing.assert_allclose(call_with_cpu_kernels(model, x, False), model(x), atol=1e-6)
