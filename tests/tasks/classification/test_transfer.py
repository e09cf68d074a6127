"""Users' own Keras models, from the builder or the plain model to the saved and served one."""

import json
import sys
import zipfile
from functools import partial

import keras
import numpy as np
import pytest
import soundfile
from keras import layers

import bearing_zoo as bz
from bearing_zoo.models.registry import REGISTRY

LENGTH, CLASS_NAMES = 128, ["healthy", "inner_007", "inner_014"]
WINDOWS = np.random.default_rng(0).normal(size=(6, LENGTH, 1)).astype("float32")


@keras.saving.register_keras_serializable("test_transfer")
class LogMagnitude(keras.Layer):
    def call(self, x):
        return keras.ops.log1p(keras.ops.abs(x))


class Subclassed(keras.Model):
    """It is not registered and has no `get_config`, so Keras cannot copy or reload it."""

    def __init__(self, num_classes):
        super().__init__()
        self.body, self.dropout = keras.Sequential(create_body()), layers.Dropout(0.1)
        self.classifier = layers.Dense(num_classes)

    def call(self, x, training=False):
        x = self.body(x, training=training)
        return self.classifier(self.dropout(x, training=True) if training else x)


@keras.saving.register_keras_serializable("test_transfer")
class Serializable(Subclassed):
    def get_config(self):
        return {"num_classes": self.classifier.units}


def create_body():
    convolution = layers.Conv1D(8, 9, 2, name="convolution")
    return [
        convolution,
        LogMagnitude(),
        layers.BatchNormalization(momentum=0.5),
        layers.GlobalAveragePooling1D(),
    ]


def build_sequential(input_shape, num_classes, activation=None):
    head = layers.Dense(num_classes, activation, name="probabilities")  # The name of the card's layer.
    return keras.Sequential([keras.Input(input_shape), *create_body(), head])


def build_nested(input_shape, num_classes):
    windows, scaler = keras.Input(input_shape), layers.Normalization()
    scaler.adapt(3 * WINDOWS + 1)
    logits = build_sequential(input_shape, num_classes)(layers.Lambda(lambda x: -x)(scaler(windows)))
    return keras.Model(windows, keras.ops.softmax(logits))


def build_subclassed(input_shape, num_classes, model_type=Subclassed):
    model = model_type(num_classes)
    model(np.zeros((1, *input_shape), "float32"))
    return model


def generate_tone(class_index, seed=0, length=6000):
    rng = np.random.default_rng([class_index, seed])
    return np.sin(np.arange(length) * (0.3 + class_index)) + rng.normal(0, 0.2, length)


TONES = {name: generate_tone(index) for index, name in enumerate(CLASS_NAMES)}


@pytest.mark.parametrize(
    "builder",
    [build_sequential, build_nested, build_subclassed, partial(build_subclassed, model_type=Serializable)],
)
def test_copies_keep_outputs_and_leave_the_original_unchanged(builder):
    model = builder((LENGTH, 1), 3)
    model.weights[-3].trainable = False
    outputs, weights = model(WINDOWS), model.get_weights()
    prepared, extractor = bz.prepare_model(model, CLASS_NAMES, 8000), bz.create_feature_extractor(model)
    expected = outputs if builder is build_nested else keras.ops.softmax(outputs)
    np.testing.assert_allclose(prepared(WINDOWS), expected, atol=1e-6)
    np.testing.assert_allclose(
        keras.ops.softmax(extractor(WINDOWS) @ weights[-2] + weights[-1]), expected, atol=1e-6
    )
    assert bz.model_card(prepared).input_shape == (LENGTH, 1)
    assert len(prepared.trainable_weights) == len(model.trainable_weights)
    replaced = bz.replace_head(prepared, ["a", "b"])
    assert (replaced.output_shape, bz.model_card(replaced).sample_rate) == ((None, 2), 8000)
    assert not {id(x) for x in model.weights} & {id(x) for m in (prepared, extractor) for x in m.weights}


@pytest.mark.parametrize(
    ("activation", "apply_suffix"),
    [(None, None), ("sigmoid", None), (None, keras.ops.sigmoid), ("sigmoid", layers.Flatten())],
)
def test_prepare_model_expands_one_output_to_two_classes(activation, apply_suffix):
    model = build_sequential((LENGTH, 1), 1, activation)
    expected = model(WINDOWS) if activation else keras.ops.sigmoid(model(WINDOWS))
    if apply_suffix:
        model = keras.Model(model.inputs[0], apply_suffix(model.outputs[0]))
    prepared = bz.prepare_model(model, ["healthy", "worn"], 8000)
    np.testing.assert_allclose(prepared(WINDOWS), np.hstack([1 - expected, expected]), atol=1e-6)
    assert len(bz.prepare_model(prepared).operations) == len(prepared.operations)


