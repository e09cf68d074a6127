"""Inference kernels for exported graphs: equivalent forms of stock layers that the runtimes execute faster.

Unlike the CPU kernels, they accept a dynamic batch size, read the weights as constants and use no XLA.
"""

from functools import reduce
from typing import Any

import numpy as np
import tensorflow as tf
from keras import layers

from bearing_zoo.backend.kernel_dispatch import Kernel, LayerCall
from bearing_zoo.backend.kernels import winograd_convolution as winograd
from bearing_zoo.backend.kernels.pooled_convolution import is_pooled_convolution
from bearing_zoo.layers import Standardize

FLOAT32_SCOPE = "float32_kernel"  # int8 quantization skips the operators in this name scope.
_UNROLLED_STEPS = 16


def apply_flat_standardization(call: LayerCall) -> Any:
    """Drop a channel axis of size 1, over which the runtimes broadcast one element at a time."""
    if not (call.matches(Standardize) and call.x.shape[2:].as_list() == [1]):
        return None
    return tf.reshape(call.layer.call(tf.reshape(call.x, (-1, call.x.shape[1]))), (-1, *call.x.shape[1:]))


def apply_pooled_convolution(call: LayerCall) -> Any:
    """Pool a one-channel swish convolution before its activation."""
    return tf.transpose(_convolve_and_pool(call), (1, 0, 2)) if _pools_one_channel(call) else None


def apply_winograd_convolution(call: LayerCall) -> Any:
    """Compute a wide convolution of five taps by Winograd's F(4, 5), with 40 % of the multiplications."""
    if not winograd.has_winograd_shape(call):
        return None
    sums, bias, rows = _convolve_winograd(call)
    return tf.transpose(tf.gather(_apply_swish(sums + bias), rows), (1, 0, 2))


def apply_global_max_pooling(call: LayerCall) -> Any:
    """Reduce a Winograd convolution over time before its activation."""
    pooling = call.producer
    if not (call.matches(layers.GlobalMaxPooling1D, keepdims=False, data_format="channels_last") and pooling):
        return None
    if not (
        is_pooled_convolution(pooling) and pooling.producer and winograd.has_winograd_shape(pooling.producer)
    ):
        return None
    sums, bias, _ = _convolve_winograd(pooling.producer)
    return _compute_max_swish(tf.reduce_max(sums, axis=0) + bias, tf.reduce_min(sums, axis=0) + bias)


def _pools_one_channel(call: LayerCall) -> bool:
    return is_pooled_convolution(call) and call.producer is not None and call.producer.x.shape[2] == 1


