"""Matching a spectrum against learned line patterns at an unknown shaft speed."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer


@keras.saving.register_keras_serializable("bearing_zoo")
class SpeedTemplates(Float32Layer):
    """Scores each of `templates` at each of `speeds` speeds, centered on the training speed.

    A change of speed scales all frequencies equally, so one template serves every speed. With s[k] a
    template's score on the spectrum rescaled for speed k, the layer returns `logsumexp(s[k] + prior[k])`,
    the evidence at an unknown speed, and then s at the training speed.

    Shapes: `(batch, half bins)` to `(batch, 2 * templates)`.

    Args:
        templates: int, default 24. The number of templates.
        speeds: int, default 41. The number of candidate speeds.
        step: float, default 0.002. The relative spacing of the candidate speeds.

    Examples:
        >>> tuple(SpeedTemplates(24)(keras.ops.ones((2, 1024))).shape)
        (2, 48)
    """

    def __init__(self, templates: int = 24, speeds: int = 41, step: float = 0.002, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.templates = templates
        self.speeds = speeds
        self.step = step

    def build(self, input_shape: tuple) -> None:
        factors = 1 + self.step * (np.arange(self.speeds) - self.speeds // 2)
        bins = np.arange(2, (input_shape[1] - 1) / factors[-1], 2)
        self.bin_indices = np.rint(np.outer(factors, bins)).astype("int32")
        initializer = keras.initializers.RandomNormal(stddev=0.02)
        self.kernel = self.add_weight((len(bins), self.templates), initializer, name="kernel")
        self.prior = self.add_weight((self.speeds, 1), "zeros", name="prior")

    def call(self, spectrum: Any) -> Any:
        centered = ops.transpose(spectrum - ops.mean(spectrum, axis=1, keepdims=True))
        rescaled = ops.take(centered, self.bin_indices.T.ravel(), axis=0)  # Gathering whole rows is fast.
        scores = ops.matmul(ops.transpose(self.kernel), ops.reshape(rescaled, (self.kernel.shape[0], -1)))
        scores = ops.reshape(scores, (self.templates, self.speeds, -1))
        evidence = [ops.logsumexp(scores + self.prior, axis=1), scores[:, self.speeds // 2]]
        return ops.transpose(ops.concatenate(evidence, axis=0))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 2 * self.templates)
