"""The oversampled log power spectrum of the `spectral` model."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.signal_ops import compute_power_spectrum


@keras.saving.register_keras_serializable("bearing_zoo")
class LogSpectrum(Float32Layer):
    """`log(1 + |DFT|^2 / n)` at every half bin. For a window of unit RMS, 1 is the mean power of a bin.

    There is no taper: in noise, the energy that a taper discards matters more than leakage.

    Shapes: `(batch, 1024, 1)` to `(batch, 1024)`.

    Examples:
        >>> tone = keras.ops.sin(keras.ops.arange(1024.0) * 0.7854)[None, :, None]
        >>> int(keras.ops.argmax(LogSpectrum()(tone)[0]))
        256
    """

    def call(self, windows: Any) -> Any:
        return ops.log(1 + compute_power_spectrum(windows, oversampling=2) / windows.shape[1])

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape[:2]
