"""Compilation of kernels with Numba, and their calls from a TensorFlow graph."""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numba
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.runtime import get_thread_count

_MAX_SHARDS = 4
_ALIGNMENT = 64  # In bytes. TensorFlow copies an array with a smaller alignment.


def compile_native(function: Callable) -> Any:
    """Compile `function` at its first call. Numba caches the code, keyed by the function's own file alone."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # No cache directory is writable, so each process compiles.
        dispatcher.enable_caching()
    return dispatcher


def call_native(function: Callable, inputs: Sequence, *output_shapes: Sequence[int]) -> list[Any]:
    """Add `function(*inputs, *outputs)` to the graph. It must overwrite all of its float32 outputs."""
    _skip_output_conversion()
    shapes = list(map(tuple, output_shapes))

    def run_function(*arrays: np.ndarray) -> list[np.ndarray]:
        _retain_thread_state(threading.get_ident())
        outputs = list(map(_allocate_aligned, shapes))
        function(*arrays, *outputs)
        return outputs

    dtypes = [tf.float32] * len(shapes)
    outputs = tf.nest.flatten(tf.numpy_function(run_function, list(inputs), dtypes, stateful=False))
    for output, shape in zip(outputs, shapes, strict=True):
        output.set_shape(shape)
    return outputs


def map_shards(function: Callable, x: Any, *weights: Any) -> Any:
    """Return `function(x, *weights)`, from equal shards of the batch, which TensorFlow runs in parallel."""
    thread_count = min(get_thread_count(), _MAX_SHARDS)
    shard_count = max(n for n in range(1, thread_count + 1) if x.shape[0] % n == 0)
    if shard_count == 1:
        return function(x, *weights)
    return tf.concat([function(shard, *weights) for shard in tf.split(x, shard_count)], axis=0)


@cache
def _retain_thread_state(thread_id: int) -> None:
    """Take a reference to the state of this thread, which Python would create and delete in every call."""
    ctypes.pythonapi.PyGILState_Ensure()


@cache
def _skip_output_conversion() -> None:
    """Let contiguous float32 arrays bypass a conversion in `tf.numpy_function` that returns them unchanged.

    It parses NumPy's version string for each output, which takes 8 % of a step of `gmnr`. This is private
    API: if it is absent, the kernels are only slower.
    """
    with suppress(ImportError, AttributeError):
        from tensorflow.python.ops.script_ops import _py_funcs as registry

        convert = registry._convert

        def convert_output(value: Any, dtype: Any = None) -> Any:
            is_converted = (
                type(value) is np.ndarray and value.dtype == np.float32 and value.flags.c_contiguous
            )
            return value if is_converted and dtype is None else convert(value, dtype)

        registry._convert = convert_output


def _allocate_aligned(shape: tuple[int, ...]) -> np.ndarray:
    buffer = np.empty(4 * math.prod(shape) + _ALIGNMENT, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer.data))  # `buffer.ctypes.data` is much slower.
    return np.ndarray(shape, np.float32, buffer, -address % _ALIGNMENT)
