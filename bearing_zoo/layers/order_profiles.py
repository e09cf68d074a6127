"""Fixed features on logarithmic order axes, which separate classes that pretraining did not have."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.dft import compute_dft
from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.order_lines import BINS, NOISE_HEIGHT, convert_to_bins

_GROUP_COUNT = 2048  # The signal's spectrum is summed in this many equal groups, and those in bands.


def _create_filters(step: float) -> np.ndarray:
    """Return triangular filters, `(bins, filters)`, from order 0.3 to 26 at the relative spacing `step`."""
    centers = np.unique(convert_to_bins(np.exp(np.arange(np.log(0.3), np.log(26), step))))
    distances = np.abs(BINS[:, None] - centers) / np.maximum(step * centers, 1)
    return np.maximum(1 - distances / 1.5, 0).astype("float32")


_FINE_FILTERS, _COARSE_FILTERS = _create_filters(0.012), _create_filters(0.15)
_SHAFT_BINS = convert_to_bins(np.arange(1, 9))
_BAND_EDGES = np.unique(np.rint(np.geomspace(1, _GROUP_COUNT, 56)))
_GROUPS = np.arange(_GROUP_COUNT)[:, None]
_BANDS = ((_BAND_EDGES[:-1] <= _GROUPS) & (_BAND_EDGES[1:] > _GROUPS)).astype("float32")
FEATURE_COUNT = len(_SHAFT_BINS) + sum(x.shape[1] for x in (_FINE_FILTERS, _COARSE_FILTERS, _BANDS))


@keras.saving.register_keras_serializable("bearing_zoo")
class OrderProfiles(Float32Layer):
    """Concatenates four profiles: envelope lines, shaft harmonics, envelope floor and signal spectrum.

    The lines have unit norm, so they give a fault's orders whatever its size. The other profiles differ more
    between bearings. They are scaled down, so that a head with an L2 penalty prefers the lines.

    Shapes: `OrderLines`, `(batch, 1280, 5)`, and the signal at unit RMS, `(batch, samples)`, to
    `(batch, FEATURE_COUNT)`. `samples` is a power of two from 4,096.

    Examples:
        >>> OrderProfiles()(np.ones((2, 1280, 5)), np.ones((2, 4096))).shape[1] == FEATURE_COUNT
        True
    """

    def call(self, lines: Any, signal: Any) -> Any:
        heights = ops.relu(lines[..., 0] - NOISE_HEIGHT) + lines[..., 1]
        energy = ops.matmul(heights * heights, ops.convert_to_tensor(_FINE_FILTERS)) + 1e-6
        fine = ops.sqrt(energy / ops.sum(energy, axis=1, keepdims=True))
        shaft = ops.take(lines[..., 3], _SHAFT_BINS, axis=1)
        floor = ops.matmul(
            lines[..., 4], ops.convert_to_tensor(_COARSE_FILTERS / _COARSE_FILTERS.sum(axis=0))
        )

        length = signal.shape[1]
        real, imaginary = compute_dft(signal / length, None, length, length // 2)
        power = ops.reshape(
            real * real + imaginary * imaginary, (-1, _GROUP_COUNT, length // 2 // _GROUP_COUNT)
        )
        spectrum = ops.log(ops.matmul(2 * ops.sum(power, axis=2), ops.convert_to_tensor(_BANDS)) + 1e-5)
        return ops.concatenate([fine, 0.1 * shaft, 0.1 * floor, 0.03 * spectrum], axis=1)

    def compute_output_shape(self, lines_shape: tuple, signal_shape: tuple) -> tuple:  # type: ignore[override]
        return (lines_shape[0], FEATURE_COUNT)