def test_prepare_model_opens_a_file_with_an_unregistered_loss(tmp_path):
    class Loss(keras.losses.MeanSquaredError):
        pass

    model = build_sequential((LENGTH, 1), 3)
    model.compile(loss=Loss())
    model.save(tmp_path / "m.keras")
    assert bz.prepare_model(tmp_path / "m.keras").output_shape == (None, 3)


def test_model_on_a_feature_extractor_inherits_rate_and_provenance():
    model = keras.Sequential([bz.create_feature_extractor("spectral.cwru"), layers.Dense(2)])
    card, source = (
        bz.model_card(bz.prepare_model(model, ["a", "b"])),
        bz.model_card(bz.load_model("spectral.cwru")),
    )
    assert (card.sample_rate, card.trained_on, card.familiarity) == (12_000, source.trained_on, None)


def test_finetune_keeps_frozen_layers_and_saves_a_subclassed_model(tmp_path):
    model = build_subclassed((LENGTH, 1), 5)
    model.body.trainable = False
    tuned = bz.finetune(model, TONES, tmp_path / "m.keras", sample_rate=8000, epochs=2)
    assert all(map(np.array_equal, model.get_weights()[:-2], tuned.get_weights()[:-2]))
    assert "Dropout" in tuned.to_json()
    assert tuned.get_weights()[-2].any() and model.classifier.units == 5
    np.testing.assert_allclose(bz.load_model(tmp_path / "m.keras")(WINDOWS), tuned(WINDOWS), atol=1e-6)


