from hashlib import sha256

import numpy as np
import pytest
import tensorflow as tf

import bearing_zoo as bz
from bearing_zoo.backend.runtime import InferenceModel
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.exporters import cache
from bearing_zoo.models.card import update_card
from bearing_zoo.presets import resolve_model_path
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.tasks.diagnosis import analyzers
from bearing_zoo.tasks.diagnosis.analyzers import PRESET


def test_export_refuses_formats_without_the_required_operators(tmp_path):
    with pytest.raises(bz.InputError, match="Export it as savedmodel"):
        bz.export("envelope.simulated", tmp_path / "model.onnx")


def test_savedmodel_accepts_a_batch_of_raw_signals(tmp_path):
    bz.export("envelope.simulated", tmp_path / "served")
    served = tf.saved_model.load(str(tmp_path / "served"))
    signals = [simulate_rig_recording(label, 0).signal[:30_000] for label in ("inner_007", "ball_021")]
    speeds = [1797.0, 1760.0]
    actual = served.signatures["serving_default"](
        signal=tf.constant(np.array(signals)),
        sample_rate=tf.constant([12_000.0] * 2),
        rpm=tf.constant(speeds),
        orders=tf.constant([BEARINGS["6205"]] * 2),
    )["probabilities"]
    for row, signal, rpm in zip(actual.numpy(), signals, speeds, strict=True):
        expected = bz.diagnose(
            signal, rpm, "6205", sample_rate=12_000, model="envelope.simulated"
        ).probabilities
        assert row == pytest.approx(list(expected.values()), abs=1e-4)


def test_diagnose_on_savedmodel_uses_its_stages_and_thresholds(tmp_path):
    model, recording = bz.load_model(PRESET), simulate_rig_recording("outer_014", 1)
    expected = bz.diagnose(recording, 1772, "6205")
    update_card(model, training={"thresholds": {"fault": 2.0}})  # No probability reaches this threshold.
    actual = bz.diagnose(recording, 1772, "6205", model=bz.export(model, tmp_path / "served").path)
    assert actual.probabilities == pytest.approx(expected.probabilities, abs=1e-3)
    assert (expected.verdict, actual.verdict) == ("outer", "uncertain")


def test_diagnose_refuses_an_export_without_stages(monkeypatch):
    monkeypatch.setattr(analyzers, "load_inference_model", lambda *_: InferenceModel({}, dict))
    with pytest.raises(bz.InputError, match=r"served: .* Use its \.keras file"):
        analyzers.load_analyzer("served")


def test_diagnose_accepts_an_onnx_export(tmp_path):
    """The preset's graph is its ONNX export."""
    preset, path = resolve_model_path(PRESET), tmp_path / "model.onnx"
    path.write_bytes(cache.read_entry(preset.with_suffix(cache.SUFFIX), sha256(preset.read_bytes()).digest()))
    recording = simulate_rig_recording("outer_014", 1)
    assert (
        bz.diagnose(recording, 1772, "6205", model=path).to_dict()
        == bz.diagnose(recording, 1772, "6205").to_dict()
    )
    with pytest.raises(bz.InputError, match="bearing-zoo diagnose"):
        bz.predict(path, recording)
