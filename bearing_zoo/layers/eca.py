"""Efficient channel attention, one of the attentions that the GMNR paper compares CABA with."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.channel_gate import ChannelGate


@keras.saving.register_keras_serializable("bearing_zoo")
class ECA(ChannelGate):
    """`x sigmoid(W * z)`: a convolution along the channels of their means z (Wang et al., 2020).

    Shapes: `(batch, steps, channels)` in and out.

    Args:
        kernel_size: int, default 3. The length of the kernel, in channels.

    Examples:
        >>> tuple(ECA()(keras.ops.ones((2, 256, 16))).shape)
        (2, 256, 16)
    """

    def __init__(self, kernel_size: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel_size = kernel_size

    def build(self, input_shape: tuple) -> None:
        self.kernel = self.add_weight((self.kernel_size, 1, 1), "glorot_uniform", name="kernel")

    def compute_gates(self, means: Any) -> Any:
        return ops.sigmoid(ops.squeeze(ops.conv(means[:, :, None], self.kernel, padding="same"), axis=2))
