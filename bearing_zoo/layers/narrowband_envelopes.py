"""The power of a signal in narrow bands against time, without its tones."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.dft import compute_dft
from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.signal.demodulation import BAND_COUNT, BLOCK_MARGIN, FRAME_LENGTH, HOP_LENGTH, create_taper

_GROUPS_PER_BAND = 4  # The noise floor is estimated in this many groups of bins in each band.
_TONE_LIMIT = 6.0  # As a multiple of the geometric mean of a group's power.
_HANN_WINDOW = np.hanning(FRAME_LENGTH + 2)[1:-1]


@keras.saving.register_keras_serializable("bearing_zoo")
class NarrowbandEnvelopes(Float32Layer):
    """The squared envelopes of 32 equal bands, from Hann frames of 64 samples with a hop of 16.

    Tones are first cut down to the local noise floor, because two tones in one band beat as impacts do. The
    spectrum is whitened for the filter bank, so that a strong band does not leak into a weak one, and each
    band's level is restored afterwards. The first and last 256 samples are tapered.

    Shapes: `(batch, samples)` to `(batch, samples / 16 - 3, 32)`. `samples` is a power of two from 4,096.

    Examples:
        >>> tuple(NarrowbandEnvelopes()(keras.ops.ones((2, 4096))).shape)
        (2, 253, 32)
    """

    def call(self, signal: Any) -> Any:
        length = signal.shape[1]
        tapered = signal * create_taper(length, BLOCK_MARGIN / 2) / length
        shape = (-1, _GROUPS_PER_BAND * BAND_COUNT, length // (2 * _GROUPS_PER_BAND * BAND_COUNT))
        real, imaginary = (ops.reshape(x, shape) for x in compute_dft(tapered, None, length, length // 2))
        power = real * real + imaginary * imaginary
        # Content 80 dB below the mean is rounding error, which whitening must not amplify.
        power = power + 1e-8 * ops.mean(power, axis=(1, 2), keepdims=True) + 1e-30
        floor = ops.exp(ops.mean(ops.log(power), axis=2, keepdims=True))
        gain = ops.rsqrt(ops.maximum(power, _TONE_LIMIT * floor))
        real, imaginary = (ops.reshape(x * gain, (-1, length // 2)) for x in (real, -imaginary))
        whitened, _ = compute_dft(real, imaginary, length, length)

        phases = np.outer(np.arange(FRAME_LENGTH), np.arange(BAND_COUNT) + 0.5) / FRAME_LENGTH
        filters = _HANN_WINDOW[:, None] * np.exp(2j * np.pi * phases) / FRAME_LENGTH
        real, imaginary = ops.split(_filter(whitened, np.hstack([filters.real, filters.imag])), 2, axis=2)
        levels = ops.mean(ops.reshape(floor, (-1, 1, BAND_COUNT, _GROUPS_PER_BAND)), axis=3)
        return (real * real + imaginary * imaginary) * levels

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], _count_frames(input_shape[1]), BAND_COUNT)


@keras.saving.register_keras_serializable("bearing_zoo")
class FrameMoments(Float32Layer):
    """The Hann-weighted means of `x`, `x ** 2` and `x ** 4` in the frames of `NarrowbandEnvelopes`.

    Shapes: `(batch, samples)` to `(batch, samples / 16 - 3, 3)`.

    Examples:
        >>> FrameMoments()(2 * keras.ops.ones((1, 64))).numpy().round().tolist()
        [[[2.0, 4.0, 16.0]]]
    """

    def call(self, signal: Any) -> Any:
        square, weights = signal * signal, _HANN_WINDOW[:, None] / _HANN_WINDOW.sum()
        return ops.concatenate([_filter(x, weights) for x in (signal, square, square * square)], axis=2)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], _count_frames(input_shape[1]), 3)


def _count_frames(sample_count: int) -> int:
    return (sample_count - FRAME_LENGTH) // HOP_LENGTH + 1


def _filter(signal: Any, filters: np.ndarray) -> Any:
    """Multiply each frame of `signal` by `filters`: `(batch, samples)` to `(batch, frames, filters)`."""
    hops = ops.reshape(signal, (-1, signal.shape[1] // HOP_LENGTH, HOP_LENGTH))
    count = _count_frames(signal.shape[1])
    frames = ops.concatenate([hops[:, i : i + count] for i in range(FRAME_LENGTH // HOP_LENGTH)], axis=2)
    return ops.matmul(frames, ops.convert_to_tensor(filters.astype("float32")))
