"""Execution of a functional model, with equivalent but faster kernels substituted for some layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import keras

from bearing_zoo.backend.keras_internals import run_graph

_STOCK_GRU_CONFIG = {
    "activation": "tanh",
    "recurrent_activation": "sigmoid",
    "reset_after": True,
    "use_bias": True,
    "return_sequences": True,
    "return_state": False,
    "stateful": False,
    "dropout": 0,
    "recurrent_dropout": 0,
}


@dataclass(frozen=True, eq=False)
class LayerCall:
    """A call of `layer` on the tensor `x`, which is the output of the call `producer`."""

    layer: Any
    x: Any
    training: bool
    producer: "LayerCall | None"

    def matches(self, layer_type: type[keras.Layer], **config: Any) -> bool:
        """Return whether the layer's type is exactly `layer_type` and its configuration includes `config`."""
        return type(self.layer) is layer_type and config.items() <= self.layer.get_config().items()

    def get_gru_weights(self) -> list[tuple[Any, Any]]:
        """Return (forward, backward) pairs of a stock bidirectional GRU's weights, or an empty list."""
        if not self.matches(keras.layers.Bidirectional, merge_mode="concat"):
            return []
        directions = (self.layer.forward_layer, self.layer.backward_layer)
        config = _STOCK_GRU_CONFIG | {"units": getattr(directions[0], "units", None)}
        if not all(replace(self, layer=gru).matches(keras.layers.GRU, **config) for gru in directions):
            return []
        if directions[0].go_backwards:
            return []
        return [(a.value, b.value) for a, b in zip(*(gru.weights for gru in directions), strict=True)]


Kernel = Callable[[LayerCall], Any]  # Returns the call's output, or None if it does not support the call.


def call_with_kernels(kernels: Sequence[Kernel], model: keras.Model, windows: Any, training: bool) -> Any:
    """Compute `model(windows, training=training)`, for use in a traced graph with a fixed batch size."""
    producers: dict[int, LayerCall] = {}
    outputs = []  # Keeps each tensor alive, so that its id stays unique.

    def call_operation(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(layer, keras.layers.Layer) or not args:
            return layer(*args, **kwargs)
        call = LayerCall(layer, args[0], training, producers.get(id(args[0])))
        options = [value for name, value in kwargs.items() if name != "training" and value is not None]
        is_plain = len(args) == 1 and not (options or layer.activity_regularizer)  # No mask or initial state.
        output = next(
            (result for kernel in kernels if is_plain and (result := kernel(call)) is not None), None
        )
        outputs.append(layer(*args, **kwargs | {"training": training}) if output is None else output)
        if is_plain:
            producers[id(outputs[-1])] = call
        return outputs[-1]

    return run_graph(model, windows, call_operation)
