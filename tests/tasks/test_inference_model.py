"""The converted graphs: those of the presets, and the cache for users' models."""

from hashlib import sha256

import keras
import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.backend.runtime import load_onnx
from bearing_zoo.exporters import cache
from bearing_zoo.exporters.pipeline import select_graph
from bearing_zoo.exporters.verification import verify_export
from bearing_zoo.models.card import update_card
from bearing_zoo.presets import load_card, resolve_model_path
from bearing_zoo.tasks import inference_model
from bearing_zoo.tasks.base import get_task

SIGNAL = bz.Recording(np.random.default_rng(0).standard_normal(640, np.float32), 1000)


@keras.saving.register_keras_serializable("tests")
class Doubling(keras.Layer):
    def call(self, x):
        return 2 * x


def save_classifier(path, *layers):
    network = keras.Sequential(
        [keras.Input((64, 1)), *layers, keras.layers.Flatten(), keras.layers.Dense(2, "softmax")]
    )
    model = bz.prepare_model(network, class_names=["a", "b"], sample_rate=1000)
    bz.save_model(model, path, overwrite=True)
    return model


def predict_in_new_session(path):
    inference_model._load_keras_file.cache_clear()
    return bz.predict(path, SIGNAL).probabilities


@pytest.fixture
def conversions(tmp_path, monkeypatch):
    """Use an empty cache, and list the graph of each conversion."""
    monkeypatch.setenv("BEARING_ZOO_CACHE", str(tmp_path / "cache"))
    graphs, convert_model = [], inference_model.convert_model
    monkeypatch.setattr(
        inference_model, "convert_model", lambda x: graphs.append(convert_model(x)) or graphs[-1]
    )
    return graphs


@pytest.mark.parametrize("name", [x for x in bz.list_presets() if load_card(x).architecture != "envelope"])
def test_preset_graph_matches_keras_model(name):
    path = resolve_model_path(name)
    content = cache.read_entry(path.with_suffix(cache.SUFFIX), sha256(path.read_bytes()).digest())
    assert content, f"Run `python -m tools.convert_presets {name}`."
    graph = select_graph(get_task(load_card(name).task).create_serving_graph(bz.load_model(name)), "onnx")
    export = load_onnx(content)
    assert export.metadata == graph.metadata
    assert verify_export(graph, export, int8=False) <= graph.tolerance


def test_cache_state_never_changes_the_prediction(tmp_path, monkeypatch, conversions):
    path = tmp_path / "m.keras"
    model = save_classifier(path)
    expected = predict_in_new_session(path)
    assert expected == pytest.approx(bz.predict(model, SIGNAL).probabilities, abs=1e-5)
    assert (predict_in_new_session(path), len(conversions)) == (expected, 1)

    (entry,) = (tmp_path / "cache/graphs").iterdir()
    content = entry.read_bytes()
    for damaged in (b"", content[:-1], content[:-500] + bytes([content[-500] ^ 1]) + content[-499:]):
        entry.write_bytes(damaged)
        assert predict_in_new_session(path) == expected
    assert len(conversions) == 4

    monkeypatch.setattr(cache, "_compute_source_digest", lambda: b"another release")
    assert (predict_in_new_session(path), len(conversions)) == (expected, 5)
    monkeypatch.setenv("BEARING_ZOO_CACHE", str(path))  # A file, so no entry can be written.
    assert (predict_in_new_session(path), len(conversions)) == (expected, 6)


def test_replaced_file_is_converted_again(tmp_path, conversions):
    path = tmp_path / "m.keras"
    model = save_classifier(path)
    assert list(bz.predict(path, SIGNAL).probabilities) == ["a", "b"]
    update_card(model, class_names=["c", "d"])
    bz.save_model(model, path, overwrite=True)
    assert list(bz.predict(path, SIGNAL).probabilities) == ["c", "d"]


@pytest.mark.parametrize(
    ("layer", "expected_conversions"),
    [(Doubling(), []), (keras.layers.MelSpectrogram(16, 8, num_mel_bins=4, power_to_db=False), [b""])],
    ids=["custom layer", "unsupported operator"],
)
def test_model_without_a_graph_runs_in_keras(tmp_path, conversions, layer, expected_conversions):
    model = save_classifier(tmp_path / "m.keras", keras.layers.Flatten(), layer)
    for _ in range(2):
        actual = predict_in_new_session(tmp_path / "m.keras")
        assert actual == pytest.approx(bz.predict(model, SIGNAL).probabilities, abs=1e-5)
    assert conversions == expected_conversions


def test_cache_keeps_a_bounded_number_of_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("BEARING_ZOO_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    for index in range(4):
        cache.write_cached_graph(bytes([index]) * 32, b"graph")
    assert len(list((tmp_path / "graphs").iterdir())) == 2


@pytest.mark.parametrize("content", [b"", b"RIFF....WAVE", b"\0\0\0\0TFL3"])
def test_invalid_export_is_named(tmp_path, content):
    pytest.importorskip("ai_edge_litert")
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(bz.InputError, match=r"m\.onnx: not a \.keras file or a complete export"):
        bz.predict(tmp_path / "m.onnx", SIGNAL)
