"""Removing isolated spikes from a window."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.signal_ops import compute_safe_sqrt


@keras.saving.register_keras_serializable("bearing_zoo")
class Despike(Float32Layer):
    """`x / (1 + (x / t)^8)`, where t is `threshold` times the window's mean magnitude.

    Samples well above t are attenuated to zero.

    Shapes: `(batch, samples, 1)` in and out.

    Args:
        threshold: float, default 5.5. For Gaussian noise, the default is 4.4 standard deviations.

    Examples:
        >>> spiked = keras.ops.array([1.0] * 99 + [50.0])[None, :, None]
        >>> Despike()(spiked).numpy().ravel()[-2:].round(2).tolist()
        [1.0, 0.0]
    """

    def __init__(self, threshold: float = 5.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.threshold = threshold

    def call(self, x: Any) -> Any:
        x = ops.squeeze(x, 2)  # ONNX Runtime broadcasts slowly over a last axis of one.
        mean_magnitude = compute_safe_sqrt(ops.square(ops.mean(ops.abs(x), axis=1, keepdims=True)))
        relative = x / (self.threshold * mean_magnitude)
        return ops.expand_dims(x / (1 + ops.square(ops.square(ops.square(relative)))), 2)
