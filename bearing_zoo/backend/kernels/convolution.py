"""Kernels for strided and 16-bit convolutions, and the helpers that the convolution kernels share."""

from typing import Any

import tensorflow as tf
from keras import layers

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.utils.hardware import has_bfloat16

_STANDARD_CONFIG = {"dilation_rate": (1,), "groups": 1, "padding": "same", "use_bias": True}


def is_standard_convolution(call: LayerCall, **config: Any) -> bool:
    return call.matches(layers.Conv1D, data_format="channels_last", **_STANDARD_CONFIG, **config)


def is_swish_convolution(call: LayerCall) -> bool:
    return is_standard_convolution(call, strides=(1,), activation="silu")


def apply_framed_convolution(call: LayerCall) -> Any:
    """Compute a strided convolution of one channel as a matrix product, as oneDNN's gradient is slow."""
    layer = call.layer
    if not (
        is_standard_convolution(call) and call.x.shape[2] == 1 < layer.strides[0] <= layer.kernel_size[0]
    ):
        return None
    (batch, samples, _), taps, stride = call.x.shape, layer.kernel_size[0], layer.strides[0]
    padding = taps - (samples % stride or stride)
    padded = tf.pad(call.x[:, :, 0], [(0, 0), (padding // 2, padding - padding // 2)])
    frames = tf.reshape(tf.signal.frame(tf.cast(padded, "float32"), taps, stride), (-1, taps))
    output = tf.reshape(frames @ layer.kernel.value[:, 0] + layer.bias.value, (batch, -1, layer.filters))
    return tf.cast(layer.activation(output), layer.compute_dtype)


def _is_emulated(dtype: str) -> bool:
    return dtype == "float16" or (dtype == "bfloat16" and not has_bfloat16())


def convolve_in_dtype(x: Any, kernel: Any, dtype: str) -> Any:
    """Convolve with stride 1 and `same` padding, rounding the operands and the result to `dtype`."""
    x, kernel = (tf.cast(tf.cast(t, dtype), "float32" if _is_emulated(dtype) else dtype) for t in (x, kernel))
    return tf.cast(tf.nn.conv1d(x, kernel, 1, "SAME"), dtype)


def apply_emulated_convolution(call: LayerCall) -> Any:
    """Accumulate a 16-bit convolution in float32, as a GPU does, if the CPU lacks 16-bit instructions.

    TensorFlow's own emulation is up to ten times slower.
    """
    layer, dtype = call.layer, call.layer.compute_dtype
    if not (is_standard_convolution(call, strides=(1,)) and _is_emulated(dtype)):
        return None
    output = convolve_in_dtype(call.x, layer.kernel.value, dtype)
    return layer.activation(output + tf.cast(layer.bias.value, dtype))
