from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.models.narrowband import get_gates
from bearing_zoo.signal.fault_features import FEATURE_NAMES
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.simulation.sources import BackgroundNoise, Resonance, create_bearing_fault, simulate_signal
from bearing_zoo.tasks.diagnosis.envelope import training as envelope_training
from bearing_zoo.tasks.diagnosis.labels import parse_conditions

ORDERS = BEARINGS["6205"]


def create_recording(label, seed=0, level=0.0):
    sources = [create_bearing_fault("outer", ORDERS, level, (Resonance(3000),)), BackgroundNoise(0.1)]
    return LabeledRecording(bz.Recording(simulate_signal(sources, 1480, 2, 12_000, seed), 12_000), label)


def test_preset_is_monotonic_and_has_no_noncommercial_data():
    model, rng = bz.load_model("narrowband.multirig"), np.random.default_rng(0)
    assert {entry["source"] for entry in bz.model_card(model).trained_on}.isdisjoint({"mfpt", "paderborn"})
    gates = get_gates(model)
    features = gates.mean.numpy() + rng.normal(size=(500, 3, len(FEATURE_NAMES))) * gates.scale.numpy()
    assert np.all(np.array(gates(features + rng.uniform(size=features.shape))) >= np.array(gates(features)))


def test_finetune_on_healthy_recordings_removes_false_alarms_and_keeps_faults(tmp_path):
    data = [create_recording("healthy", seed, 0.03) for seed in range(4)]
    bz.finetune("narrowband.multirig", data, tmp_path / "tuned.keras", bearing="6205", rpm=1480)
    tuned = bz.load_model(tmp_path / "tuned.keras")
    scores = bz.model_card(tuned).training["held_out"]
    assert (scores["accuracy_before"], scores["accuracy"]) == (0, 1)
    assert bz.diagnose(create_recording("", 9, 0.3).recording, 1480, "6205", model=tuned).verdict == "outer"


def test_finetune_of_envelope_learns_that_a_weak_line_is_healthy(tmp_path, monkeypatch):
    fit_spy = Mock(wraps=envelope_training.fit_judge)
    monkeypatch.setattr(envelope_training, "fit_judge", fit_spy)
    monkeypatch.setattr(envelope_training, "REHEARSAL_MACHINE_COUNT", 20)
    preset = bz.load_model("envelope.simulated")
    weights = preset.get_weights()
    data = [
        create_recording(label, seed, level)
        for label, level in (("Normal", 0.06), ("OR", 1))
        for seed in range(4)
    ]
    data = [replace(item, orders=ORDERS) for item in data]
    tuned = bz.finetune(preset, data, bearing="6203", rpm=1480, epochs=32, unit="g")
    assert fit_spy.call_args.args[2] == 320
    card = bz.model_card(tuned)
    assert (card.unit, card.training["epochs"], card.training["orders"]) == ("g", 32, ORDERS._asdict())
    bz.save_model(tuned, tmp_path / "tuned.keras")
    held_out = bz.model_card(bz.load_model(tmp_path / "tuned.keras")).training["held_out"]
    assert held_out.pop("split").startswith("Split by whole recording")
    assert held_out == {"examples": 2, "accuracy": 1.0, "accuracy_before": 0.5}
    assert all(map(np.array_equal, weights, preset.get_weights()))


def test_label_parsing_splits_words():
    item = create_recording("InnerRace+ball_007")
    assert parse_conditions(item) == {"inner", "ball"}
    with pytest.raises(bz.InputError, match="'cage' is ambiguous or no class"):
        parse_conditions(replace(item, label="cage"))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("ball_bearing_healthy", {"healthy"}),
        ("RollerBearingOuter", {"outer"}),
        ("ball bearing, ball fault", {"ball"}),
        ("no_fault", {"healthy"}),
        ("bearing_no_3_inner", {"inner"}),
        ("IR_OR_007", {"inner", "outer"}),
    ],
)
def test_label_parsing_ignores_bearing_type_and_number(label, expected):
    assert parse_conditions(create_recording(label)) == expected


@pytest.mark.parametrize(
    "label", ["no_outer_fault", "NotHealthy", "outer_ok", "healthy_inner", "inner or ball", "outer?"]
)
def test_ambiguous_label_is_refused(label):
    with pytest.raises(bz.InputError, match="is ambiguous"):
        parse_conditions(create_recording(label))


def test_finetune_refuses_invalid_options():
    preset, data = (
        bz.load_model("envelope.simulated"),
        [create_recording("healthy", seed) for seed in range(3)],
    )
    for options, message in [
        ({"bearing": ORDERS, "epochs": 0}, "epochs"),
        ({"bearing": ORDERS, "precision": "mixed_float16"}, "float32 only"),
        ({}, "has no bearing"),
    ]:
        with pytest.raises(bz.InputError, match=message):
            bz.finetune(preset, data, rpm=1480, **options)
