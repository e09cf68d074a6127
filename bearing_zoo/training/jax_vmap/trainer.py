"""Training of a stack of runs, one epoch at a time."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import keras
import numpy as np
from jax import numpy as jnp

from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training.jax_vmap.engine import JaxEngine, State
from bearing_zoo.training.state import TrainingResult, TrainingState, create_batch_indices

_INFERENCE_BATCH_SIZE = 256
_SAMPLING_THREADS = 4


def fit_stack(
    models: Sequence[keras.Model], runs: Sequence[TrainingState], policy: str
) -> list[tuple[TrainingResult, Callable[[np.ndarray], np.ndarray]]]:
    """Train from each model's weights. Return each run's result and its map from windows to probabilities.

    The models must have one architecture, and the runs equal batch sizes and window counts. A run that has
    stopped early is still computed, but not recorded. The stack's time is divided equally among its runs.
    """
    engine = JaxEngine(models[0], policy)
    to_device = partial(jax.device_put, device=jax.devices()[0])

    def upload_windows(windows: LabeledWindows) -> tuple[Any, Any]:
        return to_device((windows.x, windows.y.astype(np.int32)))

    def upload_schedule() -> tuple[Any, Any]:
        learning_rates = np.stack([run.compute_learning_rates() for run in runs])
        return to_device((learning_rates, np.array([run.trains_backbone for run in runs])))

    data, states = [], []
    for model, run in zip(models, runs, strict=True):
        data.append(upload_windows(run.adapt_model(model)))
        states.append(engine.create_state(model, run.dropout_rng))
    state = checkpoint = to_device([np.stack(values) for values in zip(*states, strict=True)])
    val_windows = [run.validation.x for run in runs if run.validation]
    val_x = to_device(np.stack(val_windows)) if val_windows else None

    @jax.jit
    def train_stack(state: State, data: list, *arguments: Any) -> tuple:
        x, y = map(jnp.stack, zip(*data, strict=True))
        return jax.vmap(partial(_train_epoch, engine, runs[0].batches))(state, x, y, *arguments)

    compiled_epoch = train_stack.lower(state, data, *upload_schedule(), val_x).compile()
    start_time = time.perf_counter()
    with ThreadPoolExecutor(_SAMPLING_THREADS) as pool:
        while not all(run.finished for run in runs):
            next_data = pool.map(lambda run: upload_windows(run.sample_epoch()), runs)
            state, *outputs = compiled_epoch(state, data, *upload_schedule(), val_x)
            data = list(next_data)
            step_metrics, val_outputs = jax.device_get(outputs)
            should_checkpoint = [
                not run.finished and run.end_epoch(step_metrics[i], val_outputs[i] if val_windows else None)
                for i, run in enumerate(runs)
            ]
            checkpoint = _select_states(np.array(should_checkpoint), state, checkpoint)
    seconds = (time.perf_counter() - start_time) / len(runs)

    predict_batch = jax.jit(lambda state, index, x: engine.predict_batch([v[index] for v in state], x))

    def predict_windows(index: int, x: np.ndarray) -> np.ndarray:
        batches = create_batch_indices(len(x), _INFERENCE_BATCH_SIZE)
        return np.concatenate([predict_batch(checkpoint, index, x[batch]) for batch in batches])[: len(x)]

    results = [TrainingResult(dict(run.history), policy, seconds) for run in runs]
    return [(result, partial(predict_windows, index)) for index, result in enumerate(results)]


def _train_epoch(engine: JaxEngine, batches: np.ndarray, state: State, *arguments: Any) -> tuple:
    """Return one run's next state, each step's metrics, and the probabilities of its validation windows."""
    x, y, learning_rates, trains_backbone, val_x = arguments

    def train_batch(state: State, step: tuple[Any, Any]) -> tuple[State, Any]:
        batch, learning_rate = step
        return engine.train_batch(state, x[batch], y[batch], learning_rate, trains_backbone)

    state, step_metrics = jax.lax.scan(train_batch, state, (batches, learning_rates))
    if val_x is None:
        return state, step_metrics, None
    val_batches = val_x[create_batch_indices(len(val_x), batches.shape[1])]
    val_outputs = jax.lax.map(partial(engine.predict_batch, state), val_batches)
    return state, step_metrics, jnp.concatenate(val_outputs)


@jax.jit
@jax.vmap
def _select_states(use_new: Any, new: State, old: State) -> State:
    return [jnp.where(use_new, a, b) for a, b in zip(new, old, strict=True)]
