"""The shaft speed that explains most lines, near a stated one."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers import comb_ops
from bearing_zoo.layers.float32_layer import Float32Layer

_LOG_FACTORS = np.linspace(-0.06, 0.06, 121, dtype="float32")
_FACTORS = np.exp(_LOG_FACTORS)
_PENALTIES = 0.05 * np.minimum(np.abs(_LOG_FACTORS) / 0.005, 1) + 5 * np.abs(_LOG_FACTORS)
_SHAFT_ORDERS = np.arange(1, 11, dtype="float32")
# Each column omits the multiples of 2, 3, 4, 5 or 7. The shaft's score is the least of them, so that a fault
# or an interference near a whole order cannot pass for the shaft.
_SHAFT_WEIGHTS = (_SHAFT_ORDERS[:, None] % np.array([2, 3, 4, 5, 7]) > 0) / np.sqrt(_SHAFT_ORDERS)[:, None]
_SHAFT_WEIGHTS /= _SHAFT_WEIGHTS.sum(axis=0)


@keras.saving.register_keras_serializable("bearing_zoo")
class SpeedSearch(Float32Layer):
    """Scores 121 speeds within 6 % of the stated one by the shaft harmonics and the best fault, jointly.

    Takes `peaks` from `SpectralLines`, `revolutions` (batch,) at the stated speed, `orders` (batch, 4) and
    `confidence` (batch,). With a confidence of 1, a speed 6 % from the stated one needs one and a half times
    its score; with 0, no speed is preferred. Returns the chosen speed as a factor of the stated one, its
    score and the shaft harmonics' part of that score, each (batch,).

    Examples:
        >>> peaks = np.zeros((1, 4096, 2))
        >>> peaks[0, 204::204] = 3  # The harmonics of 102 revolutions.
        >>> orders = np.array([[5.4, 3.6, 4.7, 0.4]])
        >>> round(float(SpeedSearch()(peaks, np.array([100.0]), orders, np.ones(1))[0][0]), 2)
        1.02
    """

    def call(self, peaks: Any, revolutions: Any, orders: Any, confidence: Any) -> tuple[Any, Any, Any]:
        shaft_orders = ops.ones_like(revolutions)[:, None, None] * np.outer(_FACTORS, _SHAFT_ORDERS)
        shaft_peaks = ops.transpose(comb_ops.read_orders(peaks, shaft_orders, revolutions), (0, 1, 3, 2))
        combs = ops.min(ops.matmul(shaft_peaks, ops.convert_to_tensor(_SHAFT_WEIGHTS)), axis=3)
        shaft_scores = 8 * combs[:, :, 0] + 6 * combs[:, :, 1]

        line_orders = comb_ops.compute_line_orders(orders)[:, :, ::2]
        mask = comb_ops.compute_shaft_mask(line_orders, revolutions)
        scaled_orders = line_orders[:, None] * _FACTORS[:, None, None, None, None]
        heights = comb_ops.read_orders(peaks[:, :, 0], scaled_orders, revolutions) * mask[:, None]
        fault_scores = ops.max(comb_ops.score_combs(heights) * comb_ops.SLIP_WEIGHTS[:, ::2], axis=(2, 3))

        # Impacts can come twice a revolution, or from vanes at the whole order next to a fault's. Without
        # this reading, a slightly wrong speed would score higher than the right one, by fitting a fault.
        sources = ops.concatenate([orders[:, :3], 2 * ops.ones_like(orders[:, :1])], axis=1)
        whole_orders = ops.round(sources)
        is_near = ops.cast(ops.abs(whole_orders / sources - 1) < 0.04, "float32")
        vane_orders = whole_orders[:, None, :, None] * np.outer(_FACTORS, comb_ops.HARMONICS)[:, None]
        vane_heights = (
            comb_ops.read_orders(peaks[:, :, 0], vane_orders, revolutions) * comb_ops.HARMONICS**-0.5
        )
        vane_scores = ops.max(ops.sum(vane_heights, axis=3) * is_near[:, None], axis=2)

        scores = shaft_scores + ops.maximum(fault_scores, (0.85 + 0.1 * confidence[:, None]) * vane_scores)
        choice = comb_ops.encode_argmax((scores + 3) * (1 - confidence[:, None] * _PENALTIES))
        factor, score, shaft_score = (ops.sum(choice * x, axis=1) for x in (_FACTORS, scores, shaft_scores))
        return factor, score, shaft_score

    def compute_output_shape(self, peaks_shape: tuple, **_: tuple) -> tuple:  # type: ignore[override]
        return ((peaks_shape[0],),) * 3
