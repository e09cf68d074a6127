"""The graph that all window classifiers share: the input, the softmax head and the card."""

import re
from itertools import count
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from bearing_zoo.errors import InputError
from bearing_zoo.layers import Metadata
from bearing_zoo.models.card import CARD_LAYER_NAME, ModelCard
from bearing_zoo.models.subclassed import contains_subclassed, convert_subclassed
from bearing_zoo.signal.windowing import WINDOW_LENGTH

HEAD_LAYER_NAME = "head"
Shape = tuple[int, int]


def create_window_input(input_shape: Shape) -> Any:
    return keras.Input(input_shape, name="windows")


def require_paper_shape(input_shape: Shape) -> None:
    if input_shape != (WINDOW_LENGTH, 1):
        raise InputError(
            f"its paper fixes window_length={WINDOW_LENGTH} and num_channels=1. Received: {input_shape}. "
            "For other shapes, use wdcnn, resnet, cnn1d or spectral."
        )


def pad_windows(x: Any, sample_count: int) -> Any:
    """Append `sample_count` zeros to each window. For 0, no layer is added."""
    return layers.ZeroPadding1D((0, sample_count))(x) if sample_count else x


def apply_batch_norm(x: Any) -> Any:
    # An epoch can be 19 steps long. With Keras's 0.99 the statistics would lag many epochs behind.
    return layers.BatchNormalization(momentum=0.9)(x)


def assemble_classifier(windows: Any, features: Any, num_classes: int, **head_options: Any) -> keras.Model:
    """Finish a graph with the softmax head."""
    _release_name(windows, features, HEAD_LAYER_NAME)
    head = layers.Dense(num_classes, "softmax", dtype="float32", name=HEAD_LAYER_NAME, **head_options)
    return keras.Model(windows, head(features))


def get_head_weights(model: keras.Model) -> list[keras.Variable]:
    """Return the weights that train during `head_epochs`: all of them, if no layer is named `head`."""
    return next((layer for layer in model.layers if layer.name == HEAD_LAYER_NAME), model).weights


def attach_card(model: keras.Model, card: ModelCard) -> keras.Model:
    """Return a functional model from windows to probabilities and `card`, made of the layers of `model`."""
    windows, outputs = get_graph(model, card.input_shape)
    class_count = len(card.class_names)
    shape = getattr(outputs, "shape", type(outputs).__name__)
    if shape[1:] != (class_count,) and (shape[1:], class_count) != ((1,), 2):
        raise InputError(
            f"its output must have shape (None, {class_count}), for the classes. Received: {shape}."
        )
    outputs = _convert_to_probabilities(keras.Model(windows, outputs), class_count)
    return append_metadata(windows, outputs, card, CARD_LAYER_NAME)


def append_metadata(windows: Any, outputs: Any, card: ModelCard, name: str) -> keras.Model:
    _release_name(windows, outputs, name)
    model_name = re.sub(r"\W", "_", card.architecture, flags=re.ASCII).lstrip("_")  # A valid scope name.
    return keras.Model(windows, Metadata(card.to_json(), name=name)(outputs), name=model_name or None)


def _release_name(windows: Any, outputs: Any, name: str) -> None:
    """Rename the layer called `name`, if the graph has one: Keras requires unique names."""
    graph_layers = {} if outputs is windows else {x.name: x for x in keras.Model(windows, outputs).layers}
    if name in graph_layers:
        graph_layers[name].name = next(n for i in count(1) if (n := f"{name}_{i}") not in graph_layers)


def get_graph(model: keras.Model, input_shape: Shape) -> tuple[Any, Any]:
    """Return the symbolic input and output of `model`. A model without a graph for that shape is nested."""
    inputs = getattr(model, "inputs", None) or []
    if len(inputs) > 1:
        raise InputError(f"it must have one input, the windows. Received: {len(inputs)} inputs.")
    if inputs and (inputs[0].shape, inputs[0].dtype) == ((None, *input_shape), "float32"):
        windows, outputs = inputs[0], model.outputs[0] if len(model.outputs) == 1 else model.outputs
    else:
        windows = create_window_input(input_shape)
        lacks_channel_axis = inputs and inputs[0].shape[1:] == input_shape[:1]
        outputs = model(layers.Flatten()(windows) if lacks_channel_axis else windows)
    if contains_subclassed(model):
        outputs = convert_subclassed(keras.Model(windows, outputs)).output
    return windows, outputs


def _convert_to_probabilities(model: keras.Model, class_count: int) -> Any:
    """Return the output of `model`, whether softmax, sigmoid or logits, as class probabilities."""
    outputs, names = model.output, _list_final_functions(model)
    if names[0] == "softmax" and outputs.shape[1] == class_count and not contains_subclassed(model):
        return outputs
    probes = np.random.default_rng(0).normal(size=(4, *model.input_shape[1:])).astype("float32")
    values = ops.convert_to_numpy(model(probes, training=False)).astype("float32")
    is_sigmoid = "sigmoid" in names and 0 <= values.min() <= values.max() <= 1
    if outputs.shape[1] < class_count:  # One output: the second class's probability or logit.
        outputs = outputs if is_sigmoid else ops.sigmoid(outputs)
        return layers.Concatenate(dtype="float32")([1 - outputs, outputs])
    if is_sigmoid:
        outputs = ops.log(outputs + 1e-12)
    elif values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=1e-2):
        return outputs
    return layers.Activation("softmax", dtype="float32")(outputs)


def _list_final_functions(model: keras.Model) -> list[str]:
    """Name each operation's activation, or else its type, from the output back to weights or a merge."""
    names, stack = [], [model]
    while stack:
        if isinstance(x := stack.pop(), keras.Model) and x.layers:
            stack += getattr(x, "operations", x.layers)
            continue
        names.append(getattr(getattr(x, "activation", type(x)), "__name__", "").lower())
        if getattr(x, "weights", None) or isinstance(x, layers.Concatenate):
            break
    return names
