"""The `envelope` model: fixed signal processing, then a small network on the resulting features."""

from dataclasses import replace
from typing import Any

import keras
from keras import layers, ops

from bearing_zoo.layers import EnvelopeSpectra, FaultEvidence, Metadata, SpeedRefinement
from bearing_zoo.layers.envelope_spectra import BANDS
from bearing_zoo.layers.fault_evidence import FEATURE_COUNT
from bearing_zoo.models.card import CARD_LAYER_NAME, ModelCard
from bearing_zoo.signal.fault_orders import FAULTS

SPECTRA_LAYER_NAME, SPEED_LAYER_NAME, EVIDENCE_LAYER_NAME = "spectra", "speed", "evidence"
JUDGE_LAYER_NAME, LOGITS_LAYER_NAME = "judge", "logits"


def build_envelope(card: ModelCard, width: int = 48) -> keras.Model:
    """From a signal of any length to three independent probabilities: inner, outer and ball.

    The inputs are a dictionary: `signal` (batch, samples), `sample_rate` (batch,) in Hz, `rpm` (batch,)
    as stated, and `orders` (batch, 4) as in `FaultOrders`. The card's classes are always the three faults.
    """
    shapes = {"signal": (None,), "sample_rate": (), "rpm": (), "orders": (4,)}
    inputs = {name: keras.Input(shape, dtype="float32", name=name) for name, shape in shapes.items()}
    signal, sample_rate, rpm, orders = inputs.values()
    ratio, floor, revolutions = EnvelopeSpectra(name=SPECTRA_LAYER_NAME)(signal, sample_rate, rpm)
    speed, _ = SpeedRefinement(name=SPEED_LAYER_NAME)(ratio, revolutions, rpm, orders)
    analysis = [ratio, floor, revolutions, speed]
    features, _, _ = FaultEvidence(name=EVIDENCE_LAYER_NAME)(analysis, sample_rate, rpm, orders)
    probabilities = layers.Activation("sigmoid", dtype="float32")(_build_judge(width)(features))
    metadata = Metadata(replace(card, class_names=list(FAULTS)).to_json(), name=CARD_LAYER_NAME)
    return keras.Model(inputs, metadata(probabilities), name=card.architecture)


def _build_judge(width: int) -> keras.Model:
    """Build the trainable part. Its weights are nonnegative, so the logits are monotonic in the features.

    An unconstrained network scores as well on simulated machines, and far worse on real ones. The bands
    share their weights, and each fault has an independent logit.
    """
    features = keras.Input((len(FAULTS), len(BANDS), FEATURE_COUNT))
    x = _create_nonnegative_dense("bfnd,fdw->bfnw", (len(FAULTS), len(BANDS), width), 0.2)(features)
    x = _apply_convex_concave_activation(x)
    x = layers.Concatenate()([ops.max(x, axis=2), ops.mean(x, axis=2)])
    x = _create_nonnegative_dense("bfd,dw->bfw", (len(FAULTS), width), 2 / width)(x)
    head = _create_nonnegative_dense("bfd,fd->bf", (len(FAULTS),), 8 / width, LOGITS_LAYER_NAME)
    return keras.Model(features, head(_apply_convex_concave_activation(x)), name=JUDGE_LAYER_NAME)


def _create_nonnegative_dense(
    equation: str, shape: tuple, stddev: float, name: str | None = None
) -> keras.Layer:
    return layers.EinsumDense(
        equation,
        shape,
        bias_axes="fw" if "w" in equation else "f",
        kernel_initializer=keras.initializers.RandomNormal(0, stddev),
        bias_initializer=keras.initializers.RandomNormal(0, 0.5),
        kernel_constraint=keras.constraints.NonNeg(),
        dtype="float32",
        name=name,
    )


def _apply_convex_concave_activation(x: Any) -> Any:
    """Apply ReLU to half the units and its mirror image to the rest: ReLUs alone would give a convex map."""
    convex, concave = ops.split(x, 2, axis=-1)
    return layers.Concatenate()([ops.relu(convex), ops.minimum(concave, 0.0)])
