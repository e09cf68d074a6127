"""The lines of a window's envelope spectra, on an axis of shaft orders."""

from functools import reduce
from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.signal.demodulation import BINS_PER_CYCLE, FULL_BAND_VIEW, WEIGHTED_VIEW

WINDOW_REVOLUTIONS = 24
BINS_PER_ORDER = BINS_PER_CYCLE * WINDOW_REVOLUTIONS
BINS = np.arange(1280)
NOISE_HEIGHT = 0.8  # What noise reaches in one of the views.
ORDER_STEP = 0.007  # The relative spacing at which later layers may sample the lines without missing one.

_SHAFT_DISTANCES = np.abs(BINS - BINS_PER_ORDER * np.rint(BINS / BINS_PER_ORDER))
_SHAFT_MASK = (_SHAFT_DISTANCES > 1 + 0.002 * BINS).astype("float32")
_POOLING_OFFSETS = np.outer(np.linspace(-1, 1, 5), np.maximum(ORDER_STEP / 2 * BINS, 0.6))
_POOLING_BINS = np.clip(np.rint(BINS + _POOLING_OFFSETS), 0, BINS[-1]).astype("int32")


@keras.saving.register_keras_serializable("bearing_zoo")
class OrderLines(Float32Layer):
    """Reduces the views of `ModulationSpectra` to five channels that do not depend on the resonant band.

    The window spans 24 revolutions, so bin `k` is the order `k / 48`. The channels are:

    0. the greatest height of a line above its floor, in any view;
    1. its height in the view of all bands;
    2. its modulation depth in the power-weighted view;
    3. channel 0 with the shaft harmonics, which are zero in channels 0 to 2;
    4. the log amplitude of the power-weighted view, including its floor.

    Each bin holds the maximum within 0.35 % of its order, times `gate`, which is 1 until `adapt` is called.

    Shapes: `power` and `floor`, `(batch, 2048, 51)`, to `(batch, 1280, 5)`.

    Examples:
        >>> lines = OrderLines()(np.full((1, 2048, 51), 400.0), np.ones((1, 2048, 51)))
        >>> round(float(lines[0, 260, 0]), 1), float(lines[0, 240, 0])
        (4.6, 0.0)
    """

    def build(self, power_shape: tuple) -> None:
        self.gate = self.add_weight((len(BINS), 5), "ones", trainable=False, name="gate")

    def adapt(self, lines: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Suppress the lines that every class has, such as a drive's interference. Return `lines`, gated.

        A class has a line if a fifth of its ungated `lines` do, because interference moves with the speed.
        """
        heights = [np.quantile(lines[labels == label, :, 3], 0.8, axis=0) for label in np.unique(labels)]
        gate = np.interp(np.min(heights, axis=0), (NOISE_HEIGHT, NOISE_HEIGHT + 0.5), (1, 0))
        with_shaft = np.where(_SHAFT_MASK[_POOLING_BINS].all(axis=0), gate, 1)
        gates = np.stack([gate, gate, gate, with_shaft, np.ones_like(gate)], axis=1).astype("float32")
        self.gate.assign(gates)
        return lines * gates

    def call(self, power: Any, floor: Any) -> Any:
        power, floor = power[:, : len(BINS)], floor[:, : len(BINS)]
        ratios = power / floor
        peak, full_band, weighted = (
            0.5 * ops.log(1 + ops.square(ratio / 4))
            for ratio in (
                ops.max(ratios[..., :WEIGHTED_VIEW], axis=2),
                ratios[..., FULL_BAND_VIEW],
                ratios[..., WEIGHTED_VIEW],
            )
        )
        power, floor = power[..., WEIGHTED_VIEW], floor[..., WEIGHTED_VIEW]
        depth = ops.log(1 + 50 * ops.sqrt(ops.relu(power - floor) * (1 - ops.exp(-weighted)) + 1e-6))
        masked = [x * _SHAFT_MASK for x in (peak, full_band, depth)]
        lines = ops.stack([*masked, peak, ops.log(1 + 100 * ops.sqrt(power))], axis=2)
        return self.gate * reduce(ops.maximum, (ops.take(lines, bins, axis=1) for bins in _POOLING_BINS))

    def compute_output_shape(self, power_shape: tuple, floor_shape: tuple) -> tuple:  # type: ignore[override]
        return (power_shape[0], len(BINS), 5)


def convert_to_bins(orders: Any) -> np.ndarray:
    return np.rint(BINS_PER_ORDER * np.asarray(orders)).astype("int32")
