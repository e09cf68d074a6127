"""Power spectra of envelopes, with their local noise floor."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.dft import compute_dft
from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.signal.demodulation import BINS_PER_CYCLE, create_taper

_GROUP_LENGTH, _GROUP_RADIUS = 32, 3  # The floor spans 7 groups of 32 bins.
_MIN_POWER = 1e-12


@keras.saving.register_keras_serializable("bearing_zoo")
class ModulationSpectra(Float32Layer):
    """The power spectrum of each channel, and its noise floor: a local geometric mean, which ignores lines.

    Bin `k` is `k / 2` cycles in the whole input. A cosine of amplitude `a` has the power `(a / 2) ** 2`. The
    frames are padded with zeros to the next power of two, `n`, which then counts as the input's length.

    Shapes: `(batch, frames, channels)` to two tensors of `(batch, n, channels)`.

    Examples:
        >>> cosine = np.cos(2 * np.pi * 20 * np.arange(256) / 256)[None, :, None]
        >>> power, floor = ModulationSpectra()(cosine)
        >>> int(np.argmax(power)), round(float(np.max(power)), 2)
        (40, 0.25)
    """

    def call(self, envelopes: Any) -> tuple[Any, Any]:
        _, frame_count, channel_count = envelopes.shape
        length = _get_padded_length(frame_count)
        window = create_taper(frame_count, 0.08 * frame_count)
        window /= window.sum()
        rows = ops.reshape(ops.transpose(envelopes, (0, 2, 1)), (-1, frame_count))
        rows = rows - ops.mean(rows, axis=1, keepdims=True)  # One pass would leave a rounding error.
        rows = (rows - ops.sum(rows * window, axis=1, keepdims=True)) * window
        if length > frame_count:
            rows = ops.pad(rows, ((0, 0), (0, length - frame_count)))
        real, imaginary = compute_dft(rows, None, BINS_PER_CYCLE * length, length)
        power = real * real + imaginary * imaginary + _MIN_POWER

        groups = np.arange(length // _GROUP_LENGTH)
        smoothing = (np.abs(groups[:, None] - groups) <= _GROUP_RADIUS).astype("float32")
        logs = ops.mean(ops.reshape(ops.log(power), (-1, len(groups), _GROUP_LENGTH)), axis=2)
        # The geometric mean of exponentially distributed noise is about exp(-0.5) times its mean.
        floor = ops.exp(ops.matmul(logs, ops.convert_to_tensor(smoothing / smoothing.sum(axis=0))) + 0.5)
        floor = ops.transpose(ops.reshape(floor, (-1, channel_count, len(groups))), (0, 2, 1))
        power = ops.transpose(ops.reshape(power, (-1, channel_count, length)), (0, 2, 1))
        return power, ops.take(floor, np.arange(length, dtype="int32") // _GROUP_LENGTH, axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        shape = (input_shape[0], _get_padded_length(input_shape[1]), input_shape[2])
        return shape, shape


def _get_padded_length(frame_count: int) -> int:
    return 2 ** (frame_count - 1).bit_length()
