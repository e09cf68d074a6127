"""The serving graph of a window classifier: raw windows in, probabilities and the familiarity score out."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.forward import ForwardPass
from bearing_zoo.backend.kernel_dispatch import Kernel, call_with_kernels
from bearing_zoo.backend.precision import clone_for_export
from bearing_zoo.backend.runtime import InferenceModel
from bearing_zoo.exporters.serving import ServingGraph, TensorFunction
from bearing_zoo.layers.familiarity_score import FAMILIARITY_THRESHOLD, FamiliarityScore
from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.models.card import ModelCard, model_card
from bearing_zoo.tasks.classification.feature_prototypes import get_described_features

_PROBE_SAMPLES, _MIN_PROBE_COUNT = 65_536, 8
_LARGE_ACTIVATION = 2**16  # Values for one window in one layer. A large batch of these is memory-bound.
_SLICE_SIZE = 16


def create_serving_graph(model: keras.Model) -> ServingGraph:
    """Describe a float32 copy of `model`, together with the familiarity score of its card."""
    card = model_card(model)
    served = _add_familiarity_output(clone_for_export(model), card)

    def substitute_kernels(kernels: Sequence[Kernel]) -> TensorFunction:
        return lambda windows: call_with_kernels(kernels, served, windows, False)

    specs = [tf.TensorSpec((None, *card.input_shape), name="windows")]
    # An exported graph may have a separate branch for a batch of one window.
    probes = [{"windows": batch} for batch in np.split(_generate_probe_windows(card), [1])]
    stages = {}
    if card.familiarity:
        scorer = _create_window_scorer(card)
        stages["window_scores"] = ServingGraph(scorer, lambda windows: scorer(windows), specs, {}, probes)
    shapes = [x.shape[1:] for layer in served.layers for x in keras.tree.flatten(layer.output)]
    is_large = any(all(shape) and math.prod(shape) >= _LARGE_ACTIVATION for shape in shapes)
    return ServingGraph(
        served,
        lambda windows: served(windows, training=False),
        specs,
        _create_metadata(card),
        probes,
        [x.name for x in served.layers if isinstance(x, Float32Layer) and not x.trainable_weights],
        stages=stages,
        substitute_kernels=substitute_kernels,
        max_batch_size=_SLICE_SIZE if is_large else None,
    )


def create_inference_model(model: keras.Model) -> InferenceModel:
    """Return the functions of the serving graph, which run in TensorFlow with the model's current weights."""
    return _trace_inference_model(model, model_card(model).to_json())


@lru_cache(maxsize=4)
def _trace_inference_model(model: keras.Model, card_json: str) -> InferenceModel:
    card = ModelCard.from_json(card_json)
    stages = {"window_scores": ForwardPass(_create_window_scorer(card))} if card.familiarity else {}
    return InferenceModel(_create_metadata(card), ForwardPass(_add_familiarity_output(model, card)), stages)


def _add_familiarity_output(model: keras.Model, card: ModelCard) -> keras.Model:
    windows, outputs = model.inputs[0], {"probabilities": model.outputs[0]}
    if card.familiarity:
        features = get_described_features(model, card.familiarity)
        outputs["familiarity"] = FamiliarityScore(card.familiarity)(windows, features)[:, 0]
    return keras.Model(windows, outputs)


def _create_window_scorer(card: ModelCard) -> keras.Model:
    """Build the stage from which `predict` infers why a recording is unfamiliar."""
    assert card.familiarity
    windows = keras.Input(card.input_shape)
    return keras.Model(windows, {"scores": FamiliarityScore(card.familiarity)(windows)[:, :3]})


def _create_metadata(card: ModelCard) -> dict[str, Any]:
    """Select what inference needs. The card's records of the training files stay out of an export."""
    fields = ("task", "architecture", "class_names", "unit", "num_channels", "channels", "reference_rpm")
    return {name: getattr(card, name) for name in fields} | {
        "sample_rate": card.sample_rate and float(card.sample_rate),
        "window": card.window_length,
        "rpm_range": card.training.get("rpm_range"),
        "familiarity_threshold": FAMILIARITY_THRESHOLD if card.familiarity else None,
    }


def _generate_probe_windows(card: ModelCard) -> np.ndarray:
    """Generate impulse responses of random resonances in noise, at the levels of the training windows."""
    length, channels = card.input_shape
    count = max(_PROBE_SAMPLES // length, _MIN_PROBE_COUNT) * channels
    rng, shape = np.random.default_rng(0), (count, length)
    impacts = rng.normal(size=shape) * (rng.random(shape) < 0.02)
    impacts[:, 0] += 0.01  # A short window may have no other impact.
    detuning = np.fft.rfftfreq(length) - rng.uniform(0, 0.4, (3, count, 1))
    responses = np.fft.irfft(np.fft.rfft(impacts) * np.sum(1 / (1 + 100j * detuning), axis=0), length)
    windows = responses / responses.std(axis=1, keepdims=True) + rng.normal(size=shape) * rng.random(
        (count, 1)
    )
    levels_db = rng.choice(np.ravel(card.familiarity["levels_db"] if card.familiarity else 0.0), (count, 1))
    return np.float32(windows * 10 ** (levels_db / 20)).reshape(-1, channels, length).swapaxes(1, 2).copy()
