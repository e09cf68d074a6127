import keras
import numpy as np
import pytest

import bearing_zoo as bz


def test_head_width_must_match_the_class_names(tmp_path):
    base = bz.load_model("spectral.cwru")
    head = keras.layers.Dense(3, activation="softmax", name="head")(base.get_layer("head").input)
    model = keras.Model(base.input, base.layers[-1](head))
    model.save(tmp_path / "three.keras")
    recording = bz.Recording(np.random.default_rng(0).standard_normal(4096, "float32"), 12_000)
    for operation in (
        lambda: bz.predict(model, recording),
        lambda: bz.evaluate(model, {"healthy": recording}),
        lambda: bz.export(model, tmp_path / "served"),
        lambda: bz.load_model(tmp_path / "three.keras"),
    ):
        with pytest.raises(bz.InputError, match="3 outputs, but its card has 10 class names"):
            operation()
    assert not (tmp_path / "served").exists()


def test_keras_file_without_a_card_is_not_reported_as_damaged(tmp_path):
    keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)]).save(tmp_path / "plain.keras")
    with pytest.raises(
        bz.InputError, match=r"plain\.keras: is a Keras model without a bearing_zoo model card"
    ):
        bz.load_model(tmp_path / "plain.keras")
