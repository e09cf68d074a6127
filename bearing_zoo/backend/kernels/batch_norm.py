"""Batch normalization as one operation. Keras uses about thirty, including the gradients."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels.native import call_native, compile_native
from bearing_zoo.backend.kernels.simd import (
    LANES,
    add_rows,
    fill_vector,
    is_vector_sequence,
    load_vector,
    store_vector,
)


def apply_fused_batch_norm(call: LayerCall) -> Any:
    layer = call.layer
    supported = call.matches(
        keras.layers.BatchNormalization, axis=-1, center=True, scale=True, trainable=True
    )
    if not (supported and call.training):
        return None
    x = tf.cast(call.x, "float32")
    normalize = _normalize_sequences if is_vector_sequence(x) else _normalize_rows
    normalized, mean, variance = normalize(x, layer.gamma.value, layer.beta.value, layer.epsilon)
    for moving, value in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(moving * layer.momentum + value * (1 - layer.momentum))
    return tf.cast(normalized, layer.compute_dtype)


def _normalize_rows(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    rows = tf.reshape(x, (-1, 1, 1, x.shape[-1]))
    normalized, mean, variance = tf.compat.v1.nn.fused_batch_norm(rows, gamma, beta, epsilon=epsilon)
    return tf.reshape(normalized, x.shape), mean, variance * (1 - 1 / rows.shape[0])  # No Bessel correction.


def _normalize_sequences(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    @tf.custom_gradient
    def normalize(x: Any, gamma: Any, beta: Any) -> Any:
        output, moments = call_native(_run_forward, [x, gamma, beta, [epsilon]], x.shape, (3, *gamma.shape))
        return (output, moments), lambda gradient, _: call_native(
            _run_backward, [x, gamma, moments, gradient], x.shape, gamma.shape, beta.shape
        )

    output, moments = normalize(x, tf.convert_to_tensor(gamma), tf.convert_to_tensor(beta))
    return output, *tf.unstack(moments)[:2]


@compile_native
def _run_forward(x: Any, gamma: Any, beta: Any, epsilon: Any, output: Any, moments: Any) -> None:
    """The rows of `moments` are the mean, the variance and the reciprocal of the standard deviation."""
    batch, steps, channels = x.shape
    moments.fill(0)
    for i in range(batch):
        add_rows(x[i], moments[0])
    for j in range(0, channels, LANES):
        mean, variance = load_vector(moments, (0, j)) / (batch * steps), fill_vector(0)
        for i in range(batch):
            partial_sum = fill_vector(0)
            for t in range(steps):
                centered = load_vector(x, (i, t, j)) - mean
                partial_sum += centered * centered
            variance += partial_sum / (batch * steps)
        store_vector(moments, (0, j), mean)
        store_vector(moments, (1, j), variance)
        for k in range(j, j + LANES):
            moments[2, k] = 1 / np.sqrt(moments[1, k] + epsilon[0])
        scale, shift = load_vector(gamma, (j,)) * load_vector(moments, (2, j)), load_vector(beta, (j,))
        for i in range(batch):
            for t in range(steps):
                store_vector(output, (i, t, j), (load_vector(x, (i, t, j)) - mean) * scale + shift)


@compile_native
def _run_backward(
    x: Any, gamma: Any, moments: Any, gradient: Any, grad_x: Any, grad_gamma: Any, grad_beta: Any
) -> None:
    batch, steps, channels = x.shape
    grad_beta.fill(0)
    for i in range(batch):
        add_rows(gradient[i], grad_beta)
    for j in range(0, channels, LANES):
        mean, reciprocal, total = load_vector(moments, (0, j)), load_vector(moments, (2, j)), fill_vector(0)
        for i in range(batch):
            partial_sum = fill_vector(0)
            for t in range(steps):
                partial_sum += load_vector(gradient, (i, t, j)) * (load_vector(x, (i, t, j)) - mean)
            total += partial_sum * reciprocal
        store_vector(grad_gamma, (j,), total)
        offset, slope = load_vector(grad_beta, (j,)) / (batch * steps), total * reciprocal / (batch * steps)
        scale = load_vector(gamma, (j,)) * reciprocal
        for i in range(batch):
            for t in range(steps):
                centered = load_vector(x, (i, t, j)) - mean
                store_vector(
                    grad_x, (i, t, j), (load_vector(gradient, (i, t, j)) - offset - centered * slope) * scale
                )
