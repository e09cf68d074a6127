"""Measures of a segment that need no fault order."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.signal.demodulation import BAND_COUNT


@keras.saving.register_keras_serializable("bearing_zoo")
class SegmentStatistics(Float32Layer):
    """The impulsiveness `1 - 3 / kurtosis`, and the greatest fraction of the power in three adjacent bands.

    The moments are pooled over quarters of the segment, so that a changing level does not pass for impacts.
    The lowest two bands, which hold the machine's own vibration, count only in the total power.

    Shapes: `(batch, frames, 35)`, the outputs of `NarrowbandEnvelopes` and `FrameMoments`, to `(batch, 2)`.

    Examples:
        >>> frames = keras.ops.array([[[1.0] * 34 + [6.0]] * 8])
        >>> (32 * SegmentStatistics()(frames)).numpy().round().tolist()
        [[16.0, 3.0]]
    """

    def call(self, frames: Any) -> Any:
        means = ops.mean(ops.reshape(frames, (-1, 4, frames.shape[1] // 4, frames.shape[2])), axis=2)
        squares, fourth_powers = ops.sum(means[..., -2] ** 2, axis=1), ops.sum(means[..., -1], axis=1)
        impulsiveness = ops.relu((fourth_powers - 3 * squares) / (fourth_powers + 1e-30))
        levels = ops.sum(means[..., :BAND_COUNT], axis=1)
        peak = ops.max(levels[:, 2:-2] + levels[:, 3:-1] + levels[:, 4:], axis=1)
        return ops.stack([impulsiveness, peak / (ops.sum(levels, axis=1) + 1e-30)], axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 2)