def test_finetune_accepts_only_builder_options_that_keep_the_outputs(monkeypatch):
    def build(input_shape, num_classes, dropout=0.1, activation=None):
        hidden = [layers.Flatten(), layers.Dense(4, activation), layers.Dropout(dropout)]
        return keras.Sequential([keras.Input(input_shape), *hidden, layers.Dense(num_classes)])

    monkeypatch.setitem(REGISTRY, "dense", None)
    bz.register_model("dense", build)
    model = bz.create_model("dense", window_length=LENGTH)
    tuned = bz.finetune(model, TONES, sample_rate=8000, epochs=1, dropout=0.25)
    assert '"rate": 0.25' in tuned.to_json() and bz.model_card(tuned).options == {"dropout": 0.25}
    with pytest.raises(bz.InputError, match="change what the trained model computes"):
        bz.finetune(model, TONES, sample_rate=8000, activation="relu")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A registered builder, trained with callbacks on two of three channels. The first has the class."""
    directory = tmp_path_factory.mktemp("channels")
    for index, name in enumerate(CLASS_NAMES):
        (directory / name).mkdir()
        signals = [generate_tone(0, 10 + index), generate_tone(0, 20 + index), generate_tone(index)]
        soundfile.write(directory / name / "a.wav", np.column_stack(signals), 8000, "FLOAT")
    bz.register_model("small", build_sequential)
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2 if epoch == 2 else rate),
        keras.callbacks.EarlyStopping("loss", min_delta=10, patience=3),
        keras.callbacks.ModelCheckpoint(directory.parent / "checkpoint.keras"),
    ]
    options = {
        "window_length": LENGTH,
        "learning_rate": 0.03,
        "callbacks": callbacks,
        "activation": "softmax",
    }
    yield bz.train("small", directory, channel="2,0", **options), directory
    del REGISTRY["small"]


def test_train_applies_callbacks_and_keeps_the_history(trained):
    model, directory = trained
    card = bz.model_card(model)
    assert card.training["history"]["learning_rate"] == pytest.approx([0.03, 0.03, 0.015, 0.015])
    assert model.history.history == card.training["history"] and card.options == {"activation": "softmax"}
    checkpoint_card = bz.model_card(bz.load_model(directory.parent / "checkpoint.keras"))
    assert (checkpoint_card.class_names, checkpoint_card.trained_on) == (CLASS_NAMES, card.trained_on)


def test_channels_of_training_are_the_default_in_evaluate_and_predict(trained):
    model, directory = trained
    card = bz.model_card(model)
    assert (card.input_shape, card.channels) == ((LENGTH, 2), ["2", "0"])
    evaluation = bz.evaluate(model, directory)
    assert evaluation.accuracy > 0.9 and evaluation.confusion == card.training["held_out"]["confusion"]
    assert bz.predict(model, directory / "inner_014" / "a.wav").verdict == "inner_014"
    with pytest.raises(bz.InputError, match=r"3 channel.*takes 2"):
        bz.evaluate(model, directory, channel="all")


def test_evaluate_maps_classes_by_fault_location(trained):
    def generate_channels(index):
        return np.column_stack(
            [generate_tone(index, 1, 10 * LENGTH), generate_tone(0, 30 + index, 10 * LENGTH)]
        )

    data = {"Normal": generate_channels(0), "IR": [generate_channels(1), generate_channels(2)]}
    evaluation = bz.evaluate(trained[0], data, 8000, "all")
    assert (evaluation.class_names, evaluation.confusion) == (["healthy", "inner"], [[10, 0], [0, 20]])


@pytest.mark.parametrize(
    ("builder", "options", "message"),
    [
        ("absent_module:build", {}, "ModuleNotFoundError: No module named 'absent_module'"),
        (lambda shape, count: None, {}, "must return a keras.Model. Received: NoneType"),
        (lambda shape, count: 1 / 0, {}, "ZeroDivisionError"),
        (lambda shape, count: build_sequential(shape, 7), {}, r"shape \(None, 3\).*\(None, 7\)"),
        (lambda shape, count: build_sequential((64, 2), count), {}, "incompatible"),
        (build_sequential, {"depth": 2}, "unexpected keyword argument 'depth'"),
        (build_sequential, {"window_length": 10**9}, "window_length=1000000000"),
    ],
)
def test_create_model_refuses_an_invalid_builder_in_one_line(builder, options, message, monkeypatch):
    monkeypatch.setitem(REGISTRY, "invalid", None)
    bz.register_model("invalid", builder)
    with pytest.raises(bz.InputError, match=message) as error:
        bz.create_model("invalid", 3, **options)
    assert "\n" not in str(error.value)


def test_train_refuses_a_model_that_cannot_learn_the_data():
    model = build_sequential((LENGTH, 1), 2)
    with pytest.raises(bz.InputError, match="2 outputs, but the data has 3 classes"):
        bz.train(model, TONES, sample_rate=8000)
    model = build_sequential((LENGTH, 1), 3)
    model.trainable = False
    with pytest.raises(bz.InputError, match="is frozen"):
        bz.train(model, TONES, sample_rate=8000)


def test_finetune_refuses_another_channel_count():
    data = {name: np.column_stack([tone, tone[::-1]]) for name, tone in TONES.items()}
    with pytest.raises(bz.InputError, match=r"2 channel.*takes 1"):
        bz.finetune("spectral.cwru", data, sample_rate=12_000, channel="all")


def test_load_model_opens_a_layer_that_was_registered_after_saving(tmp_path, monkeypatch):
    class Square(keras.Layer):
        def call(self, x):
            return x * x

    model = keras.Sequential([keras.Input((LENGTH, 1)), Square(), layers.Flatten(), layers.Dense(2)])
    bz.save_model(bz.prepare_model(model), tmp_path / "m.keras")
    with pytest.raises(bz.InputError, match="'Square', which is not registered"):
        bz.load_model(tmp_path / "m.keras")
    monkeypatch.setitem(keras.saving.get_custom_objects(), "Custom>Square", Square)
    assert isinstance(bz.load_model(tmp_path / "m.keras").layers[1], Square)


def test_load_model_imports_no_module_that_the_file_names(trained, tmp_path, monkeypatch):
    (tmp_path / "keras_hub.py").touch()  # Keras itself would import a module of this name.
    monkeypatch.syspath_prepend(tmp_path)
    with zipfile.ZipFile(trained[1].parent / "checkpoint.keras") as archive:
        config = json.loads(archive.read("config.json"))
    config["config"]["layers"][2] |= {"module": "keras_hub", "registered_name": "other>LogMagnitude"}
    with zipfile.ZipFile(tmp_path / "m.keras", "w") as archive:
        archive.writestr("config.json", json.dumps(config))
    with pytest.raises(bz.InputError, match="'other>LogMagnitude', which is not registered"):
        bz.load_model(tmp_path / "m.keras")
    assert "keras_hub" not in sys.modules
