"""Normalized envelopes of neighboring bands, pooled at several widths."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.signal.demodulation import BAND_COUNT, VIEW_BANDS

_MEMBERSHIP = np.array([[a <= band < b for a, b in VIEW_BANDS] for band in range(BAND_COUNT)], "float32")
_ABOVE_FIRST_BAND = (np.arange(BAND_COUNT) > 0).astype("float32")


@keras.saving.register_keras_serializable("bearing_zoo")
class PooledEnvelopes(Float32Layer):
    """The mean log envelope of each of `VIEW_BANDS`, then the envelope of all the power above the first band.

    Each band is relative to its own mean, so the unit does not matter, and empty bands have no weight. The
    logarithm keeps a few large impacts from masking the others. The last view is linear, and so measures
    how much of the vibration the impacts make up.

    Shapes: `(batch, frames, 32)` from `NarrowbandEnvelopes` to `(batch, frames, 51)`.

    Examples:
        >>> tuple(PooledEnvelopes()(keras.ops.ones((2, 8, 32))).shape)
        (2, 8, 51)
    """

    def call(self, power: Any) -> Any:
        power = ops.relu(power)  # Interpolation can round below zero.
        levels = ops.mean(power, axis=1, keepdims=True)
        divisors = levels + 1e-9 * ops.sum(levels, axis=2, keepdims=True) + 1e-30
        weights = _MEMBERSHIP * ops.transpose(levels / divisors, (0, 2, 1))
        weights = weights / ops.maximum(ops.sum(weights, axis=1, keepdims=True), 1.0)
        pooled = ops.matmul(ops.log(power / divisors + 0.3), weights)
        total = ops.sum(power * _ABOVE_FIRST_BAND, axis=2, keepdims=True)
        weighted = ops.sqrt(total / (ops.mean(total, axis=1, keepdims=True) + 1e-30) + 1e-12)
        return ops.concatenate([pooled, weighted], axis=2)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (*input_shape[:2], len(VIEW_BANDS) + 1)
