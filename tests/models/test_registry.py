import subprocess
import sys
from functools import cache
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import bearing_zoo as bz
from bearing_zoo.backend.flops import count_flops
from bearing_zoo.layers import Standardize
from bearing_zoo.models.registry import get_architecture
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.training.trainer import fit_model

CLASSIFIERS = [name for name in bz.list_models("classification") if not get_architecture(name).trainer]
RELOAD = """
import sys, pathlib, keras, numpy as np, tensorflow as tf, bearing_zoo.layers
directory = pathlib.Path(sys.argv[1])
for path in directory.glob("*.keras"):
    model = tf.function(keras.saving.load_model(path), autograph=False)
    np.save(path.with_suffix(".npy"), model(tf.constant(np.load(directory / "x.npy"))))
"""


def call_traced(model, windows):
    """A recurrent layer runs much faster in a graph than eagerly."""
    return tf.function(model, autograph=False)(tf.constant(windows)).numpy()


@pytest.fixture(scope="module")
def trained_outputs(tones, tmp_path_factory):
    """Map each classifier to its test outputs after training, and after reloading in a new process."""
    directory, outputs = tmp_path_factory.mktemp("models"), {}
    train = LabeledWindows(tones.train.x[:48], tones.train.y[:48])
    for name in CLASSIFIERS:
        model = bz.create_model(name, 3, seed=0)
        fit_model(model, train, None, TrainingConfig(10, batch_size=8), precision="float32")
        outputs[name] = call_traced(model, tones.test.x)
        bz.save_model(model, directory / f"{name}.keras")
    np.save(directory / "x.npy", tones.test.x)
    subprocess.run([sys.executable, "-c", RELOAD, directory], check=True)
    return {name: (output, np.load(directory / f"{name}.npy")) for name, output in outputs.items()}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_learns_and_reloads_in_a_new_process(trained_outputs, tones, name):
    output, reloaded_output = trained_outputs[name]
    assert np.mean(output.argmax(axis=1) == tones.test.y) > 0.8
    np.testing.assert_allclose(reloaded_output, output, atol=1e-6)


@pytest.mark.parametrize("name", ["gcos", "gmnr", "spectral"])
def test_keras_fit_lowers_the_loss_and_adapts_scalers(tones, name):
    model = bz.create_model(name, 3, seed=0)
    model.compile("adam", "sparse_categorical_crossentropy")
    losses = model.fit(tones.train.x, tones.train.y, epochs=3, verbose=0, shuffle=False).history["loss"]
    assert losses[-1] < losses[0]
    for layer in (layer for layer in model.layers if isinstance(layer, Standardize)):
        scaled = np.asarray(keras.Model(model.input, layer.output)(tones.train.x))
        rows = scaled.reshape(-1, scaled.shape[-1])
        np.testing.assert_allclose(rows.mean(axis=0), 0, atol=1e-3)
        np.testing.assert_allclose(rows.std(axis=0), 1, atol=1e-3)


@pytest.mark.parametrize("name", ["cnn1d", "cnn_transformer", "lstm", "wdcnn", "resnet", "bp", "spectral"])
def test_baseline_accepts_an_odd_window_length_and_several_channels(name):
    model = bz.create_model(name, 4, window_length=301, num_channels=2)
    assert bz.model_card(model).input_shape == (301, 2)
    windows = np.random.default_rng(0).normal(size=(1, 301, 2)).astype("float32")
    changed = np.concatenate([windows[..., :1], windows[:, ::-1, :1] ** 3], axis=2)
    first, second = np.asarray(model(np.concatenate([windows, changed])))
    assert first.sum() == pytest.approx(1) and not np.array_equal(first, second)


def test_gmnr_has_the_weights_of_table_1():
    counts = [(type(layer).__name__, layer.count_params()) for layer in bz.create_model("gmnr").layers]

    def get_counts(layer_type):
        return sorted(count for name, count in counts if name == layer_type)

    expected = {"Conv2D": [160], "Conv1D": [544, 784, 784, 1568, 3104], "Bidirectional": [3264]}
    expected |= {"SeqAttention": [0], "Dense": [650]}
    assert {layer_type: get_counts(layer_type) for layer_type in expected} == expected
    assert len(get_counts("CABA")) == 4


def test_gcos_has_the_shapes_of_table_2():
    model = bz.create_model("gcos")
    shapes = [layer.output.shape[1:] for layer in model.layers if layer.name.startswith(("conv", "max_pool"))]
    assert shapes == [(1024, 128), (256, 128), (256, 128), (256, 64), (128, 64)]
    assert model.count_params() == pytest.approx(0.6e6, rel=0.01)


@cache
def compute_variant_results(name, **options):
    """Return the parameter count of a model, and its output for fixed windows."""
    model = bz.create_model(name, seed=0, **options)
    windows = np.random.default_rng(0).normal(0, 2, (2, 1024, 1)).astype("float32")
    return model.count_params(), call_traced(model, windows)


@pytest.mark.parametrize(
    ("name", "base", "change"),
    [("gcos", {}, {"fusion": "sequence"}), ("gcos", {}, {"bands": ("high",)})]
    + [("gmnr", {}, {part: False}) for part in ("resnet", "magru")]
    # The recurrent branch is slow, and these options do not depend on it.
    + [("gmnr", {"magru": False}, {"attention": attention}) for attention in ("cbam", "se", "eca", "none")]
    + [("gmnr", {"magru": False}, change) for change in ({"gram": False}, {"loudness": True})],
)
def test_ablation_differs_from_the_original(name, base, change):
    original_count, original_output = compute_variant_results(name, **base)
    count, output = compute_variant_results(name, **base | change)
    np.testing.assert_allclose(np.sum(output, axis=1), 1, rtol=1e-5)
    assert count != original_count or not np.array_equal(output, original_output)


def test_spectral_is_small_and_ignores_gain_and_offset(tones):
    model = bz.load_model("spectral.cwru")
    assert model.count_params() <= 100_000 and count_flops(model) <= 3e6
    for gain, offset in ((1e-4, 0), (1e4, 0), (9.81, 30)):
        np.testing.assert_allclose(model(tones.test.x * gain + offset), model(tones.test.x), atol=1e-3)


@pytest.mark.parametrize("name", bz.list_models())
def test_model_is_documented(name):
    assert f"| `{name}` |" in (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")


def test_listing_does_not_import_keras():
    program = (
        "import sys, bearing_zoo as bz, bearing_zoo.cli; bz.list_models(); bz.list_presets(); "
        "bz.cli.models.print_models(); assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
