"""The export kernels against the stock layers, on shapes that the zoo's own models do not have."""

import keras
import numpy as np
import pytest
from keras import layers

from bearing_zoo.backend.kernel_dispatch import call_with_kernels
from bearing_zoo.exporters import kernels


def create_convolution(filters, taps):
    bias = keras.initializers.RandomNormal(-1, 1, seed=0)  # Some pools then have only negative values.
    return layers.Conv1D(filters, taps, padding="same", activation="swish", bias_initializer=bias)


@pytest.mark.parametrize(
    ("kernel", "input_shape", "stack"),
    [
        (kernels.apply_pooled_convolution, (30, 1), [create_convolution(8, 4), layers.MaxPooling1D(3)]),
        (
            kernels.apply_winograd_convolution,
            (12, 64),
            [create_convolution(64, 5), create_convolution(72, 5)],
        ),
        (
            kernels.apply_global_max_pooling,
            (8, 64),
            [create_convolution(64, 5), layers.MaxPooling1D(2), layers.GlobalMaxPooling1D()],
        ),
        (
            kernels.apply_unrolled_gru,
            (32, 3),
            [layers.Bidirectional(layers.GRU(5, return_sequences=True, bias_initializer="random_normal"))],
        ),
    ],
)
def test_export_kernel_matches_stock_layers(kernel, input_shape, stack):
    inputs = x = keras.Input(input_shape)
    for layer in stack:
        x = layer(x)
    model, results = keras.Model(inputs, x), []
    batch = keras.random.normal((1 if kernel is kernels.apply_unrolled_gru else 3, *input_shape), seed=0)
    actual = call_with_kernels(
        [lambda call: results.append(kernel(call)) or results[-1]], model, batch, False
    )
    assert results[-1] is actual
    np.testing.assert_allclose(actual, model(batch), atol=5e-5)
