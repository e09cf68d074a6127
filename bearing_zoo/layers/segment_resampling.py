"""From a signal of any length and rate to envelopes of a fixed size, inside the graph."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.narrowband_envelopes import FrameMoments, NarrowbandEnvelopes
from bearing_zoo.signal import demodulation as sizes


@keras.saving.register_keras_serializable("bearing_zoo")
class SegmentResampling(Float32Layer):
    """Demodulates the first segment of each signal, and resamples its frames to 8,192 points.

    This is the only layer with dynamic shapes. It does for a constant speed what `signal.demodulation` does
    in NumPy for any speed profile, so that the model and its SavedModel accept raw signals.

    Takes `signal` (batch, samples), `sample_rate` (batch,), `rpm` (batch,) and `orders` (batch, 4). Returns
    the points (batch, 8192, 35) and the number of revolutions that they span (batch,).

    Examples:
        >>> inputs = np.ones((1, 12_000)), np.array([12_000.0]), np.array([1800.0]), np.full((1, 4), 5.0)
        >>> points, revolutions = SegmentResampling()(*inputs)
        >>> tuple(points.shape), round(float(revolutions[0]))
        ((1, 8192, 35), 30)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.envelopes, self.moments = NarrowbandEnvelopes(), FrameMoments()

    def build(self, signal_shape: tuple) -> None:
        for layer in (self.envelopes, self.moments):
            layer.build((None, sizes.BLOCK_LENGTH))

    def call(self, signal: Any, sample_rate: Any, rpm: Any, orders: Any) -> tuple[Any, Any]:
        impacts_per_sample = orders[:, 0] * rpm / (60 * sample_rate)
        lengths = ops.cast(ops.shape(signal)[1], "float32")
        lengths = ops.floor(ops.minimum(lengths, sizes.MAX_SEGMENT_IMPACTS / impacts_per_sample))
        factors = ops.maximum(
            sizes.MIN_WORKING_RATE / sample_rate, sizes.SAMPLES_PER_IMPACT * impacts_per_sample
        )
        rows = ops.concatenate([lengths[:, None], factors[:, None], signal], axis=1)
        points = ops.reshape(ops.map(self._resample_row, rows), (-1, sizes.ANGLE_COUNT, sizes.BAND_COUNT + 3))
        return points, lengths * rpm / (60 * sample_rate)

    def compute_output_shape(self, signal_shape: tuple, **_: tuple) -> tuple:  # type: ignore[override]
        return (signal_shape[0], sizes.ANGLE_COUNT, sizes.BAND_COUNT + 3), (signal_shape[0],)

    def _resample_row(self, row: Any) -> Any:
        signal = _resample_standardized(row[2 : 2 + ops.cast(row[0], "int32")], row[1])
        length = ops.shape(signal)[0]
        padded = ops.pad(signal, [[sizes.BLOCK_MARGIN, -length % sizes.BLOCK_STEP + sizes.BLOCK_MARGIN]])
        blocks = ops.extract_sequences(padded, sizes.BLOCK_LENGTH, sizes.BLOCK_STEP)
        frames = ops.concatenate([self.envelopes(blocks), self.moments(blocks)], axis=2)[
            :, sizes.BLOCK_FRAMES
        ]
        frames = ops.reshape(frames, (-1, frames.shape[2]))[: length // sizes.HOP_LENGTH]

        frame_count = ops.cast(ops.shape(frames)[0], "float32")
        step = frame_count / sizes.ANGLE_COUNT
        centers = step * (np.arange(sizes.ANGLE_COUNT, dtype="float32") + 0.5)
        bounds = ops.clip(
            centers + ops.maximum(step, 1.0) * np.array([[-0.5], [0.5]], "float32"), 0.0, frame_count
        )
        rows = ops.minimum(ops.floor(bounds), frame_count - 1)
        excess = (1 + rows - bounds)[..., None] * ops.take(frames, ops.cast(rows, "int32"), axis=0)
        sums = ops.take(ops.cumsum(frames, axis=0, dtype="float64"), ops.cast(rows, "int32"), axis=0)
        totals = ops.cast(sums[1] - sums[0], "float32") - excess[1] + excess[0]
        return totals / (bounds[1] - bounds[0])[:, None]


def _resample_standardized(signal: Any, factor: Any) -> Any:
    length = ops.shape(signal)[0]
    position = ops.cast(ops.arange(length), "float32") + 0.5
    rise = ops.minimum(ops.minimum(position, ops.flip(position, 0)) / sizes.EDGE_LENGTH, 1.0)
    signal = signal - ops.mean(signal)
    signal = ops.divide_no_nan(signal, ops.max(ops.abs(signal))) * rise * rise * (3 - 2 * rise)
    bin_count = ops.cast(factor * ops.cast(length, "float32") / 2, "int32") + 1
    spectrum = tuple(ops.pad(part, [[0, bin_count]])[:bin_count] for part in ops.rfft(signal))
    return ops.irfft(spectrum) * factor
