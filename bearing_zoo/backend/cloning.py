"""Independent copies of any Keras model: Sequential, functional, nested or subclassed."""

from typing import Any

import keras

from bearing_zoo.backend.keras_internals import list_layers


def clone_model(model: keras.Model, policy: str | None = None, inputs: Any = None) -> keras.Model:
    """Copy a functional model, with the weights and the `trainable` flags of all nested layers.

    With `policy`, the copy has that dtype policy, except in layers with a softmax. `inputs` replaces the
    symbolic input.
    """
    pairs = []

    def clone_operation(operation: Any) -> Any:
        if isinstance(operation, keras.layers.Lambda):
            return operation  # It has no state, and Keras refuses to deserialize a Python lambda.
        config = operation.get_config()
        if not isinstance(operation, keras.Layer):
            return type(operation).from_config(config)
        is_softmax = config.get("activation") == "softmax" or isinstance(operation, keras.layers.Softmax)
        if policy and not is_softmax and not isinstance(operation, keras.layers.MultiHeadAttention):
            config = _replace_dtype(config, policy)
        pairs.append((operation, type(operation).from_config(config)))
        return pairs[-1][1]

    # The scope resolves users' sublayers that are not registered. A new model has no compile state to copy.
    with keras.saving.custom_object_scope({type(x).__name__: type(x) for x in list_custom_layers(model)}):
        graph = keras.Model(model.input, model.output, name=model.name) if model.compiled else model
        clone = keras.models.clone_model(graph, inputs, clone_operation, recursive=True)
    for layer, layer_clone in pairs:
        layer_clone.set_weights(layer.get_weights())
        for sublayer, sublayer_clone in zip(list_layers(layer), list_layers(layer_clone), strict=True):
            sublayer_clone.trainable = sublayer.trainable
            if hasattr(sublayer_clone, "finalize_state"):  # Normalization caches its weights.
                sublayer_clone.finalize_state()
        for weight, weight_clone in zip(layer.weights, layer_clone.weights, strict=True):
            weight_clone.trainable = weight.trainable
    return clone


def list_custom_layers(model: keras.Model) -> list[keras.Layer]:
    """Return the layers, at any depth, whose class belongs to neither Keras nor this package."""
    return [x for x in list_layers(model) if not type(x).__module__.startswith(("keras.", "bearing_zoo."))]


def _replace_dtype(config: Any, policy: str) -> Any:
    if not isinstance(config, dict):
        return config
    return {key: policy if key == "dtype" else _replace_dtype(value, policy) for key, value in config.items()}
