"""Scaling by the statistics of the training set."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer

_ADAPTATION_EXAMPLES = 4096


@keras.saving.register_keras_serializable("bearing_zoo")
class Standardize(Float32Layer):
    """`(x - mean) / deviation` along the last axis, clipped to `limit` so that it fits 16 bits.

    Unlike Keras's `Normalization`, it reads its statistics from variables, so a traced graph sees
    those of the next run. They start at 0 and 1, and `adapt` sets and freezes them. Without `adapt`,
    training takes them from the first 4,096 examples that it sees, so plain `fit` needs no preparation.

    Args:
        limit: float, default 100.0. The maximum magnitude of the output.

    Examples:
        >>> layer = Standardize()
        >>> layer.adapt(np.array([[1.0], [5.0]]))
        >>> layer(np.array([[7.0]])).numpy().tolist()
        [[2.0]]
    """

    def __init__(self, limit: float = 100.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.limit = limit

    def build(self, input_shape: tuple) -> None:
        self.mean = self.add_weight(input_shape[-1:], "zeros", trainable=False, name="mean")
        self.deviation = self.add_weight(input_shape[-1:], "ones", trainable=False, name="deviation")
        self.example_count = self.add_weight((), "zeros", trainable=False, name="example_count")

    def load_own_variables(self, store: Any) -> None:
        """Load the weights. A file without `example_count` has final statistics."""
        if len(store.keys()) == 2:
            store = {"0": store["0"], "1": store["1"], "2": np.float32(_ADAPTATION_EXAMPLES)}
        super().load_own_variables(store)

    def adapt(self, data: np.ndarray) -> None:
        """Set the statistics from `data`, an array of inputs, and freeze them."""
        if not self.built:
            self.build(data.shape)
        rows = np.reshape(data, (-1, data.shape[-1])).astype(np.float64)
        deviation = rows.std(axis=0)
        self.mean.assign(rows.mean(axis=0))
        self.deviation.assign(np.where(deviation > 0, deviation, 1))
        self.example_count.assign(_ADAPTATION_EXAMPLES)
        self.trainable = False  # Keeps `_update_statistics` out of the training graph.

    def _update_statistics(self, x: Any) -> None:
        """Merge a batch into the mean and deviation of all examples so far (Chan et al., 1979)."""
        mean, deviation, count = map(ops.convert_to_tensor, (self.mean, self.deviation, self.example_count))
        axes = tuple(range(len(x.shape) - 1))
        batch_size = ops.cast(ops.shape(x)[0], "float32")
        weight = batch_size / (count + batch_size)
        batch_mean = ops.mean(x, axes)
        shift = batch_mean - mean
        previous = ops.where(ops.equal(deviation, 1), 0.0, deviation)  # 1 stands for no variance.
        # The square of a band energy can overflow float32.
        scale = ops.maximum(ops.max(ops.abs(x), axes) + ops.abs(mean) + previous, 1e-30)
        variance = weight * ops.mean(ops.square((x - batch_mean) / scale), axes)
        variance += (1 - weight) * (ops.square(previous / scale) + weight * ops.square(shift / scale))
        merged_deviation = ops.where(variance > 0, scale * ops.sqrt(variance), 1.0)
        is_adapting = count < _ADAPTATION_EXAMPLES
        self.mean.assign(ops.where(is_adapting, mean + weight * shift, mean))
        self.deviation.assign(ops.where(is_adapting, merged_deviation, deviation))
        self.example_count.assign(ops.minimum(count + batch_size, _ADAPTATION_EXAMPLES))

    def call(self, x: Any, training: bool = False) -> Any:
        if training and self.trainable:
            self._update_statistics(ops.stop_gradient(x))
        return ops.clip((x - self.mean) / self.deviation, -self.limit, self.limit)
