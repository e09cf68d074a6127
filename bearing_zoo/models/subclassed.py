"""Conversion of subclassed models to functional ones, which can be copied, saved and opened without code.

Keras does not record the constructor arguments of a subclassed model, so few of them can be serialized.
"""

import inspect
from typing import Any

import keras
import numpy as np


def is_subclassed(layer: Any) -> bool:
    return isinstance(layer, keras.Model) and not isinstance(layer, keras.Function | keras.Sequential)


def contains_subclassed(layer: Any) -> bool:
    return isinstance(layer, keras.Model) and (
        is_subclassed(layer) or any(map(contains_subclassed, layer.layers))
    )


def convert_subclassed(layer: Any) -> Any:
    """Return `layer`, with its subclassed models traced unless they are serializable. Weights are shared."""
    is_serializable = type(layer).get_config is not keras.Model.get_config
    if is_subclassed(layer):
        is_registered = keras.saving.get_registered_name(type(layer)) != type(layer).__name__
        layer = layer if is_serializable and is_registered else trace_model(layer) or layer
    if is_subclassed(layer) or not contains_subclassed(layer):
        return layer
    inputs = layer.input if isinstance(layer, keras.Function) else None
    return keras.models.clone_model(layer, inputs, convert_subclassed)


def trace_model(model: keras.Model) -> keras.Model | None:
    """Return a functional model of the layers of a built, subclassed `model`, or None if none is equivalent.

    `call` is traced in training mode, to include a layer that it applies only then, such as dropout.
    """

    def call_layer(layer: Any, *args: Any, **kwargs: Any) -> Any:
        return layer(*args, **{key: x for key, x in kwargs.items() if key != "training" or x is False})

    try:
        inputs = keras.Input(model.get_build_config()["input_shape"][1:])
        mode = {"training": True} if "training" in inspect.signature(model.call).parameters else {}
        graph = keras.Model(inputs, model.call(inputs, **mode), name=model.name)
        graph = keras.models.clone_model(graph, clone_function=lambda x: x, call_function=call_layer)
        probes = np.random.default_rng(0).normal(size=(2, *inputs.shape[1:])).astype("float32")
        is_equivalent = np.allclose(graph(probes), model(probes, training=False), 1e-4, 1e-6)
    except Exception:  # `call` is the user's code, and may use operations that have no symbolic form.
        return None
    return graph if is_equivalent and len(graph.weights) == len(model.weights) else None
