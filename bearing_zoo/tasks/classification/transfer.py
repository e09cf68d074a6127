"""Conversion between plain Keras models and the zoo's classifiers. Each function returns a copy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from bearing_zoo.backend.cloning import clone_model, list_custom_layers
from bearing_zoo.backend.forward import predict_probabilities
from bearing_zoo.backend.keras_internals import get_producer, list_layers
from bearing_zoo.errors import InputError
from bearing_zoo.layers import Metadata
from bearing_zoo.models import blocks
from bearing_zoo.models.card import ModelCard, get_input_shape, has_card, update_card
from bearing_zoo.models.registry import REGISTRY, check_class_names, check_input_shape, translate_model_errors
from bearing_zoo.models.subclassed import is_subclassed, trace_model
from bearing_zoo.presets import ModelSource, open_model
from bearing_zoo.signal.windowing import WINDOW_LENGTH
from bearing_zoo.tasks.classification.feature_prototypes import fit_model_familiarity

_NORMALIZATION_TYPES = (keras.layers.BatchNormalization, keras.layers.LayerNormalization)


def create_feature_extractor(model: ModelSource) -> keras.Model:
    """Copy a classifier up to the input of its head, which is its last layer with weights.

    The copy carries the sample rate and the training provenance, which `prepare_model` recovers from any
    model that is built on it.

    Args:
        model: str, Path or keras.Model. A preset, a `.keras` file or any Keras classifier.

    Returns:
        A `keras.Model` from windows to features of shape `(batch, feature_count)`.

    Raises:
        InputError: If `model` is no window classifier, or has no single head.

    Examples:
        >>> create_feature_extractor("spectral.cwru").output_shape
        (None, 96)
    """
    windows, features, card = _copy_backbone(open_model(model))
    return blocks.append_metadata(windows, features, replace(card, class_names=[]), "features")


def replace_head(model: ModelSource, class_names: Sequence[str]) -> keras.Model:
    """Copy a classifier, and give the copy a new softmax layer, named `head`, for other classes.

    The head starts at zero, so that the other layers get no random gradient. The card keeps the sample rate
    and the provenance. It loses the familiarity statistics, which `prepare_model` computes from new windows.

    Args:
        model: str, Path or keras.Model. A preset, a `.keras` file or any Keras classifier.
        class_names: sequence of str. One name for each output.

    Returns:
        An uncompiled `keras.Model`. Frozen layers are still frozen.

    Raises:
        InputError: If `model` is no window classifier or has no single head, or a name repeats.

    Examples:
        >>> replace_head("spectral.cwru", ["healthy", "worn"]).output_shape
        (None, 2)
    """
    names = check_class_names(class_names)
    windows, features, card = _copy_backbone(open_model(model))
    classifier = blocks.assemble_classifier(windows, features, len(names), kernel_initializer="zeros")
    return blocks.attach_card(classifier, replace(card, class_names=names))


def prepare_model(
    model: ModelSource,
    class_names: Sequence[str] | None = None,
    sample_rate: float | None = None,
    windows: np.ndarray | None = None,
    *,
    unit: str | None = None,
    input_shape: tuple[int | None, int] | None = None,
) -> keras.Model:
    """Copy any Keras classifier, and add the model card that `predict`, `evaluate` and `export` read.

    Logits and sigmoid outputs are converted to probabilities that sum to 1. Arguments that are None keep
    the values of the card that the model, or a feature extractor inside it, already has.

    Args:
        model: str, Path or keras.Model. A Sequential, functional or subclassed model, or its file.
        class_names: sequence of str or None, default None. The name of each output, in order. Without a
            card, None means `"0"`, `"1"` and so on.
        sample_rate: float or None, default None. The rate in Hz of the windows that it was trained on.
        windows: array or None, default None. Training windows, `(count, window_length, num_channels)`.
            With them, `predict` detects recordings that are out of their distribution.
        unit: str or None, default None. The unit of the windows.
        input_shape: pair of int or None, default None. `(window_length, num_channels)`, for a model that
            does not fix them. None means the shape of `windows`, or else of the model's input.

    Returns:
        A functional `keras.Model` from windows to probabilities.

    Raises:
        InputError: If the model cannot be copied, or does not match `class_names` or `windows`.

    Examples:
        >>> from bearing_zoo import model_card
        >>> plain = keras.Sequential([keras.Input((512, 1)), keras.layers.Flatten(), keras.layers.Dense(2)])
        >>> model_card(prepare_model(plain, ["healthy", "worn"], sample_rate=8000)).window_length
        512
    """
    if sample_rate is not None and not 0 < sample_rate < np.inf:
        raise InputError(f"`sample_rate` must be a positive number of Hz. Received: {sample_rate}.")
    if windows is not None:
        windows = np.atleast_3d(np.asarray(windows, np.float32))
        input_shape = input_shape or windows.shape[1:]
        if windows.shape[1:] != tuple(input_shape) or len(windows) < 2 or not np.isfinite(windows).all():
            raise InputError(f"`windows` must be 2 or more finite windows. Received: shape {windows.shape}.")
    clone, card = _copy_model(open_model(model), input_shape)
    numbers = [str(index) for index in range(max(clone.outputs[0].shape[-1] or 0, 2))]
    names = check_class_names((card.class_names or numbers) if class_names is None else class_names)
    sample_rate = float(sample_rate) if sample_rate else card.sample_rate
    if sample_rate != card.sample_rate:
        card = replace(card, familiarity=None)
    with translate_model_errors(card.architecture):
        card = replace(card, class_names=names, sample_rate=sample_rate, unit=unit or card.unit)
        prepared = blocks.attach_card(clone, card)
    if windows is not None:
        labels = predict_probabilities(prepared, windows).argmax(axis=1)
        update_card(prepared, familiarity=fit_model_familiarity(windows, labels, prepared))
    return prepared


def _copy_model(model: keras.Model, input_shape: Any = None) -> tuple[keras.Model, ModelCard]:
    """Return a functional copy without the card layer, and the card that the model has or inherits."""
    cards = [ModelCard.from_json(x.card) for x in list_layers(model) if isinstance(x, Metadata)]
    card = ModelCard.from_json(model.layers[-1].card) if has_card(model) else None
    if card is None:
        name = "custom" if model.name in REGISTRY else model.name
        base = replace(cards[0], familiarity=None, training={}, options={}) if cards else ModelCard(name, [])
        card = replace(base, architecture=name, class_names=[])
    if card.task != "classification":
        raise InputError(f"The {card.architecture} model is no window classifier. Use bearing-zoo finetune.")
    length, channel_count = input_shape or get_input_shape(model)
    length, channel_count = length or WINDOW_LENGTH, channel_count or 1
    check_input_shape(length, channel_count)
    if (length, channel_count) != card.input_shape:
        card = replace(card, familiarity=None, window_length=length, num_channels=channel_count)
    remedy = f"It must accept windows of shape {card.input_shape}, and be serializable."
    with translate_model_errors(card.architecture, remedy):
        if has_card(model):  # Its layers may accept another shape, as convolutions with global pooling do.
            graph = keras.Model(model.input, get_producer(model.output)[1][0])
            clone = clone_model(graph, inputs=blocks.create_window_input(card.input_shape))
        else:
            graph = keras.Model(*blocks.get_graph(model, card.input_shape))
            clone = clone_model(graph)
        if list_custom_layers(graph) and graph.input_shape == clone.input_shape:
            probes = np.random.default_rng(0).normal(size=(2, *card.input_shape)).astype("float32")
            if not np.allclose(graph(probes, training=False), clone(probes, training=False), 1e-3, 1e-4):
                raise InputError("its copy gives other outputs. Return every setting from get_config.")
    return clone, card


def _copy_backbone(model: keras.Model) -> tuple[Any, Any, ModelCard]:
    """Return the input and the features of a copy, and its card without what describes the old classes."""
    clone, card = _copy_model(model)
    with translate_model_errors(card.architecture):
        features = _find_head_input(clone)
        if len(features.shape) > 2:  # The head is a convolution.
            features = keras.ops.mean(features, axis=tuple(range(1, len(features.shape) - 1)))
    return clone.input, features, replace(card, familiarity=None, training={})


def _find_head_input(model: keras.Model) -> Any:
    """Follow the graph back from the output to the last layer with weights, inside nested models too."""
    x = model.outputs[0]
    while True:
        operation, inputs = get_producer(x)
        # Two inputs of one column are the two probabilities of a binary classifier.
        if not inputs or (len(inputs) > 1 and inputs[-1].shape[1:] != (1,)):
            raise InputError("its output does not come from one layer with weights. End it in a Dense layer.")
        x = inputs[-1]
        if getattr(operation, "weights", None) and not isinstance(operation, _NORMALIZATION_TYPES):
            break
    if not isinstance(operation, keras.Model):
        return x
    if (nested := trace_model(operation) if is_subclassed(operation) else operation) is None:
        raise InputError("its head cannot be separated. Use only Keras layers and keras.ops in `call`.")
    features = _find_head_input(nested)
    return (
        x if features is nested.inputs[0] else keras.Model(nested.inputs[0], features, name=operation.name)(x)
    )
