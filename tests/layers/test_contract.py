"""The shared test of every registered layer: serialization, precision, saving and export."""

import json
import pkgutil
from importlib import import_module
from typing import NamedTuple

import keras
import numpy as np
import pytest
import tensorflow as tf

from bearing_zoo import layers
from bearing_zoo.layers.envelope_spectra import VIEW_COUNT
from bearing_zoo.layers.order_grid import ORDERS
from bearing_zoo.models.familiarity import fit_familiarity


class Case(NamedTuple):
    """`config` has non-default constructor arguments, and `inputs` the positional arguments of a call."""

    config: dict
    inputs: list
    is_differentiable: bool = True


def generate_noise(*shape):
    return np.random.default_rng(0).standard_normal((2, *shape), np.float32)


def repeat_row(value):
    return np.float32([value, value])


WINDOWS, SEQUENCES = generate_noise(1024, 1), generate_noise(16, 8)
SPECTRA = np.square(generate_noise(len(ORDERS), VIEW_COUNT))
SAMPLE_RATE, RPM, REVOLUTIONS, FAULT_ORDERS = map(repeat_row, (4096, 1800, 30, [5.4, 3.6, 4.7, 0.4]))
LINES, FRAMES = np.square(generate_noise(512, 52)), np.square(generate_noise(64, 35))
CASES = {
    "CombFeatures": Case(
        {}, [LINES, LINES, LINES[..., :1], repeat_row([0.5, 0.5]), REVOLUTIONS, FAULT_ORDERS], False
    ),
    "CombSamples": Case({}, [generate_noise(1280, 5)]),
    "OrderLines": Case(
        {}, [np.square(generate_noise(1280, 51)) + 1, np.ones((2, 1280, 51), "float32")], False
    ),
    "OrderProfiles": Case({}, [generate_noise(1280, 5), generate_noise(4096)], False),
    "FaultGates": Case({}, [generate_noise(3, 15)]),
    "FrameMoments": Case({}, [generate_noise(256)]),
    "ModulationSpectra": Case({}, [generate_noise(250, 2)]),
    "NarrowbandEnvelopes": Case({}, [generate_noise(4096)], False),
    "PooledEnvelopes": Case({}, [FRAMES[..., :32]], False),
    "SegmentResampling": Case({}, [generate_noise(1024), SAMPLE_RATE, RPM, FAULT_ORDERS], False),
    "SegmentStatistics": Case({}, [FRAMES], False),
    "SpectralLines": Case({}, [LINES, 1 + LINES[:, ::-1]], False),
    "SpeedSearch": Case({}, [LINES[..., :2], REVOLUTIONS, FAULT_ORDERS, repeat_row(1)], False),
    "BandEnvelopes": Case({"bands": 8}, [WINDOWS]),
    "BidirectionalCrossAttention": Case({"num_heads": 2, "head_dim": 4}, [[SEQUENCES, SEQUENCES[:, :3]]]),
    "CABA": Case({"kernel_size": 5}, [SEQUENCES]),
    "CBAM": Case({"reduction": 2, "kernel_size": 3}, [SEQUENCES]),
    "Despike": Case({"threshold": 4.0}, [WINDOWS]),
    "ECA": Case({"kernel_size": 5}, [SEQUENCES]),
    "EnvelopeSpectra": Case({}, [generate_noise(4096), SAMPLE_RATE, RPM], False),
    "FamiliarityScore": Case({"description": fit_familiarity(WINDOWS, np.zeros(2))}, [WINDOWS], False),
    "FaultEvidence": Case(
        {}, [[SPECTRA, SPECTRA, REVOLUTIONS, repeat_row(1)], SAMPLE_RATE, RPM, FAULT_ORDERS], False
    ),
    "FrequencyFeatures": Case({"bands": ["mid"]}, [WINDOWS]),
    "GAFEncoder": Case({"rows": 16, "reduction": "decimate"}, [WINDOWS]),
    "LogSpectrum": Case({}, [WINDOWS]),
    "Metadata": Case({"card": "[]"}, [SEQUENCES]),
    "SeqAttention": Case({}, [SEQUENCES]),
    "SpeedRefinement": Case({}, [SPECTRA, REVOLUTIONS, RPM, FAULT_ORDERS], False),
    "SpeedTemplates": Case({"templates": 3, "speeds": 5, "step": 0.01}, [generate_noise(128)]),
    "SqueezeExcite": Case({"reduction": 2}, [SEQUENCES]),
    "Standardize": Case({"limit": 9.0}, [SEQUENCES]),
    "TimeFeatures": Case({}, [WINDOWS]),
    "UnitRMS": Case({}, [WINDOWS]),
}
for_each_layer = pytest.mark.parametrize("name", CASES)


