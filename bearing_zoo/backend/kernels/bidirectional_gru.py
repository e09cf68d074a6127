"""Both directions of a GRU as native loops. The recurrence runs in float32 under any policy."""

from typing import Any

import numpy as np
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels.native import call_native, compile_native, map_shards
from bearing_zoo.backend.kernels.simd import (
    LANES,
    add_rows,
    compute_sigmoid,
    compute_tanh,
    load_vector,
    multiply_add,
    store_vector,
)

# The values of each step that the backward pass reads. _TERM is the candidate's recurrent term.
_UPDATE, _RESET, _CANDIDATE, _TERM, _PREVIOUS = range(5)


def apply_bidirectional_gru(call: LayerCall) -> Any:
    if not (weights := call.get_gru_weights()):
        return None
    (batch, steps, channels), units = call.x.shape, call.layer.forward_layer.units

    def pad_weights(pair: tuple, row_padding: int) -> Any:
        """Pad the rows and each gate to whole vectors. The state of a unit with zero weights stays zero."""
        gates = tf.reshape(tf.stack(pair), (2, -1, 3, units))
        gates = tf.pad(gates, [(0, 0), (0, row_padding), (0, 0), (0, -units % LANES)])
        return tf.reshape(gates, (2, gates.shape[1], -1))

    @tf.custom_gradient
    def compute_gru(*inputs: Any) -> Any:
        shard_size, width = inputs[0].shape[0], inputs[2].shape[1]
        shapes = (shard_size, steps, 2 * width), (2, steps if call.training else 1, 5, shard_size, width)
        output, saved = call_native(_run_forward, inputs, *shapes)
        return output, lambda gradient: call_native(
            _run_backward, [*inputs[:3], saved, gradient], *(x.shape for x in inputs)
        )

    x = tf.cast(call.x, "float32")
    x = tf.pad(x, [(0, 0), (0, 0), (0, -channels % LANES)]) if channels % LANES else x
    output = map_shards(compute_gru, x, *map(pad_weights, weights, (-channels % LANES, -units % LANES, 0)))
    if units % LANES:
        output = tf.reshape(tf.reshape(output, (batch, steps, 2, -1))[..., :units], (batch, steps, -1))
    return tf.cast(output, call.layer.compute_dtype)


@compile_native
def _run_forward(x: Any, kernel: Any, recurrent: Any, bias: Any, output: Any, saved: Any) -> None:
    batch, steps, _ = x.shape
    units = recurrent.shape[1]
    inputs, terms = np.empty((batch, 3 * units), np.float32), np.empty((batch, 3 * units), np.float32)
    for direction in range(2):
        state = np.zeros((batch, units), np.float32)
        for step in range(steps):
            t, values = steps - 1 - step if direction else step, saved[direction, step % saved.shape[1]]
            multiply_add(x[:, t], kernel[direction], bias[direction, :1], inputs)
            multiply_add(state, recurrent[direction], bias[direction, 1:], terms)
            for gate in range(2):
                for j in range(0, units, LANES):
                    for i in range(batch):
                        index = (i, gate * units + j)
                        total = load_vector(inputs, index) + load_vector(terms, index)
                        store_vector(values, (gate, i, j), compute_sigmoid(total))
            for j in range(0, units, LANES):
                for i in range(batch):
                    index = (i, 2 * units + j)
                    term, previous = load_vector(terms, index), load_vector(state, (i, j))
                    reset, update = load_vector(values, (_RESET, i, j)), load_vector(values, (_UPDATE, i, j))
                    candidate = compute_tanh(load_vector(inputs, index) + reset * term)
                    new_state = candidate + update * (previous - candidate)
                    store_vector(values, (_CANDIDATE, i, j), candidate)
                    store_vector(values, (_TERM, i, j), term)
                    store_vector(values, (_PREVIOUS, i, j), previous)
                    store_vector(state, (i, j), new_state)
                    store_vector(output, (i, t, direction * units + j), new_state)


@compile_native
def _run_backward(
    x: Any,
    kernel: Any,
    recurrent: Any,
    saved: Any,
    gradient: Any,
    grad_x: Any,
    grad_kernel: Any,
    grad_recurrent: Any,
    grad_bias: Any,
) -> None:
    batch, steps, _ = x.shape
    units = recurrent.shape[1]
    for output in (grad_x, grad_kernel, grad_recurrent, grad_bias):
        output.fill(0)
    grad_inputs, grad_terms = (
        np.empty((batch, 3 * units), np.float32),
        np.empty((batch, 3 * units), np.float32),
    )
    for direction in range(2):
        grad_state = np.zeros((batch, units), np.float32)
        transposed_kernel, transposed_recurrent = kernel[direction].T.copy(), recurrent[direction].T.copy()
        for step in range(steps - 1, -1, -1):
            t, values = steps - 1 - step if direction else step, saved[direction, step]
            for j in range(0, units, LANES):
                for i in range(batch):
                    reset, update = load_vector(values, (_RESET, i, j)), load_vector(values, (_UPDATE, i, j))
                    candidate = load_vector(values, (_CANDIDATE, i, j))
                    total = load_vector(gradient, (i, t, direction * units + j)) + load_vector(
                        grad_state, (i, j)
                    )
                    # Gradients of the pre-activations. The candidate's two terms differ by `reset`.
                    share = total * (1 - update)
                    z = share * update * (load_vector(values, (_PREVIOUS, i, j)) - candidate)
                    n = share * (1 - candidate * candidate)
                    r = n * reset * (1 - reset) * load_vector(values, (_TERM, i, j))
                    store_vector(grad_inputs, (i, j), z)
                    store_vector(grad_terms, (i, j), z)
                    store_vector(grad_inputs, (i, units + j), r)
                    store_vector(grad_terms, (i, units + j), r)
                    store_vector(grad_inputs, (i, 2 * units + j), n)
                    store_vector(grad_terms, (i, 2 * units + j), n * reset)
                    store_vector(grad_state, (i, j), total * update)
            multiply_add(grad_terms, transposed_recurrent, grad_state, grad_state)
            multiply_add(grad_inputs, transposed_kernel, grad_x[:, t], grad_x[:, t])
            multiply_add(x[:, t].T, grad_inputs, grad_kernel[direction], grad_kernel[direction])
            multiply_add(
                values[_PREVIOUS].T, grad_terms, grad_recurrent[direction], grad_recurrent[direction]
            )
            add_rows(grad_inputs, grad_bias[direction, 0])
            add_rows(grad_terms, grad_bias[direction, 1])
