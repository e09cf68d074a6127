"""Fitting the weights and the decision thresholds of the `narrowband` model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy.optimize import minimize
from scipy.special import expit, logit

from bearing_zoo.layers.fault_gates import GATE_FEATURES, FaultGates
from bearing_zoo.models.card import model_card, update_card
from bearing_zoo.models.narrowband import get_gates
from bearing_zoo.signal.fault_features import FEATURE_NAMES
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.tasks.diagnosis.narrowband.analysis import is_resonant
from bearing_zoo.tasks.diagnosis.narrowband.examples import ExampleSet, extract_examples
from bearing_zoo.tasks.diagnosis.narrowband.stages import Thresholds, trace_stages

_SILENT_FAULT_PROBABILITY = 0.1  # Many labeled faults leave no signature, which must not distort the fit.
_KERNEL_DECAY, _BIAS_DECAY, _FAULT_BIAS_DECAY = 0.1, 0.02, 0.5
_FINETUNING_DECAY, _FINETUNING_WEIGHT = 1.0, 40.0  # Toward the pretrained weights; of all new examples.
_ADDITIONAL_FALSE_RATE, _ADDITIONAL_SHARPNESS = 0.025, 5
_MIN_UNCERTAIN_WIDTH = 0.1  # Between the two thresholds.
_THRESHOLD_GRID = np.linspace(0.3, 0.7, 9)


def train_model(model: keras.Model, examples: ExampleSet) -> None:
    """Fit `model` in place, and store its thresholds in its card.

    The two probability thresholds are chosen on predictions for each real rig by weights that were fitted
    without that rig.
    """
    gates = get_gates(model)
    probabilities = np.zeros(examples.targets.shape)
    for rig in np.unique(examples.rigs[examples.origins == "recorded"]):
        is_held_out = examples.rigs == rig
        _fit_primary_gates(gates, examples.select_rows(~is_held_out))
        probabilities[is_held_out] = gates.compute_primary(examples.features[is_held_out])
    _fit_primary_gates(gates, examples)
    thresholds = _select_thresholds(examples, probabilities)
    _fit_additional_gate(gates, examples, thresholds.fault)
    update_card(model, training=model_card(model).training | {"thresholds": thresholds._asdict()})


def finetune_model(
    model: keras.Model, train: list[LabeledRecording], test: list[LabeledRecording], epochs: int, seed: int
) -> dict[str, Any]:
    """Adapt `model` in place in at most `epochs` L-BFGS steps. Return the card's thresholds and test scores.

    Simulated faults are planted in the recordings, and the distance from the initial weights is penalized,
    so that the model retains the faults that the recordings lack, even if all of them are healthy.
    """
    gates, stages, rng = get_gates(model), trace_stages(model), np.random.default_rng(seed)
    examples = ExampleSet.from_examples(
        [x for item in train for x in extract_examples(stages, item, "", rng)]
    )
    examples = replace(examples, weights=examples.weights * _FINETUNING_WEIGHT / examples.weights.sum())
    test_examples = ExampleSet.from_examples([x for item in test for x in extract_examples(stages, item, "")])

    def compute_accuracy() -> float:
        is_named = np.asarray(gates(test_examples.features)) >= stages.thresholds.fault
        return float((is_named == test_examples.targets).all(axis=1).mean())

    scores = {"examples": len(test_examples.targets), "accuracy_before": compute_accuracy()}
    _minimize_loss(
        gates, _create_primary_loss(gates, examples), _get_parameters(gates), _FINETUNING_DECAY, epochs
    )
    concentration = max(stages.thresholds.concentration, _measure_concentration(examples))
    thresholds = stages.thresholds._replace(concentration=concentration)
    return {"thresholds": thresholds._asdict(), "held_out": scores | {"accuracy": compute_accuracy()}}


def _fit_primary_gates(gates: FaultGates, examples: ExampleSet) -> None:
    gates.mean.assign(examples.features.mean(axis=(0, 1)))
    gates.scale.assign(examples.features.std(axis=(0, 1)) + 1e-3)
    for variable, value in zip(gates.trainable_weights, (0.5, -1.0, 0.0), strict=True):
        variable.assign(np.full(variable.shape, value, np.float32))
    _minimize_loss(gates, _create_primary_loss(gates, examples), 0.0, _get_decays(gates))


def _create_primary_loss(gates: FaultGates, examples: ExampleSet) -> Callable[[], Any]:
    weights = (examples.weights * (examples.targets.sum(axis=1) < 2))[:, None].astype(np.float32)

    def compute_loss() -> Any:
        primary = gates.compute_primary(examples.features)
        if_present = _SILENT_FAULT_PROBABILITY + (1 - 1.2 * _SILENT_FAULT_PROBABILITY) * primary
        return -ops.sum(weights * ops.log(ops.where(examples.targets, if_present, 1 - 0.99 * primary)))

    return compute_loss


def _fit_additional_gate(gates: FaultGates, examples: ExampleSet, threshold: float) -> None:
    """Fit on the other two faults wherever one is found. The bias then admits 2.5 % of the absent ones."""
    primary = np.asarray(gates.compute_primary(examples.features))
    is_top = primary == primary.max(axis=1, keepdims=True)
    is_other = (is_top & examples.targets & (primary > 0.5)).any(axis=1, keepdims=True) & ~is_top
    weights = (is_other * np.where(examples.targets, 1, examples.weights[:, None])).astype(np.float32)
    signs = np.where(examples.targets, -1, 1).astype(np.float32)

    def compute_loss() -> Any:
        return ops.sum(weights * ops.softplus(signs * gates.compute_logits(examples.features)[..., -1]))

    _minimize_loss(gates, compute_loss, _get_parameters(gates), _get_decays(gates))
    # The planted faults are often invisible, which flattens the fit: absent faults would get 0.2 or more.
    is_additional = np.arange(gates.kernel.shape[0])[::-1] < len(GATE_FEATURES["additional"])
    gates.kernel.assign(gates.kernel * np.where(is_additional, _ADDITIONAL_SHARPNESS, 1).astype(np.float32))
    is_absent = is_other & ~examples.targets & (examples.origins == "recorded")[:, None]
    logits = np.asarray(gates.compute_logits(examples.features))[..., -1][is_absent]
    shift = logit(threshold) - np.quantile(logits, 1 - _ADDITIONAL_FALSE_RATE)
    gates.bias.assign_add(np.eye(gates.bias.shape[0])[-1] * shift)


def _select_thresholds(examples: ExampleSet, probabilities: np.ndarray) -> Thresholds:
    """Maximize the weighted number of correct verdicts less wrong ones. Smooth counts make that stable."""
    concentration = _measure_concentration(examples)
    weights = examples.weights * np.isin(examples.origins, ("recorded", "cropped"))
    is_correct = examples.targets[np.arange(len(probabilities)), probabilities.argmax(axis=1)]
    is_above = expit((probabilities.max(axis=1) - _THRESHOLD_GRID[:, None]) / 0.1)
    is_faulty = examples.targets.any(axis=1)
    # A false alarm also costs a correct verdict. No fault is named unless it is more likely than not.
    gains = is_above @ (weights * np.select([is_correct, is_faulty], [1, -1], -2))
    fault = max(_THRESHOLD_GRID[gains.argmax()], 0.5)
    is_undecided = ~is_resonant(examples.features, probabilities, concentration)
    gains = (1 - is_above) @ (weights * is_undecided * np.where(is_faulty, -1, 1))
    return Thresholds(
        round(float(fault), 2),
        round(float(min(_THRESHOLD_GRID[gains.argmax()], fault - _MIN_UNCERTAIN_WIDTH)), 2),
        concentration,
    )


def _measure_concentration(examples: ExampleSet) -> float:
    is_healthy = (examples.origins == "recorded") & ~examples.targets.any(axis=1)
    return float(examples.features[is_healthy, 0, FEATURE_NAMES.index("concentration")].max(initial=0))


def _get_parameters(gates: FaultGates) -> np.ndarray:
    return np.concatenate([variable.numpy() for variable in gates.trainable_weights]).astype(float)


def _get_decays(gates: FaultGates) -> np.ndarray:
    return np.repeat(
        [_KERNEL_DECAY, _BIAS_DECAY, _FAULT_BIAS_DECAY], [x.shape[0] for x in gates.trainable_weights]
    )


def _minimize_loss(
    gates: FaultGates,
    compute_loss: Callable[[], Any],
    center: np.ndarray | float,
    decays: np.ndarray | float,
    iteration_count: int = 200,
) -> None:
    """Minimize the loss plus `decays / 2` times the squared distance from `center`, with L-BFGS-B."""
    variables = gates.trainable_weights
    sizes = [variable.shape[0] for variable in variables]

    @tf.function(autograph=False)
    def compute_gradient(parameters: Any) -> tuple[Any, Any]:
        for variable, values in zip(variables, tf.split(parameters, sizes), strict=True):
            variable.assign(values)
        with tf.GradientTape() as tape:
            loss = compute_loss()
        return loss, tf.concat(tape.gradient(loss, variables), 0)

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = compute_gradient(tf.constant(parameters, tf.float32))
        penalty_gradient = decays * (parameters - center)
        return float(loss) + penalty_gradient @ (parameters - center) / 2, gradient.numpy() + penalty_gradient

    # No weight is negative, and no gate is open for average features.
    bounds = [(0, None)] * sizes[0] + [(None, 0)] * sizes[1] + [(None, None)] * sizes[2]
    options = {"maxiter": iteration_count, "ftol": 1e-6}
    result = minimize(compute_objective, _get_parameters(gates), jac=True, bounds=bounds, options=options)
    compute_objective(result.x)  # Assigns the best parameters.
