"""The three time-domain features of the GCOS paper."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.signal_ops import compute_safe_sqrt


@keras.saving.register_keras_serializable("bearing_zoo")
class TimeFeatures(Float32Layer):
    """Mean, standard deviation and RMS (GCOS, Equations 1-3): `(batch, samples, 1)` to `(batch, 3)`.

    Examples:
        >>> TimeFeatures()(keras.ops.array([[[-1.0], [7.0]]])).numpy().tolist()
        [[3.0, 4.0, 5.0]]
    """

    def call(self, windows: Any) -> Any:
        mean = ops.mean(windows, axis=1)
        variance = ops.mean(ops.square(windows - mean[:, None]), axis=1)
        mean_square = variance + ops.square(mean)
        return ops.concatenate([mean, compute_safe_sqrt(variance), compute_safe_sqrt(mean_square)], axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 3)
