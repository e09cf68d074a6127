"""A stack on JAX against the TensorFlow engine, which trains the same runs one by one."""

import csv
import sys
from contextlib import nullcontext
from dataclasses import replace

import cloudpickle
import keras
import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.backend.forward import predict_probabilities
from bearing_zoo.runner import workers
from bearing_zoo.runner.settings import Settings
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.training.trainer import fit_model

pytest.importorskip("jax")
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # A worker cannot import a test.

BASE = TrainingConfig(epochs=3, learning_rate=3e-4, batch_size=4)
# The last one validates on wrong labels, so it stops early and restores earlier weights.
CONFIGS = [
    replace(BASE, schedule="gcos"),
    replace(BASE, head_epochs=1),
    replace(BASE, schedule="constant", restore_best=True, patience=1),
]
MODELS = ["gcos", "gmnr", "cnn_lstm"]


def generate_tones(seed, count, shift=0):
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 3
    x = (1 + y[:, None]) * np.sin(np.arange(1024) * (0.3 + y[:, None])) + rng.normal(size=(count, 1024))
    return LabeledWindows(x[:, :, None].astype(np.float32), (y + shift) % 3)


def create_run_data(run):
    return generate_tones(run, 11), generate_tones(10 + run, 6, shift=run == 2)


def create_model_without_dropout(name, weights):
    model = bz.create_model(name, 3)
    model.set_weights(weights)
    for layer in model.layers:
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0
    return model


@pytest.fixture(scope="module")
def jax_worker():
    """Execute all jobs in one process, so that JAX is imported once."""
    with workers._start_local_pool(1, True) as pool, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(workers, "_start_local_pool", lambda count, on_jax: nullcontext(pool))
        yield


def train_stack(name, initial_weights):
    """Return each run's history and test output."""
    from bearing_zoo.training.jax_vmap import trainer
    from bearing_zoo.training.state import TrainingState

    trainer._INFERENCE_BATCH_SIZE = 4
    models = [create_model_without_dropout(name, weights) for weights in initial_weights]
    states = [TrainingState(*create_run_data(run), config, run) for run, config in enumerate(CONFIGS)]
    runs = trainer.fit_stack(models, states, "float32")
    return [(result.history, forward(generate_tones(99, 5).x)) for result, forward in runs]


@pytest.mark.parametrize("name", MODELS)
def test_fit_stack_matches_individual_runs_and_stops_each_independently(jax_worker, name):
    weights = [bz.create_model(name, 3, seed=run).get_weights() for run in range(3)]
    [(_, runs)] = workers.run_jobs(train_stack, [(name, weights)], workers=1, on_jax=True)
    model = create_model_without_dropout(name, weights[0])  # All runs reuse it, so it is traced once.
    for run, (history, output) in enumerate(runs):
        model.set_weights(weights[run])
        expected = fit_model(model, *create_run_data(run), CONFIGS[run], run, "float32")
        assert history.keys() == expected.history.keys()
        for key in ("loss", "val_loss", "learning_rate"):
            np.testing.assert_allclose(history[key], expected.history[key], rtol=2e-3)
        np.testing.assert_allclose(output, predict_probabilities(model, generate_tones(99, 5).x), atol=2e-3)
    assert name != "gcos" or [len(history["loss"]) for history, _ in runs] == [3, 3, 2]


def test_stack_key_depends_on_graph_and_window_counts():
    base = Settings(protocol="paper", windows="gcos")
    compatible = [{"seed": 3}, {"schedule": "step"}, {"noise": "gaussian", "snr_db": 0}, {"patience": 2}]
    incompatible = [
        {"model": "mlp"},
        {"options": {"bands": []}},
        {"test_load": 1},
        {"precision": "mixed_float16"},
    ]
    assert {replace(base, **change).compute_stack_key() for change in compatible} == {
        base.compute_stack_key()
    }
    assert base.compute_stack_key() not in {
        replace(base, **change).compute_stack_key() for change in incompatible
    }


def test_reproduce_writes_results_of_stacks(jax_worker, tmp_path):
    (tmp_path / "stack.toml").write_text(
        'title = "Stack"\nruns = 2\n'
        'rows = [{ label = "bp", model = "bp" }, { label = "lda", model = "lda" }]\n'
        'columns = [{ label = "clean" }, { label = "noisy", noise = "gaussian", snr_db = -40 }]\n'
        '[settings]\nwindows = "gcos"\nepochs = 8\nprecision = "mixed_float16"\n'
    )
    table = bz.reproduce(tmp_path / "stack.toml", data="simulated", out=tmp_path, stack=4, workers=1)
    with table.with_name("runs.csv").open() as file:
        rows = {(row["row"], row["column"], row["seed"]): row for row in csv.DictReader(file)}
    assert len(rows) == 8 and "jax" in table.read_text()
    for seed in "01":
        clean, noisy = rows["bp", "clean", seed], rows["bp", "noisy", seed]
        assert (clean["stack_size"], clean["dtype_policy"]) == ("4", "mixed_float16")
        assert float(clean["accuracy"]) > float(noisy["accuracy"]) + 0.1


def test_reproduce_rejects_stack_with_cluster():
    with pytest.raises(bz.InputError, match="--cluster"):
        bz.reproduce("demo", stack=4, cluster="tcp://127.0.0.1:1")
