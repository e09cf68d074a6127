"""The height and the power of the lines in envelope spectra."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.signal.demodulation import WAVEFORM_VIEW, WEIGHTED_VIEW

LINE_BINS = 2.2  # The noise bandwidth of a line without slip.
_LINE_RADIUS = 0.0015  # Slip widens a line in proportion to its frequency.


@keras.saving.register_keras_serializable("bearing_zoo")
class SpectralLines(Float32Layer):
    """Measures every bin as the center of a line.

    Takes `power` and `floor` from `ModulationSpectra`, `(batch, bins, views)`. Returns:

    - `ratio`: the power over the floor;
    - `heights`: about 0 in noise, and `log(power / floor / 4)` for a prominent line;
    - `line_power`: the power above the floor, or 0 where there is no line;
    - `peaks`, `(batch, bins, 2)`: the greatest height in any envelope, and the height in the waveform's
      spectrum, each less what noise typically reaches.

    Examples:
        >>> _, heights, _, _ = SpectralLines()(np.full((1, 8, 52), 400.0), np.ones((1, 8, 52)))
        >>> round(float(heights[0, 4, 0]), 1)
        4.6
    """

    def call(self, power: Any, floor: Any) -> tuple:
        bins = np.arange(power.shape[1], dtype="int32")
        radii = np.rint(_LINE_RADIUS * bins).astype("int32")
        starts, stops = np.maximum(bins - radii - 1, 0), np.minimum(bins + radii, bins[-1])
        widths = np.maximum(stops - starts, 1).astype("float32")[:, None]
        line_counts = np.maximum(widths / LINE_BINS, 1)
        # The limit keeps weak bins from vanishing in a single-precision sum after a strong line.
        ratio = ops.minimum(power / floor, 1e5)
        sums = ops.cumsum(ratio, axis=1)
        excess = (ops.take(sums, stops, axis=1) - ops.take(sums, starts, axis=1)) / widths - 1
        heights = 0.5 * ops.log(1 + ops.square(ops.relu(1 + excess * np.sqrt(line_counts)) / 4))
        line_power = ops.relu(excess) * floor * line_counts * (1 - ops.exp(-heights))
        envelope_peaks = ops.max(heights[:, :, :WEIGHTED_VIEW], axis=2) - 0.6
        peaks = ops.relu(ops.stack([envelope_peaks, heights[:, :, WAVEFORM_VIEW] - 0.3], axis=2))
        return ratio, heights, line_power, peaks

    def compute_output_shape(self, power_shape: tuple, floor_shape: tuple) -> tuple:  # type: ignore[override]
        return power_shape, power_shape, power_shape, (*power_shape[:2], 2)
