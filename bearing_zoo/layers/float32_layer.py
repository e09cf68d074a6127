"""The base class of the zoo's layers, whose arithmetic would overflow or lose precision in 16 bits."""

import inspect
from typing import Any

import keras


class Float32Layer(keras.layers.Layer):
    """Computes and returns float32 under any precision policy.

    A subclass stores each constructor argument in the attribute of the same name, from which `get_config`
    reads it. It overrides `compute_output_shape` if its output shape differs from its input shape.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        names = [name for name in inspect.signature(type(self).__init__).parameters if name in vars(self)]
        return {**{name: getattr(self, name) for name in names}, **super().get_config()}
