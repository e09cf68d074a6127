"""Wide float32 convolutions of five taps by Winograd's F(4, 5): 8 matrix products for 4 outputs, not 20.

A tile of the input and the kernel are treated as polynomials, and multiplied at eight points. Rounding errors
reach 1e-5 of the output's standard deviation, and grow with the tile length.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.kernels.convolution import is_swish_convolution
from bearing_zoo.backend.kernels.native import call_native, compile_native, map_shards
from bearing_zoo.backend.kernels.simd import (
    LANES,
    add_rows,
    compute_sigmoid,
    compute_swish_derivative,
    load_vector,
    multiply_add,
    store_vector,
)

TILE, _TAPS = 4, 5
_POINTS = TILE + _TAPS - 1
_BLOCK = 32  # Tiles that are transformed together, and stay in the cache.
_MIN_CHANNELS = 64  # With fewer channels, the transforms cost more than they save.


def _create_evaluation_matrix(coefficient_count: int) -> np.ndarray:
    """Return the matrix that evaluates a polynomial at seven small points and at infinity."""
    finite = np.vander([0, 1, -1, 2, -2, 0.5, -0.5], coefficient_count, increasing=True)
    return np.vstack([finite, np.eye(coefficient_count)[-1]])


OUTPUT_TRANSFORM, KERNEL_TRANSFORM = _create_evaluation_matrix(TILE), _create_evaluation_matrix(_TAPS)
INPUT_TRANSFORM = np.linalg.inv(_create_evaluation_matrix(_POINTS)).T.round(12)
_INPUT_FLOAT32, _OUTPUT_FLOAT32 = (
    np.ascontiguousarray(x, np.float32) for x in (INPUT_TRANSFORM, OUTPUT_TRANSFORM)
)


def supports_winograd(call: LayerCall) -> bool:
    """Return whether the kernel applies."""
    return has_winograd_shape(call) and call.x.shape[2] % LANES == call.layer.filters % LANES == 0


def has_winograd_shape(call: LayerCall) -> bool:
    if not is_swish_convolution(call):
        return False
    layer, (_, steps, channels) = call.layer, call.x.shape
    shape_matches = layer.kernel_size == (_TAPS,) and steps % TILE == 0
    return (
        shape_matches and layer.compute_dtype == "float32" and min(channels, layer.filters) >= _MIN_CHANNELS
    )


def apply_winograd_convolution(call: LayerCall) -> Any:
    if not supports_winograd(call):
        return None
    weights = transform_kernel(call.layer.kernel.value), tf.identity(call.layer.bias.value)
    return map_shards(_convolve_swish, call.x, *weights)


def transform_kernel(kernel: Any) -> Any:
    return tf.tensordot(tf.constant(KERNEL_TRANSFORM, "float32"), kernel, 1)


def _split_panels(weights: Any) -> Any:
    """Make each panel of `LANES` columns contiguous, so that it stays in the cache for a block of tiles."""
    return tf.transpose(tf.reshape(weights, (*weights.shape[:2], -1, LANES)), (0, 2, 1, 3))


def convolve_winograd(x: Any, weights: Any, bias: Any) -> Any:
    """Return the pre-activations, without a gradient. `weights` is the transformed kernel."""
    return call_native(_convolve, [x, _split_panels(weights), bias], (*x.shape[:2], *bias.shape))[0]


@tf.custom_gradient
def _convolve_swish(x: Any, weights: Any, bias: Any) -> Any:
    sums = convolve_winograd(x, weights, bias)

    def compute_gradients(gradient: Any) -> Any:
        inputs = [x, _split_panels(tf.transpose(weights, (0, 2, 1))), sums, gradient]
        return call_native(_compute_gradients, inputs, x.shape, weights.shape, bias.shape)

    return call_native(_apply_swish, [sums], sums.shape)[0], compute_gradients


@compile_native
def _apply_swish(x: Any, output: Any) -> None:
    x, output = x.ravel(), output.ravel()
    for i in range(0, len(x), LANES):
        value = load_vector(x, (i,))
        store_vector(output, (i,), value * compute_sigmoid(value))


@compile_native
def _get_span(x: Any, tile_index: int) -> tuple[Any, Any]:
    """Return a tile's steps of `x`, and their columns of the input transform. Both exclude the padding."""
    batch_index, start = divmod(tile_index * TILE, x.shape[1])
    start -= _TAPS // 2
    first, last = max(-start, 0), min(x.shape[1] - start, _POINTS)
    return x[batch_index, start + first : start + last], _INPUT_FLOAT32[:, first:last]


