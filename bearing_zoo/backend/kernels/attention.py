"""The attentions of `gmnr`. TensorFlow is slow to broadcast along time, in their outputs and gradients."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels.native import call_native, compile_native
from bearing_zoo.backend.kernels.simd import (
    LANES,
    fill_vector,
    is_vector_sequence,
    load_vector,
    select_if_greater,
    store_vector,
    sum_lanes,
)
from bearing_zoo.layers import SeqAttention
from bearing_zoo.layers.channel_gate import ChannelGate


def apply_channel_attention(call: LayerCall) -> Any:
    """Apply a leaky ReLU and the channel gates after it. The layer itself maps the means to the gates."""
    if not (type(call.layer).call is ChannelGate.call and is_vector_sequence(call.x)):
        return None
    if not (call.producer and call.producer.matches(keras.layers.LeakyReLU)):
        return None
    slope = tf.constant([call.producer.layer.negative_slope], "float32")

    @tf.custom_gradient
    def activate_and_pool(x: Any) -> Any:
        outputs = call_native(_activate_forward, [x, slope], x.shape, x.shape[::2])
        return outputs, lambda *gradients: call_native(_activate_backward, [x, slope, *gradients], x.shape)

    activations, means = activate_and_pool(tf.cast(call.producer.x, "float32"))
    return _scale_channels(activations, call.layer.compute_gates(means))


@tf.custom_gradient
def _scale_channels(x: Any, gates: Any) -> Any:
    (output,) = call_native(_scale_forward, [x, gates], x.shape)
    return output, lambda gradient: call_native(_scale_backward, [x, gates, gradient], x.shape, gates.shape)


@compile_native
def _activate_forward(x: Any, slope: Any, output: Any, means: Any) -> None:
    batch, steps, channels = x.shape
    for i in range(batch):
        for j in range(0, channels, LANES):
            total = fill_vector(0)
            for t in range(steps):
                value = load_vector(x, (i, t, j))
                value = select_if_greater(value, 0, value, slope[0] * value)
                store_vector(output, (i, t, j), value)
                total += value
            store_vector(means, (i, j), total / steps)


@compile_native
def _activate_backward(x: Any, slope: Any, gradient: Any, grad_means: Any, grad_x: Any) -> None:
    batch, steps, channels = x.shape
    for i in range(batch):
        for j in range(0, channels, LANES):
            share = load_vector(grad_means, (i, j)) / steps
            for t in range(steps):
                derivative = select_if_greater(load_vector(x, (i, t, j)), 0, 1, slope[0])
                store_vector(grad_x, (i, t, j), (load_vector(gradient, (i, t, j)) + share) * derivative)


@compile_native
def _scale_forward(x: Any, gates: Any, output: Any) -> None:
    batch, steps, channels = x.shape
    for i in range(batch):
        for j in range(0, channels, LANES):
            gate = load_vector(gates, (i, j))
            for t in range(steps):
                store_vector(output, (i, t, j), load_vector(x, (i, t, j)) * gate)


@compile_native
def _scale_backward(x: Any, gates: Any, gradient: Any, grad_x: Any, grad_gates: Any) -> None:
    batch, steps, channels = x.shape
    for i in range(batch):
        for j in range(0, channels, LANES):
            gate, total = load_vector(gates, (i, j)), fill_vector(0)
            for t in range(steps):
                value = load_vector(gradient, (i, t, j))
                total += value * load_vector(x, (i, t, j))
                store_vector(grad_x, (i, t, j), value * gate)
            store_vector(grad_gates, (i, j), total)


def apply_sequence_attention(call: LayerCall) -> Any:
    if not (type(call.layer) is SeqAttention and is_vector_sequence(call.x)):
        return None
    return _attend_over_time(tf.cast(call.x, "float32"))


@tf.custom_gradient
def _attend_over_time(states: Any) -> Any:
    batch, steps, width = states.shape
    output, query, weights = call_native(
        _attend_forward, [states], (batch, width), (batch, width), (batch, steps)
    )
    return output, lambda gradient: call_native(
        _attend_backward, [states, query, weights, gradient], states.shape
    )


@compile_native
def _multiply_rows(matrix: Any, vector: Any, output: Any) -> None:
    """Compute `output[:] = matrix @ vector`."""
    for t in range(len(matrix)):
        total = fill_vector(0)
        for j in range(0, len(vector), LANES):
            total += load_vector(matrix, (t, j)) * load_vector(vector, (j,))
        output[t] = sum_lanes(total)


@compile_native
def _combine_rows(weights: Any, matrix: Any, output: Any) -> None:
    """Compute `output[:] = weights @ matrix`."""
    for j in range(0, len(output), LANES):
        total = fill_vector(0)
        for t in range(len(matrix)):
            total += weights[t] * load_vector(matrix, (t, j))
        store_vector(output, (j,), total)


@compile_native
def _attend_forward(states: Any, output: Any, query: Any, weights: Any) -> None:
    batch, steps, width = states.shape
    uniform = np.full(steps, 1 / (steps * np.sqrt(width)), np.float32)
    for i in range(batch):
        _combine_rows(uniform, states[i], query[i])
        scores = weights[i]
        _multiply_rows(states[i], query[i], scores)
        maximum, total = scores.max(), 0.0
        for t in range(steps):
            scores[t] = np.exp(scores[t] - maximum)
            total += scores[t]
        for t in range(steps):
            scores[t] /= total
        _combine_rows(scores, states[i], output[i])


@compile_native
def _attend_backward(states: Any, query: Any, weights: Any, gradient: Any, grad_states: Any) -> None:
    batch, steps, width = states.shape
    grad_scores, grad_query = np.empty(steps, np.float32), np.empty(width, np.float32)
    for i in range(batch):
        _multiply_rows(states[i], gradient[i], grad_scores)
        expectation = 0.0
        for t in range(steps):
            expectation += weights[i, t] * grad_scores[t]
        for t in range(steps):
            grad_scores[t] = weights[i, t] * (grad_scores[t] - expectation)
        _combine_rows(grad_scores, states[i], grad_query)
        for j in range(0, width, LANES):
            grad_output, key = load_vector(gradient, (i, j)), load_vector(query, (i, j))
            share = load_vector(grad_query, (j,)) / (steps * np.sqrt(width))
            for t in range(steps):
                store_vector(
                    grad_states, (i, t, j), weights[i, t] * grad_output + grad_scores[t] * key + share
                )
