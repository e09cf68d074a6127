"""Swish convolutions whose output is max-pooled, without the values that pooling discards.

Swish decreases and then increases, so its maximum over a set is at the set's maximum or minimum.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from keras import layers

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels import convolution
from bearing_zoo.backend.kernels.native import call_native, compile_native, map_shards
from bearing_zoo.backend.kernels.simd import (
    LANES,
    add_rows,
    compute_sigmoid,
    compute_swish_derivative,
    fill_vector,
    is_vector_sequence,
    load_vector,
    multiply_add,
    select_if_greater,
    store_vector,
)
from bearing_zoo.backend.kernels.winograd_convolution import (
    convolve_winograd,
    supports_winograd,
    transform_kernel,
)
from bearing_zoo.layers import Standardize

_BLOCK = 8  # Pooled steps whose gradients are expanded together, and stay in the cache.


def is_pooled_convolution(call: LayerCall | None) -> bool:
    if (
        call is None
        or call.producer is None
        or not call.matches(layers.MaxPooling1D, data_format="channels_last")
    ):
        return False
    is_partition = call.layer.pool_size == call.layer.strides and call.x.shape[1] % call.layer.strides[0] == 0
    return is_partition and convolution.is_swish_convolution(call.producer)


@compile_native
def _update_extremes(extremes: tuple, value: Any, index: int) -> tuple:
    """Update the tuple of the maximum, its first index, the minimum and its first index."""
    high, high_index, low, low_index = extremes
    return (
        select_if_greater(value, high, value, high),
        select_if_greater(value, high, index, high_index),
        select_if_greater(low, value, value, low),
        select_if_greater(low, value, index, low_index),
    )


@compile_native
def _create_extremes() -> tuple:
    return fill_vector(-np.inf), fill_vector(0), fill_vector(np.inf), fill_vector(0)


@compile_native
def _store_swish_maximum(extremes: tuple, index: tuple, output: Any, sums: Any, positions: Any) -> None:
    """Store the maximum of swish, its pre-activation and its position."""
    high, high_index, low, low_index = extremes
    high_swish, low_swish = high * compute_sigmoid(high), low * compute_sigmoid(low)
    store_vector(output, index, select_if_greater(low_swish, high_swish, low_swish, high_swish))
    store_vector(sums, index, select_if_greater(low_swish, high_swish, low, high))
    store_vector(positions, index, select_if_greater(low_swish, high_swish, low_index, high_index))


def apply_input_pooling(call: LayerCall) -> Any:
    """Convolve, activate and pool the input windows in one pass. The windows get no gradient."""
    if not (is_pooled_convolution(call) and is_vector_sequence(call.x)):
        return None
    assert call.producer
    layer, x, scaler = call.producer.layer, call.producer.x, call.producer.producer
    if not (x.shape[2] == 1 and scaler and scaler.matches(Standardize) and not scaler.producer):
        return None
    taps, steps = layer.kernel_size[0], x.shape[1] // call.layer.pool_size[0]

    def convolve_and_pool(padded: Any, kernel: Any, bias: Any) -> Any:
        @tf.custom_gradient
        def apply_weights(kernel: Any, bias: Any) -> Any:
            shape = (padded.shape[0], steps, layer.filters)
            output, *saved = call_native(_pool_input, [padded, kernel, bias], shape, shape, shape)
            return output, lambda gradient: call_native(
                _compute_input_pooling_gradients, [padded, *saved, gradient], kernel.shape, bias.shape
            )

        return apply_weights(kernel, bias)

    padded = tf.stop_gradient(tf.pad(tf.cast(x[:, :, 0], "float32"), [(0, 0), ((taps - 1) // 2, taps // 2)]))
    output = map_shards(convolve_and_pool, padded, layer.kernel.value[:, 0], tf.identity(layer.bias.value))
    return tf.cast(output, layer.compute_dtype)


@compile_native
def _get_frames(padded: Any, taps: int) -> Any:
    return np.lib.stride_tricks.as_strided(
        padded, (len(padded) - taps + 1, taps), padded.strides + padded.strides
    )


@compile_native
def _pool_input(padded: Any, kernel: Any, bias: Any, output: Any, sums: Any, positions: Any) -> None:
    batch, steps, filters = output.shape
    pool = (padded.shape[1] - len(kernel) + 1) // steps
    values = np.empty((steps * pool, filters), np.float32)
    for i in range(batch):
        multiply_add(_get_frames(padded[i], len(kernel)), kernel, bias.reshape(1, -1), values)
        for t in range(steps):
            for j in range(0, filters, LANES):
                extremes = _create_extremes()
                for position in range(pool):
                    extremes = _update_extremes(
                        extremes, load_vector(values, (t * pool + position, j)), position
                    )
                _store_swish_maximum(extremes, (i, t, j), output, sums, positions)


@compile_native
def _compute_input_pooling_gradients(
    padded: Any, sums: Any, positions: Any, gradient: Any, grad_kernel: Any, grad_bias: Any
) -> None:
    batch, steps, filters = gradient.shape
    pool = (padded.shape[1] - len(grad_kernel) + 1) // steps
    grad_kernel.fill(0)
    grad_bias.fill(0)
    grad_values = np.empty((_BLOCK * pool, filters), np.float32)
    for i in range(batch):
        frames = _get_frames(padded[i], len(grad_kernel))
        for start in range(0, steps, _BLOCK):
            count = min(_BLOCK, steps - start)
            for t in range(count):
                for j in range(0, filters, LANES):
                    index = (i, start + t, j)
                    value = load_vector(gradient, index) * compute_swish_derivative(load_vector(sums, index))
                    for position in range(pool):
                        distance = load_vector(positions, index) - position
                        store_vector(
                            grad_values,
                            (t * pool + position, j),
                            select_if_greater(distance * distance, 0, 0, value),
                        )
            block = grad_values[: count * pool]
            multiply_add(frames[start * pool : (start + count) * pool].T, block, grad_kernel, grad_kernel)
            add_rows(block, grad_bias)


def apply_global_max_pooling(call: LayerCall) -> Any:
    """Find where each filter peaks, and differentiate the convolution at those positions alone."""
    if not (
        call.matches(layers.GlobalMaxPooling1D, keepdims=False, data_format="channels_last")
        and is_pooled_convolution(call.producer)
    ):
        return None
    assert call.producer and call.producer.producer
    producer = call.producer.producer
    if not (is_vector_sequence(producer.x) and is_vector_sequence(call.x)):
        return None
    layer, dtype = producer.layer, producer.layer.compute_dtype

    @tf.custom_gradient
    def convolve_and_pool(x: Any, kernel: Any, bias: Any) -> Any:
        if supports_winograd(producer):
            values = map_shards(convolve_winograd, x, transform_kernel(kernel), bias)
        else:
            values = tf.cast(convolution.convolve_in_dtype(x, kernel, dtype), "float32") + bias
        output, *saved = call_native(_find_peaks, [values], *[(x.shape[0], layer.filters)] * 3)

        def compute_gradients(gradient: Any) -> Any:
            by_filter = tf.transpose(kernel, (2, 0, 1))
            grad_x, grad_kernel, grad_bias = call_native(
                _compute_peak_gradients,
                [x, by_filter, *saved, gradient],
                x.shape,
                by_filter.shape,
                bias.shape,
            )
            return grad_x, tf.transpose(grad_kernel, (1, 2, 0)), grad_bias

        return output, compute_gradients

    weights = tf.identity(layer.kernel.value), tf.identity(layer.bias.value)
    return tf.cast(convolve_and_pool(tf.cast(producer.x, "float32"), *weights), dtype)


@compile_native
def _find_peaks(values: Any, output: Any, sums: Any, positions: Any) -> None:
    batch, steps, filters = values.shape
    for i in range(batch):
        for j in range(0, filters, LANES):
            extremes = _create_extremes()
            for t in range(steps):
                extremes = _update_extremes(extremes, load_vector(values, (i, t, j)), t)
            _store_swish_maximum(extremes, (i, j), output, sums, positions)


@compile_native
def _compute_peak_gradients(
    x: Any,
    kernel: Any,
    sums: Any,
    positions: Any,
    gradient: Any,
    grad_x: Any,
    grad_kernel: Any,
    grad_bias: Any,
) -> None:
    """`kernel` and its gradient have the shape (filters, taps, channels)."""
    filters, taps, channels = kernel.shape
    grad_x.fill(0)
    grad_kernel.fill(0)
    grad_bias.fill(0)
    grad_sums = np.empty_like(sums)
    for i in range(len(x)):
        for j in range(0, filters, LANES):
            derivative = compute_swish_derivative(load_vector(sums, (i, j)))
            store_vector(grad_sums, (i, j), load_vector(gradient, (i, j)) * derivative)
        for k in range(filters):
            start = int(positions[i, k]) - (taps - 1) // 2
            for t in range(max(start, 0), min(start + taps, x.shape[1])):
                for j in range(0, channels, LANES):
                    step, tap = (i, t, j), (k, t - start, j)
                    store_vector(
                        grad_x, step, load_vector(grad_x, step) + grad_sums[i, k] * load_vector(kernel, tap)
                    )
                    store_vector(
                        grad_kernel,
                        tap,
                        load_vector(grad_kernel, tap) + grad_sums[i, k] * load_vector(x, step),
                    )
    add_rows(grad_sums, grad_bias)
