from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn import metrics

import bearing_zoo as bz
from bearing_zoo.backend.cloning import clone_model
from bearing_zoo.models.blocks import HEAD_LAYER_NAME
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training import tensorflow_engine
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.training.trainer import fit_model
from bearing_zoo.utils import hardware


def train_model(data, seed=0, config=None, validation=None, name="mlp", precision="float32"):
    model = bz.create_model(name, 3, seed=seed)
    return model, fit_model(model, data, validation, config or TrainingConfig(3), seed, precision)


def test_fit_model_is_independent_of_previous_runs(tones):
    tensorflow_engine._engines.clear()
    first, _ = train_model(tones.train)
    other, _ = train_model(tones.test, seed=1, config=TrainingConfig(2, head_epochs=2))
    repeated, _ = train_model(tones.train)
    assert len(tensorflow_engine._engines) == 1
    assert all(map(np.array_equal, first.get_weights(), repeated.get_weights()))
    assert not np.array_equal(first.get_weights()[-1], other.get_weights()[-1])


def test_fit_model_warns_once_if_tensorflow_loads_no_gpu(tones, monkeypatch, capsys):
    monkeypatch.setattr(hardware, "has_cuda_device", lambda: True)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda device_type: [])
    hardware.report_cpu_fallback.cache_clear()
    for _ in range(2):
        train_model(tones.test, config=TrainingConfig(1))
    assert capsys.readouterr().err.count("could not load it") == 1


def test_fit_model_stops_early_and_restores_best_weights(tones):
    mislabeled = LabeledWindows(tones.test.x, (tones.test.y + 1) % 3)
    model, result = train_model(
        tones.train, config=TrainingConfig(30, restore_best=True, patience=2), validation=mislabeled
    )
    losses = result.history["val_loss"]
    assert len(losses) == np.argmin(losses) + 3 < 30
    assert metrics.log_loss(mislabeled.y, model(mislabeled.x).numpy()) == pytest.approx(min(losses), rel=1e-3)


def test_fit_model_updates_only_head_during_head_epochs(tones):
    model, _ = train_model(tones.train, config=TrainingConfig(2, head_epochs=2))
    pairs = zip(model.trainable_weights, bz.create_model("mlp", 3, seed=0).trainable_weights, strict=True)
    assert [w.path for w, initial in pairs if not np.array_equal(w, initial)] == [
        f"{HEAD_LAYER_NAME}/kernel",
        f"{HEAD_LAYER_NAME}/bias",
    ]


@pytest.mark.parametrize(("name", "policy"), [("gcos", "mixed_bfloat16"), ("gmnr", "mixed_float16")])
def test_fit_model_in_mixed_precision_keeps_model_float32(tones, name, policy):
    model, result = train_model(
        tones.train, config=TrainingConfig(5, batch_size=16), name=name, precision=policy
    )
    assert result.dtype_policy == policy and result.history["loss"][-1] < 0.7 * result.history["loss"][0]
    assert {keras.config.dtype_policy().name, *(x.dtype_policy.name for x in model.layers)} == {"float32"}
    clone = clone_model(model, policy)
    assert {layer.dtype_policy.name for layer in clone.layers if "conv" in layer.name} == {policy}
    assert clone.get_layer(HEAD_LAYER_NAME).compute_dtype == "float32"


def test_fit_model_raises_on_divergence(tones):
    with pytest.raises(FloatingPointError, match="diverged"):
        train_model(replace(tones.train, x=tones.train.x * np.nan))
