"""Squeeze-and-excitation, one of the attentions that the GMNR paper compares CABA with."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.channel_gate import ChannelGate


@keras.saving.register_keras_serializable("bearing_zoo")
class SqueezeExcite(ChannelGate):
    """`x sigmoid(MLP(mean over time of x))` (Hu et al., 2018).

    Shapes: `(batch, steps, channels)` in and out.

    Args:
        reduction: int, default 4. The ratio of the channel count to the width of the MLP.

    Examples:
        >>> tuple(SqueezeExcite()(keras.ops.ones((2, 256, 16))).shape)
        (2, 256, 16)
    """

    def __init__(self, reduction: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reduction = reduction

    def build(self, input_shape: tuple) -> None:
        channels = input_shape[2]
        hidden_width = max(channels // self.reduction, 1)
        self.squeeze = self.add_weight((channels, hidden_width), "glorot_uniform", name="squeeze")
        self.excite = self.add_weight((hidden_width, channels), "glorot_uniform", name="excite")

    def _apply_mlp(self, pooled: Any) -> Any:
        return ops.matmul(ops.relu(ops.matmul(pooled, self.squeeze)), self.excite)

    def compute_gates(self, means: Any) -> Any:
        return ops.sigmoid(self._apply_mlp(means))
