"""The five frequency-domain features of the GCOS paper."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.signal_ops import compute_power_spectrum, compute_safe_sqrt

BANDS = {"low": (0, 10), "mid": (10, 100), "high": (100, 512)}  # In bins; the paper calls them Hz.


@keras.saving.register_keras_serializable("bearing_zoo")
class FrequencyFeatures(Float32Layer):
    """Mean amplitude, the peak bin, and the energy of each of `bands` (GCOS, Equations 4-7).

    Shapes: `(batch, 1024, 1)` to `(batch, 2 + len(bands))`.

    Args:
        bands: sequence of str, default all. Any of "low" (bins 0-9), "mid" (10-99) and "high" (100-511).

    Examples:
        >>> tone = keras.ops.sin(keras.ops.arange(1024.0) * 0.7854)[None, :, None]
        >>> int(FrequencyFeatures()(tone)[0, 1])
        128
    """

    def __init__(self, bands: Sequence[str] = tuple(BANDS), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not set(bands) <= set(BANDS):
            raise ValueError(f"`bands` must be among {list(BANDS)}. Received: {bands}")
        self.bands = tuple(bands)

    def call(self, windows: Any) -> Any:
        power = compute_power_spectrum(windows)
        # This is `ops.argmax`, whose bit operations neither ONNX nor LiteRT can run.
        bins = ops.arange(power.shape[1], dtype="float32")
        peak_bin = ops.min(ops.where(power < ops.max(power, axis=1, keepdims=True), bins[-1], bins), axis=1)
        features = [ops.mean(compute_safe_sqrt(power), axis=1), peak_bin]
        features += [ops.sum(power[:, slice(*BANDS[band])], axis=1) for band in self.bands]
        return ops.stack(features, axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 2 + len(self.bands))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bands": list(self.bands)}
