"""The lines around each candidate fault order, for a bearing of unknown geometry."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.order_lines import BINS, ORDER_STEP, convert_to_bins

CANDIDATE_ORDERS = np.exp(np.arange(np.log(2.4), np.log(12), ORDER_STEP))
_CAGE_ORDER = 0.4  # Within 0.05 of the FTF of most bearings.
# (Multiple of the candidate, offset in orders). Lines at fractions show that a candidate is a harmonic.
_COMB = [
    *((multiple, 0) for multiple in (1, 2, 3, 4, 5, 1 / 3, 1 / 2, 2 / 3, 3 / 2)),
    *((multiple, offset) for multiple in (1, 2, 3) for offset in (-1, 1)),
    *((multiple, offset) for multiple in (1, 2) for offset in (-2, 2, -_CAGE_ORDER, _CAGE_ORDER)),
]
_COMB_BINS = np.minimum(convert_to_bins([[m * x + k for m, k in _COMB] for x in CANDIDATE_ORDERS]), len(BINS))
_CONTEXT_BINS = convert_to_bins([1, 2, 3, _CAGE_ORDER, 2 * _CAGE_ORDER, 3 * _CAGE_ORDER])
_LOG_ORDERS = 2 * np.log(CANDIDATE_ORDERS / 5)
_POSITIONS = np.stack([_LOG_ORDERS, np.abs(_LOG_ORDERS)], axis=1).astype("float32")


@keras.saving.register_keras_serializable("bearing_zoo")
class CombSamples(Float32Layer):
    """Samples `OrderLines` at the harmonics and sidebands of 230 candidate orders, from 2.4 to 12.

    Shapes: `(batch, 1280, 5)` to the combs, `(batch, 230, 94)`, which end with the candidate's log order, and
    their context, `(batch, 35)`: the lines at the shaft and cage harmonics, and each channel's mean.

    Examples:
        >>> [tuple(x.shape) for x in CombSamples()(keras.ops.ones((2, 1280, 5)))]
        [(2, 230, 94), (2, 35)]
    """

    def call(self, lines: Any) -> tuple[Any, Any]:
        padded = ops.pad(lines[..., :4], ((0, 0), (0, 1), (0, 0)))  # Orders beyond the last bin read zero.
        combs = ops.take(padded, _COMB_BINS.ravel(), axis=1)
        combs = ops.reshape(combs, (-1, len(CANDIDATE_ORDERS), 4 * len(_COMB)))
        positions = 0 * combs[..., :2] + _POSITIONS
        context = [ops.take(lines, _CONTEXT_BINS, axis=1), ops.mean(lines[:, 20:700], axis=1, keepdims=True)]
        context = ops.reshape(ops.concatenate(context, axis=1), (-1, 5 * (len(_CONTEXT_BINS) + 1)))
        return ops.concatenate([combs, positions], axis=2), context

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        combs_shape = (input_shape[0], len(CANDIDATE_ORDERS), 4 * len(_COMB) + 2)
        return combs_shape, (input_shape[0], 5 * (len(_CONTEXT_BINS) + 1))
