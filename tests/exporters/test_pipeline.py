import json
import subprocess
import sys

import keras
import numpy as np
import onnx
import pytest

import bearing_zoo as bz
from bearing_zoo.backend.runtime import InferenceModel, load_litert, load_savedmodel
from bearing_zoo.exporters import savedmodel
from bearing_zoo.layers import FamiliarityScore, SpeedTemplates
from bearing_zoo.models.card import update_card
from bearing_zoo.models.registry import list_models

# `mlp_cnn` has every layer of its two branches, `mlp` and `cnn1d`.
CLASSIFIERS = [name for name in list_models(task="classification") if name not in ("mlp", "cnn1d")]
MODELS_WITH_FAMILIARITY = ("spectral",)  # Its graph is slow to convert, and equal for all.
SUFFIXES = {"savedmodel": ".savedmodel", "onnx": ".onnx", "litert": ".tflite"}

# A user's server, as described in docs/export.md.
SERVER_SCRIPT = """
import json, pathlib, sys, zipfile
import numpy as np, onnxruntime, tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

responses = {}
for path in map(str, pathlib.Path("exports").iterdir()):
    windows = np.load(pathlib.Path(path).stem + ".npy")
    if path.endswith(".onnx"):
        session = onnxruntime.InferenceSession(path)
        outputs = dict(zip(["probabilities", "familiarity"], session.run(None, {"windows": windows})))
        assert len(session.get_outputs()) == len(outputs)
        metadata = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    elif path.endswith(".tflite"):
        assert b"Flex" not in pathlib.Path(path).read_bytes()
        interpreter = Interpreter(path)
        assert list(interpreter.get_output_details()[0]["shape"]) == [1, 3]
        rows = [interpreter.get_signature_runner()(windows=window[None]) for window in windows]
        outputs = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        metadata = json.loads(zipfile.ZipFile(path).read("metadata.json"))
    else:
        model = tf.saved_model.load(path, tags=["serve"])
        outputs = model.signatures["serving_default"](windows=windows)
        metadata = json.loads(pathlib.Path(path, "assets.extra/metadata.json").read_text())
        signature_metadata = model.signatures["metadata"]()
        assert signature_metadata["class_names"].numpy().astype(str).tolist() == metadata["class_names"]
        rows = model.signatures["describe"](request=tf.zeros(2))  # As TensorFlow Serving's REST API calls it.
        assert {len(x) for x in rows.values()} == {2}
        assert rows["class_names"].numpy().astype(str).tolist() == [metadata["class_names"]] * 2
    responses[pathlib.Path(path).name] = metadata | {k: np.asarray(v).tolist() for k, v in outputs.items()}
assert "bearing_zoo" not in sys.modules
pathlib.Path("responses.json").write_text(json.dumps(responses))
"""


@pytest.fixture(scope="module")
def served_outputs(tmp_path_factory, create_model_with_card, rig_windows):
    """Return the outputs of Keras by architecture, and those of a separate process by file name."""
    pytest.importorskip("ai_edge_litert")
    directory = tmp_path_factory.mktemp("served")
    expected, models = {}, {}
    for name in CLASSIFIERS:
        model = models[name] = create_model_with_card(name)
        windows = np.resize(rig_windows.x[::3], (20, *model.input_shape[1:]))  # More than one slice.
        np.save(directory / name, windows)
        expected[name] = {"probabilities": model(windows)}
        if name in MODELS_WITH_FAMILIARITY:
            expected[name]["familiarity"] = FamiliarityScore(bz.model_card(model).familiarity)(windows)[:, 0]
        else:
            update_card(model, familiarity=None)
        for suffix in SUFFIXES.values():
            bz.export(model, directory / "exports" / f"{name}{suffix}")
    subprocess.run([sys.executable, "-c", SERVER_SCRIPT], cwd=directory, check=True)
    return (
        expected,
        json.loads((directory / "responses.json").read_text()),
        models["spectral"],
        directory / "exports",
    )


@pytest.mark.parametrize("format", SUFFIXES)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_export_is_served_without_the_package(served_outputs, name, format):
    expected, responses, *_ = served_outputs
    response = responses[name + SUFFIXES[format]]
    for output, values in expected[name].items():
        np.testing.assert_allclose(response[output], values, atol=1e-4)
    assert response["class_names"] == ["healthy", "inner_007", "outer_014"]
    assert (response["sample_rate"], response["unit"]) == (12_000, "g")
    assert response["familiarity_threshold"] == (0.5 if name in MODELS_WITH_FAMILIARITY else None)


