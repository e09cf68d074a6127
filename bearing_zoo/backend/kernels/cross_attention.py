"""Cross-attention whose first input has one step, without projecting each step of the second."""

import math
from typing import Any

import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.layers import BidirectionalCrossAttention


def apply_single_step_attention(call: LayerCall) -> Any:
    layer = call.layer
    if type(layer) is not BidirectionalCrossAttention or call.x[0].shape[1] != 1:
        return None
    first, second = (tf.cast(x, "float32") for x in call.x)
    first += _attend_to_steps(layer, layer.forward, first, second)
    return [first, second + _attend_to_steps(layer, layer.backward, second, first)]


def _attend_to_steps(
    layer: BidirectionalCrossAttention, projections: list, query_input: Any, steps: Any
) -> Any:
    """Return the attention of one query to `steps`, or of any queries to one step."""
    query, key, value, output = projections
    if steps.shape[1] == 1:  # The softmax is 1, whatever the query.
        unused = [tf.identity(weight.value) for weight in (*query.weights, *key.weights)]
        return _add_zero_gradients(output(value(steps)), *unused)
    # Project the query back to the width of the steps, and project their weighted mean to the values.
    # The bias of the keys adds one constant to all scores, which the softmax removes.
    heads = (-1, layer.num_heads, layer.head_dim)
    queries = tf.reshape(query(query_input), heads) / math.sqrt(layer.head_dim)
    queries = tf.einsum("bhd,whd->bhw", queries, tf.reshape(key.kernel.value, heads))
    means = tf.nn.softmax(tf.matmul(queries, steps, transpose_b=True)) @ steps
    context = tf.einsum("bhw,whd->bhd", means, tf.reshape(value.kernel.value, heads))
    context = tf.reshape(context, (steps.shape[0], 1, -1)) + value.bias.value
    return _add_zero_gradients(output(context), tf.identity(key.bias.value))


@tf.custom_gradient
def _add_zero_gradients(x: Any, *unused: Any) -> Any:
    """Return `x`, with the zero gradients that the stock layer has for `unused`. Keras warns about None."""
    return tf.identity(x), lambda gradient: (gradient, *map(tf.zeros_like, unused))
