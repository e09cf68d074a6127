"""Dropout whose mask is a hash of each value's index, because generating random bits is most of its cost."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels.native import call_native, compile_native

_MIN_SIZE = 2**15  # For fewer values, a native call costs more than it saves.
_MULTIPLIERS = (np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35))  # Of MurmurHash3's finalizer.


def apply_hashed_dropout(call: LayerCall) -> Any:
    layer = call.layer
    if not (call.training and call.matches(keras.layers.Dropout, noise_shape=None)):
        return None
    if not layer.rate or call.x.shape.num_elements() < _MIN_SIZE:
        return None
    seed = tf.cast(layer.seed_generator.next(), "int32")
    keys = tf.bitcast(tf.random.stateless_uniform([2], seed, None, None, "int32", alg="philox"), "uint32")

    def apply_mask(x: Any) -> Any:
        return call_native(_apply_mask, [x, keys, [layer.rate]], x.shape)[0]

    drop_values = tf.custom_gradient(lambda x: (apply_mask(x), apply_mask))
    return tf.cast(drop_values(tf.cast(call.x, "float32")), layer.compute_dtype)


@compile_native
def _mix_bits(bits: Any, key: Any, multiplier: Any) -> Any:
    bits = np.uint32(bits + key)
    return np.uint32((bits ^ (bits >> 16)) * multiplier)


@compile_native
def _apply_mask(x: Any, keys: Any, rate: Any, output: Any) -> None:
    threshold, scale = np.uint32(rate[0] * (2**32 - 1)), np.float32(1 / (1 - rate[0]))
    (first_key, second_key), x, output = keys, x.ravel(), output.ravel()
    for i in range(len(x)):
        bits = _mix_bits(_mix_bits(np.uint32(i), first_key, _MULTIPLIERS[0]), second_key, _MULTIPLIERS[1])
        output[i] = x[i] * (scale if bits >= threshold else np.float32(0))
