"""The convolutional block attention module, one of the attentions that the GMNR paper compares CABA with."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.squeeze_excite import SqueezeExcite


@keras.saving.register_keras_serializable("bearing_zoo")
class CBAM(SqueezeExcite):
    """A channel gate, then a gate over time, each from means and maxima (Woo et al., 2018).

    Shapes: `(batch, steps, channels)` in and out.

    Args:
        reduction: int, default 4. The ratio of the channel count to the width of the MLP.
        kernel_size: int, default 7. The length of the temporal kernel, in steps.

    Examples:
        >>> tuple(CBAM()(keras.ops.ones((2, 256, 16))).shape)
        (2, 256, 16)
    """

    def __init__(self, reduction: int = 4, kernel_size: int = 7, **kwargs: Any) -> None:
        super().__init__(reduction, **kwargs)
        self.kernel_size = kernel_size

    def build(self, input_shape: tuple) -> None:
        super().build(input_shape)
        self.kernel = self.add_weight((self.kernel_size, 2, 1), "glorot_uniform", name="kernel")

    def call(self, x: Any) -> Any:
        x = (
            x
            * ops.sigmoid(self._apply_mlp(ops.mean(x, axis=1)) + self._apply_mlp(ops.max(x, axis=1)))[:, None]
        )
        pooled = ops.stack([ops.mean(x, axis=2), ops.max(x, axis=2)], axis=2)
        return x * ops.sigmoid(ops.conv(pooled, self.kernel, padding="same"))
