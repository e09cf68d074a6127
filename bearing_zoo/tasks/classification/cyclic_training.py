"""Training of `cyclic`. Its front end has no trained weights, so it is computed once for each window."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import keras
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from bearing_zoo.backend.forward import ForwardPass
from bearing_zoo.datasets.labels import get_fault_location
from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.errors import InputError
from bearing_zoo.models.blocks import HEAD_LAYER_NAME
from bearing_zoo.models.card import model_card
from bearing_zoo.models.cyclic import LOCATIONS, compute_sample_rate, get_location_weights
from bearing_zoo.models.registry import create_model
from bearing_zoo.signal.augmentation import Augmentation
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training import trainer
from bearing_zoo.training.config import FINETUNING_PLAN, TrainingConfig, TrainingPlan
from bearing_zoo.training.state import TrainingResult
from bearing_zoo.utils.console import track_progress

NOMINAL_RPM = 1500.0  # Sets the window's duration, 0.96 s, when no recording states a speed.
_FIXED_SPEED_RATIO = 1.05
_SLIP = Augmentation((0.98, 1.02), 0.5)  # An induction motor's speed varies this much with its load.
_MIN_CLASS_WINDOWS, _MAX_WINDOWS, _BATCH_SIZE = 16, 600, 32
_PRIOR_STRENGTH = 0.3  # The factor of the encoder's location logits in the head's prior mean.
_HEAD_PENALTY = 1 / 30  # With a total sample weight of 1 for each class.
Signals = list[tuple[np.ndarray, int]]


def select_rates(recordings: list[LabeledRecording]) -> dict[str, Any]:
    """Return the card's fields for the median speed of `recordings`, or for an unknown, fixed speed."""
    speeds = [item.rpm for item in recordings if item.rpm]
    if not speeds:
        return {"sample_rate": compute_sample_rate(NOMINAL_RPM), "reference_rpm": None, "training": {}}
    rpm, low, high = float(np.median(speeds)), min(speeds), max(speeds)
    if high > _FIXED_SPEED_RATIO * low and (unknown := [item for item in recordings if not item.rpm]):
        raise InputError(
            f"{unknown[0].recording.source}: has no speed, and the others run at {low:g} to {high:g} rpm. "
            "Give it an `rpm` in a manifest, or pass --rpm."
        )
    return {
        "sample_rate": compute_sample_rate(rpm),
        "reference_rpm": rpm,
        "training": {"rpm_range": [low, high]},
    }


def fit_model(
    model: keras.Model,
    train: Signals,
    validation: Signals,
    plan: TrainingPlan,
    seed: int,
    precision: str,
    is_finetuning: bool = False,
    callbacks: Sequence = (),
) -> TrainingResult:
    """Train `model` in place, in float32, on both `train` and `validation`: no setting is selected on data.

    The head is a logistic regression. Before it is fitted, the encoder is trained by gradient descent, except
    in fine-tuning with the default `plan` and no `callbacks`.
    """
    if precision not in ("auto", "float32"):
        raise InputError(f"cyclic trains in float32 only: omit precision={precision}.")
    started, card, signals = time.perf_counter(), model_card(model), train + validation
    class_count, length = len(card.class_names), card.input_shape[0]
    count = min(3 * sum(len(signal) for signal, _ in signals) // length, _MAX_WINDOWS)
    count = max(count, _MIN_CLASS_WINDOWS * class_count)
    sampler = RandomCropSampler(
        signals, count, Augmentation() if card.reference_rpm else _SLIP, window_length=length
    )
    windows = sampler.sample_epoch(np.random.default_rng([seed, 7]))
    lines = model.get_layer("lines").adapt(trace_front_end()(windows.x), windows.y)

    history: dict[str, list[float]] = {"loss": []}
    if not is_finetuning or plan != FINETUNING_PLAN or callbacks:
        rows = np.resize(np.arange(count), max(count, plan.epoch_windows[0]))
        classifier = keras.layers.Dense(
            class_count, "softmax", kernel_initializer="zeros", name=HEAD_LAYER_NAME
        )
        examples = LabeledWindows(lines[rows], windows.y[rows])
        history = fit_encoder(model, classifier, examples, plan.recipe, seed, callbacks).history
    head, inputs = (
        model.get_layer(HEAD_LAYER_NAME),
        [model.get_layer("lines").output, model.get_layer("unit_rms").output],
    )
    extractor, unit_rms = keras.Model(inputs, head.input), model.get_layer("unit_rms")
    batches = np.array_split(np.arange(count), -(-count // _BATCH_SIZE))
    features = [extractor([lines[rows], unit_rms(windows.x[rows]).numpy()]) for rows in batches]
    prior = _create_prior_kernel(model, card.class_names)
    head.set_weights(_fit_head(np.concatenate(features, dtype=np.float64), windows.y, prior))
    return TrainingResult(history, "float32", time.perf_counter() - started)


@cache
def trace_front_end() -> ForwardPass:
    """Return the function from windows to ungated order lines, which all `cyclic` models share."""
    model = create_model("cyclic")
    return ForwardPass(keras.Model(model.input, model.get_layer("lines").output))


def fit_encoder(
    model: keras.Model,
    classifier: keras.layers.Layer,
    examples: LabeledWindows,
    config: TrainingConfig,
    seed: int,
    callbacks: Sequence = (),
) -> TrainingResult:
    """Train the layers of `model` from the order lines to the embedding, with `classifier` on top of them."""
    encoder = keras.Model(model.get_layer("lines").output, classifier(model.get_layer("embedding").output))
    config = replace(config, restore_best=False, patience=None, head_epochs=0)
    with track_progress("Training the encoder of cyclic", config.epochs) as advance:
        return trainer.fit_model(encoder, examples, None, config, seed, "float32", advance, callbacks)


def _create_prior_kernel(model: keras.Model, class_names: Sequence[str]) -> np.ndarray:
    """Return a head's kernel that favors each class where the encoder finds the location in its name."""
    kernel = get_location_weights(model)[0]
    named = [(get_fault_location(name) or "").split("+") for name in class_names]
    weights = np.array([[(location in names) / len(names) for names in named] for location in LOCATIONS])
    return _PRIOR_STRENGTH * (kernel - kernel.mean(axis=1, keepdims=True)) @ weights


def _fit_head(features: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel and the bias of a class-balanced softmax regression, penalized toward `prior`."""
    mean = features.mean(axis=0)
    x, targets = features - mean, np.eye(prior.shape[1])[labels]
    weights = 1 / np.bincount(labels)[labels, None]

    def split_parameters(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return parameters[: prior.size].reshape(prior.shape), parameters[prior.size :]

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        offset, bias = split_parameters(parameters)
        log_probabilities = log_softmax(x @ (prior + offset) + bias, axis=1)
        errors = weights * (np.exp(log_probabilities) - targets)
        loss = _HEAD_PENALTY / 2 * np.sum(offset**2) - np.sum(weights * targets * log_probabilities)
        return loss, np.append(x.T @ errors + _HEAD_PENALTY * offset, errors.sum(axis=0))

    start = np.zeros(prior.size + prior.shape[1])
    offset, bias = split_parameters(minimize(compute_objective, start, jac=True, method="L-BFGS-B").x)
    return prior + offset, bias - mean @ (prior + offset)
