"""The attention over GRU states of the GMNR paper."""

import math
from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer


@keras.saving.register_keras_serializable("bearing_zoo")
class SeqAttention(Float32Layer):
    """`sum(a_i h_i)` over a sequence, without weights (GMNR, Equation 14).

    The paper leaves the scores open. Here `a = softmax(h . mean(h) / sqrt(width))`.

    Shapes: `(batch, steps, width)` to `(batch, width)`.

    Examples:
        >>> tuple(SeqAttention()(keras.ops.ones((2, 256, 32))).shape)
        (2, 32)
    """

    def call(self, states: Any) -> Any:
        query = ops.mean(states, axis=1, keepdims=True) / math.sqrt(states.shape[2])
        weights = ops.softmax(ops.sum(states * query, axis=2), axis=1)
        return ops.sum(states * weights[:, :, None], axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], input_shape[2])