def create_layer(name, **kwargs):
    return getattr(layers, name)(**CASES[name].config, name=name, **kwargs)


def call_layer(layer, inputs=None):
    inputs = inputs or keras.tree.map_structure(tf.constant, CASES[layer.name].inputs)
    return keras.tree.flatten(layer(*inputs))


def assert_outputs_match(actual, expected, tolerance=0):
    for actual_output, expected_output in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_output, expected_output, rtol=tolerance, atol=tolerance)


@pytest.fixture(scope="module")
def model():
    """One model holds all layers side by side, so that it is saved and exported only once."""
    inputs, outputs = [], {}
    for name, case in CASES.items():
        arguments = keras.tree.map_structure(lambda array: keras.Input(array.shape[1:]), case.inputs)
        inputs += keras.tree.flatten(arguments)
        outputs[name] = call_layer(create_layer(name), arguments)
    model = keras.Model(inputs, outputs)
    rng = np.random.default_rng(0)
    model.set_weights([weight + rng.uniform(0.1, 0.2, weight.shape) for weight in model.get_weights()])
    return model


@pytest.fixture(scope="module")
def expected_outputs(model):
    return {name: call_layer(model.get_layer(name)) for name in CASES}


@pytest.fixture(scope="module")
def loaded_model(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("layers") / "model.keras"
    model.save(path)
    return keras.saving.load_model(path, safe_mode=True)


@pytest.fixture(scope="module")
def exported_outputs(model, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("layers") / "saved_model")
    inputs = keras.tree.flatten([case.inputs for case in CASES.values()])
    # AutoGraph and a serving signature, which `model.export` adds, are left out because they are slow.
    specs = [tf.TensorSpec((None, *array.shape[1:])) for array in inputs]
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    module.serve = tf.function(lambda *tensors: model(list(tensors)), specs, autograph=False)
    tf.saved_model.save(module, path, signatures={})
    loaded = tf.saved_model.load(path)
    return loaded.serve(*inputs)


def test_every_registered_layer_has_a_case():
    for module in pkgutil.walk_packages(layers.__path__, "bearing_zoo.layers."):
        import_module(module.name)
    registered = {
        value.__name__
        for key, value in keras.saving.get_custom_objects().items()
        if key.startswith("bearing_zoo>") and isinstance(value, type) and issubclass(value, keras.Layer)
    }
    assert registered == set(layers.__all__) == set(CASES)


@for_each_layer
def test_declared_output_shape_is_the_actual_shape(name, model, expected_outputs):
    assert [(2, *tensor.shape[1:]) for tensor in model.output[name]] == [
        tuple(output.shape) for output in expected_outputs[name]
    ]


@for_each_layer
def test_json_serialization_preserves_config_and_outputs(name, model, expected_outputs):
    layer = model.get_layer(name)
    serialized = json.dumps(keras.saving.serialize_keras_object(layer))
    restored = keras.saving.deserialize_keras_object(json.loads(serialized))
    restored.set_weights(layer.get_weights())
    assert CASES[name].config.items() <= restored.get_config().items()
    assert_outputs_match(call_layer(restored), expected_outputs[name])


@for_each_layer
def test_keras_file_preserves_outputs(name, loaded_model, expected_outputs):
    assert_outputs_match(call_layer(loaded_model.get_layer(name)), expected_outputs[name])


@for_each_layer
def test_savedmodel_export_preserves_outputs(name, exported_outputs, expected_outputs):
    assert_outputs_match(exported_outputs[name], expected_outputs[name], tolerance=1e-3)


@for_each_layer
@pytest.mark.parametrize("policy", ["float32", "mixed_float16", "mixed_bfloat16"])
def test_outputs_and_gradients_are_finite_float32_at_any_scale(name, policy):
    layer = create_layer(name, dtype=policy)
    for scale in (0, 1e-6, 1e4):
        first, *others = [tf.constant(array) for array in keras.tree.flatten(CASES[name].inputs)]
        first *= scale
        with tf.GradientTape() as tape:
            tape.watch(first)
            results = call_layer(layer, keras.tree.pack_sequence_as(CASES[name].inputs, [first, *others]))
        if CASES[name].is_differentiable:
            results += tape.gradient(results, [first, *(weight.value for weight in layer.trainable_weights)])
        for result in map(tf.convert_to_tensor, results):
            assert result.dtype == tf.float32 and np.isfinite(result).all(), scale
