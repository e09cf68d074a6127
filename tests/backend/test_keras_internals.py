import re
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import bearing_zoo as bz
from bearing_zoo.backend.keras_internals import FusedAdam, disable_cudnn, is_seed_state


def test_fused_adam_matches_keras_adam():
    rng = np.random.default_rng(0)
    actual, expected = keras.Variable(np.ones(5, "float32")), keras.Variable(np.ones(5, "float32"))
    fused, stock = FusedAdam([]), keras.optimizers.Adam()
    for _ in range(5):
        gradient = tf.constant(rng.standard_normal(5, np.float32))
        fused.apply([gradient], [actual])
        stock.apply([gradient], [expected])
    np.testing.assert_allclose(actual.numpy() - 1, expected.numpy() - 1, rtol=1e-3)


def test_is_seed_state_finds_dropout_generator():
    assert [is_seed_state(variable) for variable in keras.layers.Dropout(0.5).variables] == [True]


def test_disable_cudnn_reaches_both_directions():
    layer = keras.layers.Bidirectional(keras.layers.GRU(2))
    disable_cudnn(keras.Sequential([layer]))
    assert layer.forward_layer.use_cudnn is layer.backward_layer.use_cudnn is False


def test_private_keras_api_is_confined_to_one_module():
    pattern = re.compile(r"keras\.src|\b(model|layer|optimizer|variable)\._[a-z]|seed_generator_state")
    paths = Path(bz.__file__).parent.rglob("*.py")
    assert [path.name for path in paths if pattern.search(path.read_text("utf-8"))] == ["keras_internals.py"]
