"""The TensorFlow forward pass for any number of windows, traced once for each batch size."""

from functools import cache, lru_cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import call_with_kernels
from bearing_zoo.backend.kernels import CPU_KERNELS
from bearing_zoo.backend.precision import has_only_known_layers
from bearing_zoo.backend.runtime import Arrays, map_batches

_BATCH_SIZE, _MAX_BATCH_SAMPLES = 32, 2**17  # The activations of one batch fit in a core's cache.
_MAX_UNBATCHED = 3  # Up to this many windows are faster one at a time than in a padded batch.


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def call_model(model: keras.Model, windows: Any, training: bool) -> Any:
    """Compute the model's output inside a traced graph, with the CPU kernels unless a GPU or XLA runs it."""
    if has_gpu() or should_jit_compile(model):
        return model(windows, training=training)
    return call_with_kernels(CPU_KERNELS, model, windows, training)


def should_jit_compile(model: keras.Model) -> bool:
    """Return whether XLA helps: its CPU convolutions and GRUs are slow, and on a GPU it bypasses cuDNN."""
    slow_types = (keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Bidirectional)
    has_slow_layer = any(isinstance(layer, slow_types) for layer in model.layers)
    return not (has_slow_layer or has_gpu()) and has_only_known_layers(model)


class ForwardPass:
    """Maps windows to the model's output, or to its dictionary of outputs, with its current weights."""

    def __init__(self, model: keras.Model) -> None:
        function = tf.function(
            lambda x: call_model(model, x, False), autograph=False, jit_compile=should_jit_compile(model)
        )
        shape = model.inputs[0].shape[1:]
        self._get_graph = cache(lambda size: function.get_concrete_function(tf.TensorSpec((size, *shape))))

    def __call__(self, windows: np.ndarray) -> Any:
        size = max(min(_BATCH_SIZE, _MAX_BATCH_SAMPLES // windows.shape[1]), 1)
        size = size if len(windows) > _MAX_UNBATCHED else 1
        graph = self._get_graph(size)

        def predict_batch(inputs: Arrays) -> Arrays:
            batch = inputs["windows"]
            outputs = graph(tf.constant(np.resize(batch, (size, *batch.shape[1:]))))
            named = outputs if isinstance(outputs, dict) else {"": keras.tree.flatten(outputs)[0]}
            return {name: x.numpy()[: len(batch)] for name, x in named.items()}

        outputs = map_batches(predict_batch, {"windows": windows}, size)
        return outputs.get("", outputs)


_get_forward_pass = lru_cache(maxsize=4)(ForwardPass)


def predict_probabilities(model: keras.Model, windows: np.ndarray) -> np.ndarray:
    """Return the result of `model.predict(windows)`, computed with the CPU kernels."""
    return _get_forward_pass(model)(windows)