@pytest.mark.parametrize("suffix", SUFFIXES.values())
def test_predict_on_export_matches_keras_model(served_outputs, rig_windows, suffix):
    model, directory = served_outputs[2:]
    for signal in (rig_windows.x[20:31], rig_windows.x[20:31] * 9.81):
        expected, actual = (bz.predict(x, signal, 12_000) for x in (model, directory / f"spectral{suffix}"))
        assert (actual.verdict, actual.advice) == (expected.verdict, expected.advice)
        assert actual.probabilities == pytest.approx(expected.probabilities, abs=1e-4)
        assert actual.familiarity == pytest.approx(expected.familiarity, abs=1e-4)
    assert "--scale 0.102" in actual.advice


def test_export_contains_no_training_records(tmp_path):
    model = bz.create_model("bp", 2)
    update_card(model, trained_on=[{"file": "private-plant.wav"}], training={"note": "private-plant"})
    assert b"private-plant" not in bz.export(model, tmp_path / "m.onnx").path.read_bytes()


def test_onnx_gather_rewrite_ignores_layer_names(tmp_path):
    windows = keras.Input((1024, 1))
    scores = SpeedTemplates(2, name="renamed")(keras.layers.Flatten()(windows))
    model = bz.prepare_model(
        keras.Model(windows, keras.layers.Softmax()(scores)), class_names=list("abcd"), sample_rate=12_000
    )
    graph = onnx.load(bz.export(model, tmp_path / "m.onnx").path).graph
    assert [node.op_type for node in graph.node].count("If") == 1


def test_int8_export_quantizes_weights_but_not_fourier_transform(
    tmp_path, create_model_with_card, rig_windows
):
    pytest.importorskip("ai_edge_litert")
    model = create_model_with_card("mlp")
    result = bz.export(model, tmp_path / "small.tflite", "litert-int8")
    actual = load_litert(result.path).run(windows=rig_windows.x)
    assert result.path.stat().st_size < 1.6 * model.count_params()
    assert result.difference > 0
    assert np.abs(actual["probabilities"] - model(rig_windows.x)).mean() < 0.02
    scores = FamiliarityScore(bz.model_card(model).familiarity)(rig_windows.x)[:, 0]
    np.testing.assert_allclose(actual["familiarity"], scores, atol=1e-4)


def test_export_of_untrained_mixed_precision_model_has_only_probabilities(tmp_path, rig_windows):
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        model = bz.create_model("bp", 2)
    finally:
        keras.config.set_dtype_policy("float32")
    outputs = load_savedmodel(bz.export(model, tmp_path / "m").path).run(windows=rig_windows.x)
    assert list(outputs) == ["probabilities"]
    np.testing.assert_allclose(outputs["probabilities"], model(rig_windows.x), atol=0.02)


def test_overwrite_requires_successful_verification(tmp_path, monkeypatch):
    path, model = tmp_path / "m", bz.create_model("bp", 2)
    path.mkdir()
    (path / "saved_model.pb").write_text("old")
    with pytest.raises(bz.InputError, match="--overwrite"):
        bz.export(model, path)
    with monkeypatch.context() as patch:
        patch.setattr(
            savedmodel,
            "load_export",
            lambda _: InferenceModel({}, lambda windows: {"probabilities": np.zeros((len(windows), 2))}),
        )
        with pytest.raises(bz.InputError, match=r"not written.*differs from the Keras model"):
            bz.export(model, path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert (path / "saved_model.pb").read_text() == "old"
    assert bz.export(model, path, overwrite=True).difference < 1e-4
    assert (path / "variables").is_dir()


@pytest.mark.parametrize(
    ("existing_files", "out", "format", "message"),
    [
        (["notes.txt"], "", "savedmodel", "not part of a SavedModel"),
        (["variables"], "", "savedmodel", "not part of a SavedModel"),
        (["saved_model.pb", "notes.txt"], "", "savedmodel", "not part of a SavedModel"),
        (["saved_model.pb"], "", "onnx", "is a directory"),
        (["m.keras"], "m.keras", "savedmodel", "Keras's own"),
        ([], "m", "tflite", "Choose from savedmodel, onnx"),
    ],
)
def test_overwrite_preserves_unrelated_files(tmp_path, existing_files, out, format, message):
    for name in existing_files:
        (tmp_path / name).touch()
    with pytest.raises(bz.InputError, match=message):
        bz.export("spectral.cwru", tmp_path / out, format, overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == set(existing_files)


def test_export_names_missing_extra(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "bearing_zoo.exporters.litert", raising=False)
    monkeypatch.setitem(sys.modules, "ai_edge_litert.tools", None)
    with pytest.raises(bz.InputError, match=r"pip install .*\[litert\]"):
        bz.export("spectral.cwru", tmp_path / "m.tflite")


def test_envelope_exports_only_as_savedmodel(tmp_path):
    pytest.importorskip("ai_edge_litert")
    with pytest.raises(bz.InputError, match="Export it as savedmodel"):
        bz.export(bz.create_model("envelope"), tmp_path / "m.tflite")
    assert list(tmp_path.iterdir()) == []
