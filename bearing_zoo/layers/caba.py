"""The channel attention of the GMNR paper."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.channel_gate import ChannelGate


@keras.saving.register_keras_serializable("bearing_zoo")
class CABA(ChannelGate):
    """Convolutional average-pool block attention (GMNR, Equations 4-9).

    With z the mean of each channel over time, and `*` a convolution along the channels, it returns
    `x sigmoid(W1 * z + b1) relu(W2 * z + b2)`. The ReLU gate is initialized to 1 (W2 = 0, b2 = 1),
    because a channel whose gate is 0 passes no gradient.

    Shapes: `(batch, steps, channels)` in and out.

    Args:
        kernel_size: int, default 3. The length of both kernels, in channels.

    Examples:
        >>> tuple(CABA()(keras.ops.ones((2, 256, 16))).shape)
        (2, 256, 16)
    """

    def __init__(self, kernel_size: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel_size = kernel_size

    def build(self, input_shape: tuple) -> None:
        shape = (self.kernel_size, 1, 1)
        self.channel_kernel = self.add_weight(shape, "glorot_uniform", name="channel_kernel")
        self.channel_bias = self.add_weight((1,), "zeros", name="channel_bias")
        self.spatial_kernel = self.add_weight(shape, "zeros", name="spatial_kernel")
        self.spatial_bias = self.add_weight((1,), "ones", name="spatial_bias")

    def compute_gates(self, means: Any) -> Any:
        kernel = ops.concatenate([self.channel_kernel, self.spatial_kernel], axis=2)
        channel, spatial = ops.unstack(ops.conv(means[:, :, None], kernel, padding="same"), axis=2)
        return ops.sigmoid(channel + self.channel_bias) * ops.relu(spatial + self.spatial_bias)
