"""The weights of the `narrowband` model: from each fault's features to its probability."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.signal.fault_features import FEATURE_NAMES

GATE_FEATURES = {
    "comb": ("fundamental", "harmonics", "exclusivity", "line_fraction", "slip", "deficit"),
    "damage": ("weighted_depth", "depth", "impulsiveness", "significance", "margin"),
    "smear": ("smear", "cage_depth", "race_absence"),
    "impacts": ("impulsiveness",),
    "additional": ("significance", "fundamental", "harmonics", "exclusivity", "deficit"),
}
_CONNECTIONS = np.array(
    [[name == feature for name in FEATURE_NAMES] for names in GATE_FEATURES.values() for feature in names],
    "float32",
)
_WEIGHT_GATES = np.repeat(np.eye(5, dtype="float32"), [len(names) for names in GATE_FEATURES.values()], 0)
_IS_BALL = np.array([0, 0, 1], "float32")


@keras.saving.register_keras_serializable("bearing_zoo")
class FaultGates(Float32Layer):
    """Five logistic units with nonnegative weights, which the three faults share.

    A fault is present if its comb exists (`comb`) and is deep enough for damage (`damage`), since healthy
    bearings have shallow combs too. A ball fault is also present if a smear or cage harmonics (`smear`)
    accompany impacts (`impacts`). Beside a likelier fault, a comb of its own suffices (`additional`).

    Shapes: `(batch, 3, 15)` from `CombFeatures` to probabilities `(batch, 3)`.

    Examples:
        >>> tuple(FaultGates()(keras.ops.zeros((2, 3, 15))).shape)
        (2, 3)
    """

    def build(self, input_shape: tuple) -> None:
        initializer, constraint = keras.initializers.Constant(0.5), keras.constraints.NonNeg()
        self.kernel = self.add_weight((len(_CONNECTIONS),), initializer, constraint=constraint, name="kernel")
        self.bias = self.add_weight((len(GATE_FEATURES),), keras.initializers.Constant(-1.0), name="bias")
        self.fault_bias = self.add_weight((3,), "zeros", name="fault_bias")  # Of the damage gate.
        self.mean = self.add_weight((len(FEATURE_NAMES),), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((len(FEATURE_NAMES),), "ones", trainable=False, name="scale")

    def compute_logits(self, features: Any) -> Any:
        """Return the logit of each of `GATE_FEATURES`: (batch, 3, 5)."""
        matrix = ops.matmul(
            ops.convert_to_tensor(_CONNECTIONS.T), ops.expand_dims(self.kernel, 1) * _WEIGHT_GATES
        )
        damage_bias = ops.expand_dims(self.fault_bias, 1) * np.eye(5, dtype="float32")[1]
        return ops.matmul(ops.subtract(features, self.mean) / self.scale, matrix) + self.bias + damage_bias

    def compute_primary(self, features: Any) -> Any:
        """Return each fault's probability without the `additional` gate."""
        comb, damage, smear, impacts, _ = ops.unstack(ops.sigmoid(self.compute_logits(features)), axis=2)
        return 1 - (1 - comb * damage) * (1 - smear * impacts * _IS_BALL)

    def call(self, features: Any) -> Any:
        primary, additional = (
            self.compute_primary(features),
            ops.sigmoid(self.compute_logits(features)[..., 4]),
        )
        return ops.maximum(primary, ops.max(primary, axis=1, keepdims=True) * additional)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape[:2]
