"""Training of one model with TensorFlow, for both the runner and users' own data."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.precision import resolve_precision
from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.errors import InputError
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training.callbacks import CallbackDriver
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.training.state import TrainingResult, TrainingState
from bearing_zoo.training.tensorflow_engine import TensorFlowEngine, acquire_engine
from bearing_zoo.utils.hardware import report_cpu_fallback


def fit_model(
    model: keras.Model,
    train: LabeledWindows | RandomCropSampler,
    validation: LabeledWindows | None,
    config: TrainingConfig,
    seed: int = 0,
    precision: str = "auto",
    on_epoch: Callable[[], object] = lambda: None,
    callbacks: Sequence = (),
) -> TrainingResult:
    """Fit the model's scalers to the training windows, and train it in place."""
    if not model.trainable_variables:
        raise InputError("Every layer of the model is frozen. Set trainable=True on at least one.")
    if not tf.config.list_physical_devices("GPU"):
        report_cpu_fallback("tensorflow")
    policy = resolve_precision(precision, model)
    state = TrainingState(train, validation, config, seed)
    windows = state.adapt_model(model)
    with acquire_engine(model, policy, config.batch_size) as engine, ThreadPoolExecutor(1) as sampler:
        started = time.perf_counter()
        engine.reset_state(state.dropout_rng)
        driver = CallbackDriver(model, callbacks, state) if callbacks else None
        checkpoint = None
        while not state.finished:
            next_windows = sampler.submit(state.sample_epoch)
            step_metrics = _train_epoch(engine, state, windows, driver)
            windows = next_windows.result()
            if state.end_epoch(step_metrics, engine.forward(validation.x) if validation else None):
                checkpoint = engine.model_clone.get_weights()
            if driver:
                driver.end_epoch(engine.model_clone)
            on_epoch()
        model.set_weights(checkpoint or engine.model_clone.get_weights())
    if driver:
        driver.hooks.on_train_end(state.get_logs())  # It may restore other weights.
    model.history = keras.callbacks.History()
    model.history.history, model.history.epoch = dict(state.history), list(range(state.epoch))
    return TrainingResult(dict(state.history), policy, time.perf_counter() - started)


def _train_epoch(
    engine: TensorFlowEngine, state: TrainingState, windows: LabeledWindows, driver: CallbackDriver | None
) -> np.ndarray:
    """Return the loss and the accuracy of each step."""
    engine.adam.backbone_factor.assign(float(state.trains_backbone))
    if driver:
        driver.begin_epoch()
    labels, metrics = windows.y.astype(np.int32), []
    for step, (rows, rate) in enumerate(zip(state.batches, state.compute_learning_rates(), strict=True)):
        if driver:
            driver.hooks.on_train_batch_begin(step)
        metrics.append(engine.train_step(*map(tf.constant, (windows.x[rows], labels[rows], rate))))
        if driver:
            driver.hooks.on_train_batch_end(step, {"loss": metrics[-1][0], "accuracy": metrics[-1][1]})
            if driver.view.stop_training:
                break
    return np.array(metrics)
