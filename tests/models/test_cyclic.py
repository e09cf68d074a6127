from dataclasses import replace

import keras
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import bearing_zoo as bz
from bearing_zoo.layers import OrderLines
from bearing_zoo.signal.recording import LabeledRecording, Recording
from bearing_zoo.simulation.sources import BackgroundNoise, Resonance, create_bearing_fault, simulate_signal
from bearing_zoo.tasks.classification.cyclic_pretraining import simulate_window
from bearing_zoo.tasks.classification.cyclic_training import (
    _create_prior_kernel,
    _fit_head,
    select_rates,
    trace_front_end,
)

ORDERS = bz.FaultOrders.from_geometry(9, 0.2, 1)


def simulate_bearing(fault, resonance_hz, rpm, sample_rate=20_000, seconds=2.1):
    modes = (Resonance(resonance_hz, 0.04),)
    sources = [BackgroundNoise(1), create_bearing_fault(fault, ORDERS, 2, modes)]
    signal = simulate_signal(sources, rpm, seconds, sample_rate, np.random.default_rng(resonance_hz))
    return LabeledRecording(Recording(np.float32(signal), sample_rate), fault, rpm=rpm)


@pytest.fixture(scope="module")
def model():
    """Each class has its own resonance, which would separate them too."""
    return bz.finetune(
        "cyclic.multirig", [simulate_bearing("inner", 3200, 1800), simulate_bearing("outer", 1500, 1800)]
    )


@pytest.mark.parametrize(("rpm", "sample_rate"), [(900, 8000), (2700, 100_000)])
def test_finetune_holds_for_swapped_resonances_at_another_speed(model, rpm, sample_rate):
    items = [simulate_bearing(*case, rpm, sample_rate) for case in (("inner", 1500), ("outer", 3200))]
    evaluation = bz.evaluate(model, items)
    assert evaluation.accuracy == 1 and not evaluation.on_new_bearings
    assert bz.model_card(model).reference_rpm == 1800


def test_finetune_learns_names_that_contradict_the_encoder():
    items = [
        replace(simulate_bearing(fault, 2000, 1800), label=label)
        for fault, label in (("inner", "outer"), ("outer", "inner"))
    ]
    assert bz.model_card(bz.finetune("cyclic.multirig", items)).training["held_out"]["accuracy"] == 1


def test_prior_follows_the_location_in_each_class_name():
    preset = bz.load_model("cyclic.multirig")
    prior = _create_prior_kernel(preset, ["OR_021", "loose", "Normal", "inner", "inner+outer"])
    healthy, _, outer, _ = preset.get_layer("head").kernel.numpy().T
    np.testing.assert_allclose(prior[:, 0] - prior[:, 2], 0.3 * (outer - healthy), atol=1e-4)
    np.testing.assert_allclose(prior[:, 4], (prior[:, 0] + prior[:, 3]) / 2, atol=1e-6)
    assert not prior[:, 1].any()
    assert not _create_prior_kernel(bz.create_model("cyclic"), ["inner", "outer"]).any()


def test_fit_head_matches_scikit_learn_and_keeps_the_prior_of_constant_features():
    labels = np.repeat([0, 1, 2], [5, 10, 20])
    features = np.random.default_rng(0).normal(labels[:, None], 1, (35, 4)) * [1, 1, 1, 0] + 2
    prior = np.outer([0, 0, 0, 1], [3.0, -1, -2])
    kernel, bias = _fit_head(features, labels, prior)
    reference = LogisticRegression(C=30, solver="newton-cg").fit(
        features, labels, 1 / np.bincount(labels)[labels]
    )
    np.testing.assert_allclose(
        softmax(features @ kernel + bias, axis=1), reference.predict_proba(features), atol=2e-3
    )
    np.testing.assert_allclose(kernel[3], prior[3], atol=1e-6)


def test_evaluate_refuses_less_than_one_window(model):
    with pytest.raises(bz.InputError, match="window"):
        bz.evaluate(model, [simulate_bearing("inner", 2000, 1800, seconds=0.5)])


def test_train_without_a_speed_trains_the_encoder():
    items = [replace(simulate_bearing(fault, 2000, 1750), rpm=None) for fault in ("inner", "outer")]
    card = bz.model_card(
        bz.train("cyclic", items, epochs=1, callbacks=[history := keras.callbacks.History()])
    )
    assert card.reference_rpm is None and card.training["held_out"]["accuracy"] == 1
    assert len(history.history["loss"]) == 1


def test_select_rates_refuses_a_missing_speed_only_if_the_speed_varies():
    items = [LabeledRecording(Recording(np.zeros(1), 1), "a", rpm=rpm) for rpm in (None, 1790, 1810, 900)]
    assert select_rates(items[:3])["sample_rate"] == pytest.approx(32_768 / 24 * 30)
    with pytest.raises(bz.InputError, match="900 to 1810 rpm"):
        select_rates(items)


def test_order_lines_peak_at_the_modulation_order():
    phase = 2 * np.pi * 24 * np.arange(32_768) / 32_768
    envelope = 1 + 0.4 * np.cos(3.5 * phase) + 0.6 * np.cos(2 * phase)
    window = envelope * np.random.default_rng(0).normal(size=(4, len(phase)))
    lines = trace_front_end()(np.float32(window[..., None]))[0]
    assert lines[:, [1, 3]].argmax(axis=0) / 48 == pytest.approx([3.5, 2], abs=0.03)


def test_adapt_suppresses_only_the_lines_of_every_class():
    layer, lines = OrderLines(), np.zeros((4, 1280, 5), "float32")
    layer.build(())
    lines[:, 170], lines[:2, 260] = 3, 3
    gated = layer.adapt(lines, np.array([0, 0, 1, 1]))
    assert gated[0, [170, 260], 0].tolist() == [0, 3]


def test_preset_locates_most_unseen_simulated_faults():
    windows = np.stack([simulate_window(seed) for seed in range(10_000, 10_024)])
    predictions = np.argmax(bz.load_model("cyclic.multirig")(windows), axis=1)
    assert np.mean(predictions == np.arange(24) % 4) >= 0.5


def test_finetune_refuses_mixed_precision():
    items = [simulate_bearing("inner", 3200, 1800), simulate_bearing("outer", 1500, 1800)]
    with pytest.raises(bz.InputError, match="float32 only"):
        bz.finetune("cyclic.multirig", items, precision="mixed_float16")