def _convolve_and_pool(call: LayerCall) -> Any:
    """Return the pooled output as (time, batch, filter), with a matrix product for each pool position."""
    assert call.producer
    x, (kernel, bias), (pool,) = call.producer.x, _read_weights(call.producer.layer), call.layer.pool_size
    taps, steps = len(kernel), x.shape[1] // pool
    x = tf.pad(tf.transpose(tf.reshape(x, (-1, x.shape[1]))), [((taps - 1) // 2, taps // 2), (0, 0)])
    frames = tf.gather(x, pool * np.arange(steps)[:, None] + np.arange(taps + pool - 1))
    frames = tf.pad(frames, [(0, 0), (0, 1), (0, 0)], constant_values=1)  # The ones multiply the bias.
    frames = tf.reshape(tf.transpose(frames, (0, 2, 1)), (-1, taps + pool))
    matrices = [np.vstack([np.pad(kernel[:, 0], [(i, pool - 1 - i), (0, 0)]), bias]) for i in range(pool)]
    with tf.name_scope(FLOAT32_SCOPE):
        phases = [frames @ matrix for matrix in matrices]
    output = _compute_max_swish(reduce(tf.maximum, phases), reduce(tf.minimum, phases))
    return tf.reshape(output, (steps, -1, len(bias)))


def _convolve_winograd(call: LayerCall) -> tuple[Any, np.ndarray, np.ndarray]:
    """Return the sums as (row, batch, filter), the bias, and the row of each time step.

    Consecutive convolutions exchange their values in this layout, which needs no transposition.
    """
    (_, steps, channels), (kernel, bias) = call.x.shape, _read_weights(call.layer)
    if call.producer and winograd.has_winograd_shape(call.producer):
        sums, input_bias, rows = _convolve_winograd(call.producer)
        x = _apply_swish(sums + input_bias)
    elif call.producer and _pools_one_channel(call.producer):
        x, rows = _convolve_and_pool(call.producer), np.arange(steps)
    else:
        x, rows = tf.transpose(call.x, (1, 0, 2)), np.arange(steps)
    point_count, starts = len(winograd.INPUT_TRANSFORM), np.arange(0, steps, winograd.TILE)
    rows = np.pad(rows, len(kernel) // 2, constant_values=steps)[np.arange(point_count)[:, None] + starts]
    tiles = tf.gather(tf.concat([x, tf.zeros_like(x[:1])], axis=0), rows.ravel())
    tiles = tf.matmul(winograd.INPUT_TRANSFORM.astype("float32"), tf.reshape(tiles, (point_count, -1)))
    weights = np.tensordot(winograd.KERNEL_TRANSFORM, kernel, 1).astype("float32")
    products = tf.reshape(tf.reshape(tiles, (point_count, -1, channels)) @ weights, (point_count, -1))
    sums = tf.matmul(winograd.OUTPUT_TRANSFORM.T.astype("float32"), products)
    output_rows = np.arange(steps).reshape(winograd.TILE, -1).T.ravel()
    return tf.reshape(sums, (steps, -1, len(bias))), bias, output_rows


def _compute_max_swish(high: Any, low: Any) -> Any:
    """Swish decreases and then increases, so its maximum over a set is at the set's maximum or minimum."""
    return tf.maximum(_apply_swish(high), _apply_swish(low))


def apply_unrolled_gru(call: LayerCall) -> Any:
    """Run both directions of a GRU as one, for a batch of 1, with several steps in each loop iteration.

    LiteRT executes an iteration's steps as one fused subgraph, and pays its loop overhead once for them.
    """
    if not (weights := call.get_gru_weights()) or call.x.shape[1] % _UNROLLED_STEPS:
        return None
    with tf.init_scope():
        kernels, recurrents, biases = ([np.split(w.numpy(), 3, axis=-1) for w in pair] for pair in weights)
    steps, units = call.x.shape[1], call.layer.forward_layer.units

    def merge_directions(matrices: list, gate: int) -> np.ndarray:
        forward, backward = matrices[0][gate], matrices[1][gate]
        return np.block([[forward, 0 * backward], [0 * forward, backward]])

    input_bias, recurrent_bias = np.concatenate(biases, axis=2).swapaxes(0, 1)
    input_bias[:2] += recurrent_bias[:2]

    def run_iteration(index: Any, states: Any) -> tuple[Any, Any]:
        state, outputs = states[-1:], []
        gate_inputs = (tf.split(tf.gather(x, index), _UNROLLED_STEPS) for x in inputs)
        for input_z, input_r, input_n in zip(*gate_inputs, strict=True):
            with tf.name_scope(FLOAT32_SCOPE):
                z, r, n = (state @ merge_directions(recurrents, gate) for gate in range(3))
            candidate = tf.tanh(input_n + tf.sigmoid(input_r + r) * (n + recurrent_bias[2]))
            state = candidate + tf.sigmoid(input_z + z) * (state - candidate)
            outputs.append(state)
        return index + 1, tf.concat([states[_UNROLLED_STEPS:], *outputs], axis=0)

    x = tf.reshape(call.x, (steps, -1))
    x = tf.concat([x, tf.reverse(x, [0])], axis=1)
    with tf.name_scope(FLOAT32_SCOPE):
        inputs = [x @ merge_directions(kernels, gate) + input_bias[gate] for gate in range(3)]
    inputs = [tf.reshape(x, (-1, _UNROLLED_STEPS, 2 * units)) for x in inputs]
    initial = (0, tf.zeros((steps, 2 * units)))
    states = tf.while_loop(lambda index, _: index < steps // _UNROLLED_STEPS, run_iteration, initial)[1]
    return tf.concat([states[:, :units], tf.reverse(states[:, units:], [0])], axis=1)[None]


def _read_weights(layer: Any) -> list[np.ndarray]:
    with tf.init_scope():
        return layer.get_weights()


def _apply_swish(x: Any) -> Any:
    return x * tf.sigmoid(x)


DIRECT_KERNELS: list[Kernel] = [apply_flat_standardization, apply_pooled_convolution]
CONVOLUTION_KERNELS = [*DIRECT_KERNELS, apply_winograd_convolution, apply_global_max_pooling]
