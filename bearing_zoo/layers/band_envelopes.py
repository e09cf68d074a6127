"""The power envelope of each frequency band within a window."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer


@keras.saving.register_keras_serializable("bearing_zoo")
class BandEnvelopes(Float32Layer):
    """`log(1 + power)` in `bands` equal bands, from Hann frames of `2 * bands` samples that overlap by half.

    Shapes: `(batch, samples, 1)` to `(batch, samples / bands - 1, bands)`.

    Args:
        bands: int, default 16. The number of bands. It must divide the window length.

    Examples:
        >>> tuple(BandEnvelopes()(keras.ops.ones((2, 1024, 1))).shape)
        (2, 63, 16)
    """

    def __init__(self, bands: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bands = bands

    def call(self, windows: Any) -> Any:
        times = np.arange(2 * self.bands)
        taper = np.hanning(len(times) + 2)[1:-1, None]
        filters = taper * np.exp(1j * np.pi * np.outer(times, np.arange(self.bands) + 0.5) / self.bands)
        matrix = (np.hstack([filters.real, filters.imag]) / np.linalg.norm(taper)).astype("float32")
        hops = ops.reshape(windows, (-1, windows.shape[1] // self.bands, self.bands))
        frames = ops.concatenate([hops[:, :-1], hops[:, 1:]], axis=2)
        real, imaginary = ops.split(ops.matmul(frames, ops.convert_to_tensor(matrix)), 2, axis=2)
        return ops.log(1 + real * real + imaginary * imaginary)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], input_shape[1] // self.bands - 1, self.bands)
