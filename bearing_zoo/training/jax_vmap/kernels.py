"""Kernels that remain fast under `jax.vmap`, where each run of a stack has its own weights."""

from typing import Any

import jax
import numpy as np
from jax import numpy as jnp
from keras import layers

from bearing_zoo.backend.kernel_dispatch import Kernel, LayerCall


def apply_convolution(call: LayerCall) -> Any:
    """Compute a matrix product. Under `vmap`, the stock layer would become a slow grouped convolution."""
    layer = call.layer
    config = {"groups": 1, "use_bias": True, "data_format": "channels_last"}
    if not any(call.matches(layer_type, **config) for layer_type in (layers.Conv1D, layers.Conv2D)):
        return None
    if max(layer.dilation_rate) > 1 or layer.padding == "causal":
        return None
    padding = layer.padding.upper()
    pads = jax.lax.padtype_to_pads(call.x.shape[1:-1], layer.kernel_size, layer.strides, padding)
    x = jnp.pad(call.x.astype(layer.compute_dtype), [(0, 0), *pads, (0, 0)])
    spans = np.subtract(x.shape[1:-1], layer.kernel_size) + 1
    taps = [x[:, *map(slice, start, start + spans, layer.strides)] for start in np.ndindex(layer.kernel_size)]
    kernel, bias = (weight.value.astype(x.dtype) for weight in (layer.kernel, layer.bias))
    return layer.activation(jnp.concatenate(taps, axis=-1) @ kernel.reshape(-1, layer.filters) + bias)


def apply_max_pooling(call: LayerCall) -> Any:
    """Compute a reshape and a maximum, which XLA fuses with the operations around it."""
    if not call.matches(layers.MaxPooling1D, padding="valid", data_format="channels_last"):
        return None
    (batch, steps, channels), (size,) = call.x.shape, call.layer.pool_size
    if call.layer.strides != (size,) or steps % size:
        return None
    return call.x.reshape(batch, -1, size, channels).max(axis=2).astype(call.layer.compute_dtype)


def apply_bidirectional_gru(call: LayerCall) -> Any:
    """Run both directions in one float32 loop, because kernel launches dominate the cost."""
    if not (weights := call.get_gru_weights()):
        return None

    def run_direction(x: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
        def run_step(state: Any, inputs: Any) -> tuple[Any, Any]:
            z, r, n = jnp.split(state @ recurrent + bias[1], 3, axis=1)
            input_z, input_r, input_n = jnp.split(inputs, 3, axis=1)
            candidate = jnp.tanh(input_n + jax.nn.sigmoid(input_r + r) * n)
            state = candidate + jax.nn.sigmoid(input_z + z) * (state - candidate)
            return state, state

        initial_state = jnp.zeros((x.shape[1], len(recurrent)))
        return jax.lax.scan(run_step, initial_state, x @ kernel + bias[0], unroll=4)[1]

    x = call.x.astype("float32").swapaxes(0, 1)
    forward, backward = jax.vmap(run_direction)(jnp.stack([x, x[::-1]]), *map(jnp.stack, weights))
    return jnp.concatenate([forward, backward[::-1]], axis=2).swapaxes(0, 1).astype(call.layer.compute_dtype)


VMAP_KERNELS: list[Kernel] = [apply_convolution, apply_max_pooling, apply_bidirectional_gru]
