"""The feature fusion of the GCOS paper."""

import math
from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer


@keras.saving.register_keras_serializable("bearing_zoo")
class BidirectionalCrossAttention(Float32Layer):
    """Two multi-head attentions in series (GCOS, Equations 14-18).

    Called on `[m, c]`, it returns `[m2, c2]`: `m2 = m + MultiHead(m, c)`, `c2 = c + MultiHead(c, m2)`.
    The residual connections are not in the paper. With one step on each side the softmax is 1, so
    without them the output would not depend on `m`.

    Shapes: two tensors `(batch, steps, width)` in and out. Their steps and widths may differ.

    Args:
        num_heads: int, default 4. The number of attention heads.
        head_dim: int, default 64. The width of each head.

    Examples:
        >>> m, c = BidirectionalCrossAttention()([keras.ops.ones((2, 1, 128)), keras.ops.ones((2, 5, 128))])
        >>> tuple(m.shape), tuple(c.shape)
        ((2, 1, 128), (2, 5, 128))
    """

    def __init__(self, num_heads: int = 4, head_dim: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_heads = num_heads
        self.head_dim = head_dim

    def build(self, input_shape: list[tuple]) -> None:
        if len(input_shape) != 2 or any(len(shape) != 3 for shape in input_shape):
            raise ValueError(f"Expected two tensors of shape (batch, steps, width). Received: {input_shape}")
        first, second = (shape[2] for shape in input_shape)
        self.forward = self._build_projections("forward", first, second)
        self.backward = self._build_projections("backward", second, first)

    def _build_projections(self, direction: str, query_width: int, key_width: int) -> list[Any]:
        inner_width = self.num_heads * self.head_dim
        input_widths = {"query": query_width, "key": key_width, "value": key_width, "out": inner_width}
        projections = []
        for role, width in input_widths.items():
            units = query_width if role == "out" else inner_width
            projections.append(keras.layers.Dense(units, dtype="float32", name=f"{direction}_{role}"))
            projections[-1].build((None, width))
        return projections

    def _compute_attention(self, projections: list[Any], query_input: Any, key_value_input: Any) -> Any:
        """Return `MultiHead(query_input, key_value_input)` with one direction's projections."""
        query, key, value, output = projections

        def split_heads(x: Any) -> Any:
            x = ops.reshape(x, (-1, ops.shape(x)[1], self.num_heads, self.head_dim))
            return ops.transpose(x, (0, 2, 1, 3))

        queries, keys = split_heads(query(query_input)), split_heads(key(key_value_input))
        scores = ops.matmul(queries, ops.swapaxes(keys, 2, 3)) / math.sqrt(self.head_dim)
        weights = ops.exp(scores - ops.stop_gradient(ops.max(scores, axis=3, keepdims=True)))
        weights = weights / ops.sum(weights, axis=3, keepdims=True)  # `ops.softmax` warns about one step.
        context = ops.transpose(ops.matmul(weights, split_heads(value(key_value_input))), (0, 2, 1, 3))
        return output(ops.reshape(context, (-1, ops.shape(query_input)[1], self.num_heads * self.head_dim)))

    def call(self, inputs: list[Any]) -> list[Any]:
        first, second = inputs
        first = first + self._compute_attention(self.forward, first, second)
        return [first, second + self._compute_attention(self.backward, second, first)]

    def compute_output_shape(self, input_shape: list[tuple]) -> list[tuple]:
        return list(input_shape)
