"""The base class of the attentions that scale each channel by a function of all channels' means."""

from typing import Any

from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer


class ChannelGate(Float32Layer):
    def compute_gates(self, means: Any) -> Any:
        """Map the mean of each channel over time to its factor. Both have the shape `(batch, channels)`."""
        raise NotImplementedError

    def call(self, x: Any) -> Any:
        return x * self.compute_gates(ops.mean(x, axis=1))[:, None]
