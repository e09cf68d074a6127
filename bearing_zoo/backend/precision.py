"""Selection of a precision policy."""

from typing import get_args

import keras

from bearing_zoo.backend.cloning import clone_model, list_custom_layers
from bearing_zoo.backend.keras_internals import disable_cudnn
from bearing_zoo.backend.policies import Precision
from bearing_zoo.errors import InputError
from bearing_zoo.utils.hardware import has_bfloat16

_MIN_BFLOAT16_PARAMETERS = 50_000  # On a CPU, casts cost a smaller convolution more than bfloat16 saves.


def resolve_precision(precision: str, model: keras.Model) -> str:
    """Return `precision`, or for `auto` the fastest policy for `model` on this device."""
    if precision not in get_args(Precision):
        raise InputError(f"precision must be one of {', '.join(get_args(Precision))}. Received: {precision}.")
    if precision != "auto":
        return precision
    if not has_only_known_layers(model):  # A user's layer may not support 16 bits.
        return "float32"
    import tensorflow as tf  # The JAX engine imports this module, but not TensorFlow.

    if gpus := tf.config.get_visible_devices("GPU"):
        major, _ = tf.config.experimental.get_device_details(gpus[0]).get("compute_capability", (0, 0))
        return "mixed_bfloat16" if major >= 8 else "mixed_float16" if major == 7 else "float32"
    size = max((x.count_params() for x in model.layers if isinstance(x, keras.layers.Conv1D)), default=0)
    return "mixed_bfloat16" if size > _MIN_BFLOAT16_PARAMETERS and has_bfloat16() else "float32"


def has_only_known_layers(model: keras.Model) -> bool:
    """Return whether `model` is a flat graph of Keras's and this package's layers, fixed by its config."""

    def is_known(layer: keras.Layer) -> bool:
        activation_module = getattr(getattr(layer, "activation", None), "__module__", "keras.")
        is_opaque = isinstance(layer, keras.Model | keras.layers.Lambda | keras.layers.Normalization)
        return not is_opaque and activation_module.startswith("keras.")

    return all(map(is_known, model.layers)) and not list_custom_layers(model)


def clone_for_export(model: keras.Model) -> keras.Model:
    """Return a float32 clone with the weights of `model`, whose graph runs on any device."""
    clone = clone_model(model, "float32")
    disable_cudnn(clone)
    return clone