@compile_native
def _allocate_tiles(channels: int) -> Any:
    """The unused last row prevents a stride that is a power of two, which would cause cache conflicts."""
    return np.empty((_BLOCK, _POINTS + 1, channels), np.float32)


@compile_native
def _multiply_panels(matrix: Any, panels: Any, zeros: Any, output: Any) -> None:
    for j in range(len(panels)):
        multiply_add(matrix, panels[j], zeros, output[:, j * LANES :])


@compile_native
def _convolve(x: Any, panels: Any, bias: Any, output: Any) -> None:
    channels, filters = x.shape[2], len(bias)
    output_tiles, zeros = output.reshape(-1, TILE, filters), np.zeros((1, max(channels, filters)), np.float32)
    tiles, products = _allocate_tiles(channels), _allocate_tiles(filters)
    for start in range(0, len(output_tiles), _BLOCK):
        count = min(_BLOCK, len(output_tiles) - start)
        for i in range(count):
            span, transform = _get_span(x, start + i)
            multiply_add(transform, span, zeros, tiles[i])
        for point in range(_POINTS):
            _multiply_panels(tiles[:count, point], panels[point], zeros, products[:, point])
        for i in range(count):
            multiply_add(
                _OUTPUT_FLOAT32.T, products[i, :_POINTS], bias.reshape(1, -1), output_tiles[start + i]
            )


@compile_native
def _compute_gradients(
    x: Any, transposed_panels: Any, sums: Any, gradient: Any, grad_x: Any, grad_weights: Any, grad_bias: Any
) -> None:
    """Use only the tiles with a nonzero gradient: about 40 % of them before a global max pooling."""
    _, channels, filters = grad_weights.shape
    grad_x.fill(0)
    grad_weights.fill(0)
    grad_bias.fill(0)
    gradient, sums = gradient.reshape(-1, TILE * filters), sums.reshape(-1, TILE * filters)
    indices = [i for i in range(len(gradient)) if gradient[i].any()]
    tiles, grad_products = _allocate_tiles(channels), _allocate_tiles(filters)
    grad_sums, zeros = (
        np.empty((TILE, filters), np.float32),
        np.zeros((1, max(channels, filters)), np.float32),
    )
    for start in range(0, len(indices), _BLOCK):
        count = min(_BLOCK, len(indices) - start)
        for i in range(count):
            index = indices[start + i]
            for j in range(0, TILE * filters, LANES):
                derivative = compute_swish_derivative(load_vector(sums, (index, j)))
                store_vector(grad_sums, (0, j), load_vector(gradient, (index, j)) * derivative)
            add_rows(grad_sums, grad_bias)
            multiply_add(_OUTPUT_FLOAT32, grad_sums, zeros, grad_products[i])
            span, transform = _get_span(x, index)
            multiply_add(transform, span, zeros, tiles[i])
        for point in range(_POINTS):
            products, operands = grad_products[:count, point], tiles[:count, point]
            multiply_add(operands.T, products, grad_weights[point], grad_weights[point])
            _multiply_panels(products, transposed_panels[point], zeros, operands)  # Now their gradients.
        for i in range(count):
            span, transform = _get_span(grad_x, indices[start + i])
            multiply_add(transform.T, tiles[i, :_POINTS], span, span)
