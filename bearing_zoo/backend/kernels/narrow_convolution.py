"""Convolution of few channels, for which TensorFlow spends more time on copying patches than on arithmetic.

With channels last, the patches of a padded sequence are overlapping views of it, so they need no copy.
"""

from typing import Any

import numpy as np
import tensorflow as tf
from keras import layers

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels.native import call_native, compile_native, map_shards
from bearing_zoo.backend.kernels.simd import LANES, add_rows, multiply_add

_MAX_CHANNELS = 64
_CONFIG = {"groups": 1, "use_bias": True, "data_format": "channels_last"}


def apply_narrow_convolution(call: LayerCall) -> Any:
    layer, x = call.layer, call.x
    if not (call.matches(layers.Conv1D, **_CONFIG) or call.matches(layers.Conv2D, **_CONFIG)):
        return None
    taps, *other_sizes = layer.kernel_size
    channels = x.shape[2:].num_elements()
    preserves_steps = (
        layer.strides[0] == 1 and taps % 2 and (layer.padding == "same" or layer.kernel_size == (1,))
    )
    is_narrow = layer.filters % LANES == 0 and max(layer.filters, channels) <= _MAX_CHANNELS
    if not (
        preserves_steps and is_narrow and layer.compute_dtype == "float32" and max(layer.dilation_rate) == 1
    ):
        return None
    kernel = tf.identity(layer.kernel.value)
    if other_sizes:  # With one output column, a 2-D convolution is a 1-D one whose channels are the columns.
        margin = other_sizes[0] - x.shape[2]
        if margin < 0 or layer.strides[1] < x.shape[2]:
            return None
        kernel = tf.reshape(kernel[:, margin // 2 : margin // 2 + x.shape[2]], (taps, channels, -1))
    sequences = tf.reshape(tf.cast(x, "float32"), (*x.shape[:2], channels))
    output = map_shards(_convolve, sequences, kernel, tf.identity(layer.bias.value))
    return layer.activation(tf.expand_dims(output, 2) if other_sizes else output)


@tf.custom_gradient
def _convolve(x: Any, kernel: Any, bias: Any) -> Any:
    def compute_gradients(gradient: Any) -> Any:
        if x.shape[2] % LANES == 0:
            return call_native(_run_backward, [x, kernel, gradient], x.shape, kernel.shape, bias.shape)
        # This is usually the first layer, where TensorFlow prunes the separate gradient of `x`.
        grad_x = tf.nn.conv1d_transpose(gradient, kernel, x.shape, 1)
        return grad_x, *call_native(_compute_weight_gradients, [x, gradient], kernel.shape, bias.shape)

    return call_native(_run_forward, [x, kernel, bias], (*x.shape[:2], *bias.shape))[0], compute_gradients


@compile_native
def _get_patches(sequence: Any, padded: Any) -> Any:
    """Copy `sequence` to the middle of `padded`, and return a view of shape (steps, taps x channels)."""
    steps, channels = sequence.shape
    margin = (len(padded) - steps) // 2
    source, destination = sequence.ravel(), padded[margin:].ravel()
    for i in range(len(source)):
        destination[i] = source[i]
    return np.lib.stride_tricks.as_strided(padded, (steps, (2 * margin + 1) * channels), padded.strides)


@compile_native
def _run_forward(x: Any, kernel: Any, bias: Any, output: Any) -> None:
    taps, channels, filters = kernel.shape
    padded = np.zeros((x.shape[1] + taps - 1, channels), np.float32)
    for i in range(len(x)):
        multiply_add(_get_patches(x[i], padded), kernel.reshape(-1, filters), bias.reshape(1, -1), output[i])


@compile_native
def _compute_weight_gradients(x: Any, gradient: Any, grad_kernel: Any, grad_bias: Any) -> None:
    taps, channels, filters = grad_kernel.shape
    padded = np.zeros((x.shape[1] + taps - 1, channels), np.float32)
    grad_kernel.fill(0)
    grad_bias.fill(0)
    grad_matrix = grad_kernel.reshape(-1, filters)
    for i in range(len(x)):
        multiply_add(_get_patches(x[i], padded).T, gradient[i], grad_matrix, grad_matrix)
        add_rows(gradient[i], grad_bias)


@compile_native
def _run_backward(x: Any, kernel: Any, gradient: Any, grad_x: Any, grad_kernel: Any, grad_bias: Any) -> None:
    flipped = kernel[::-1].transpose(0, 2, 1).copy()
    _run_forward(gradient, flipped, np.zeros(x.shape[2], np.float32), grad_x)
    _compute_weight_gradients(x, gradient, grad_kernel, grad_bias)
