"""Removing a sensor's gain and offset from each window."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.signal_ops import normalize_rms


@keras.saving.register_keras_serializable("bearing_zoo")
class UnitRMS(Float32Layer):
    """Gives each window a mean of zero and an RMS of one. Shapes: `(batch, samples, 1)` in and out.

    Examples:
        >>> UnitRMS()(keras.ops.array([[[1.0], [5.0]]])).numpy().ravel().round(3).tolist()
        [-1.0, 1.0]
    """

    def call(self, windows: Any) -> Any:
        return normalize_rms(windows - ops.mean(windows, axis=1, keepdims=True))
