"""Max pooling of pairs of steps. As in TensorFlow, the first of two equal values receives the gradient."""

from typing import Any

import keras
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels.native import call_native, compile_native
from bearing_zoo.backend.kernels.simd import (
    LANES,
    is_vector_sequence,
    load_vector,
    select_if_greater,
    store_vector,
)


def apply_pair_pooling(call: LayerCall) -> Any:
    config = {"pool_size": (2,), "strides": (2,), "data_format": "channels_last"}
    if not (call.training and call.matches(keras.layers.MaxPooling1D, **config)):
        return None
    if not is_vector_sequence(call.x) or call.x.shape[1] % 2:
        return None
    return tf.cast(_pool_pairs(tf.cast(call.x, "float32")), call.layer.compute_dtype)


@tf.custom_gradient
def _pool_pairs(x: Any) -> Any:
    (output,) = call_native(_run_forward, [x], (x.shape[0], x.shape[1] // 2, x.shape[2]))
    return output, lambda gradient: call_native(_run_backward, [x, gradient], x.shape)


@compile_native
def _run_forward(x: Any, output: Any) -> None:
    batch, steps, channels = output.shape
    for i in range(batch):
        for j in range(0, channels, LANES):
            for t in range(steps):
                first, second = load_vector(x, (i, 2 * t, j)), load_vector(x, (i, 2 * t + 1, j))
                store_vector(output, (i, t, j), select_if_greater(second, first, second, first))


@compile_native
def _run_backward(x: Any, gradient: Any, grad_x: Any) -> None:
    batch, steps, channels = gradient.shape
    for i in range(batch):
        for j in range(0, channels, LANES):
            for t in range(steps):
                first, second = load_vector(x, (i, 2 * t, j)), load_vector(x, (i, 2 * t + 1, j))
                value = load_vector(gradient, (i, t, j))
                store_vector(grad_x, (i, 2 * t, j), select_if_greater(second, first, 0, value))
                store_vector(grad_x, (i, 2 * t + 1, j), select_if_greater(second, first, value, 0))
