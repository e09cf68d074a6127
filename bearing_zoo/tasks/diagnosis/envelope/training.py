"""Training the `judge` submodel of the `envelope` model, which holds all its weights."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.models.envelope import JUDGE_LAYER_NAME
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.tasks.diagnosis.envelope.examples import (
    extract_recorded_examples,
    generate_simulated_examples,
)

REHEARSAL_MACHINE_COUNT = 200
_STEPS_PER_EPOCH = 10
_BATCH_SIZE = 64


def finetune_model(
    model: keras.Model, train: list[LabeledRecording], test: list[LabeledRecording], epochs: int, seed: int
) -> dict[str, Any]:
    """Adapt `model` in place, and return the card's test scores.

    Half of each batch comes from simulated machines, so that the model retains the faults that the
    recordings lack.
    """
    judge = model.get_layer(JUDGE_LAYER_NAME)
    test_examples = extract_recorded_examples(model, test, augment=False)
    scores = {"examples": len(test_examples), "accuracy_before": compute_accuracy(judge, test_examples)}
    rehearsal = generate_simulated_examples(model, range(REHEARSAL_MACHINE_COUNT))
    datasets = [extract_recorded_examples(model, train, augment=True), rehearsal]
    fit_judge(judge, datasets, epochs * _STEPS_PER_EPOCH, 1e-3, seed)
    return {"held_out": scores | {"accuracy": compute_accuracy(judge, test_examples)}}


def fit_judge(
    judge: keras.Model, datasets: list[LabeledWindows], step_count: int, learning_rate: float, seed: int
) -> None:
    """Train with AdamW and cosine decay. Each batch has equally many examples from each of `datasets`."""
    schedule = keras.optimizers.schedules.CosineDecay(learning_rate, step_count, alpha=0.01)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.05)
    optimizer.build(judge.trainable_variables)

    @tf.function(autograph=False, jit_compile=True)
    def train_step(x: Any, y: Any) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(y, judge(x)))
        optimizer.apply(tape.gradient(loss, judge.trainable_variables))

    rng = np.random.default_rng(seed)
    for _ in range(step_count):
        samples = [(data, rng.integers(len(data), size=_BATCH_SIZE // len(datasets))) for data in datasets]
        x, y = zip(*((data.x[rows], data.y[rows]) for data, rows in samples), strict=True)
        train_step(tf.constant(np.concatenate(x)), tf.constant(np.concatenate(y)))


def compute_accuracy(judge: keras.Model, examples: LabeledWindows) -> float:
    """Return the fraction of examples whose three faults are all predicted correctly at threshold 0.5."""
    return float(((_compute_logits(judge, examples) > 0) == examples.y).all(axis=1).mean())


def _compute_logits(judge: keras.Model, examples: LabeledWindows) -> np.ndarray:
    return np.concatenate([judge(examples.x[i : i + 1024]) for i in range(0, len(examples), 1024)])
