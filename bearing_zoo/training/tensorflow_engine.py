"""A traced training step, cached for all models of one architecture.

Tracing takes longer than many whole runs. So a clone of the model is traced once, and each run loads its
weights into the clone. Only the clone has the precision policy: the caller's model stays float32.
"""

import json
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.backend.cloning import clone_model
from bearing_zoo.backend.forward import ForwardPass, call_model, should_jit_compile
from bearing_zoo.backend.keras_internals import FusedAdam, is_seed_state
from bearing_zoo.backend.precision import has_only_known_layers
from bearing_zoo.models.blocks import get_head_weights
from bearing_zoo.models.registry import translate_model_errors

_MAX_ENGINES = 10
_INSTANCE_KEYS = ("name", "card", "shared_object_id", "kernel_initializer")
_engines: OrderedDict[tuple[str, str, int], "TensorFlowEngine"] = OrderedDict()
_lock = RLock()


class TensorFlowEngine:
    def __init__(self, model: keras.Model, policy: str, batch_size: int, in_place: bool = False) -> None:
        self.model_clone = model if in_place else clone_model(model, policy)
        self.forward = ForwardPass(self.model_clone)
        self.adam = FusedAdam(get_head_weights(self.model_clone))
        scales_loss = policy == "mixed_float16"
        self._optimizer = keras.optimizers.LossScaleOptimizer(self.adam) if scales_loss else self.adam
        self._optimizer.build(self.model_clone.trainable_variables)
        self._initial_state = [(variable, variable.numpy()) for variable in self._optimizer.variables]
        jit_compile = should_jit_compile(model) and not scales_loss
        self.train_step = tf.function(
            self._train_batch, autograph=False, jit_compile=jit_compile
        ).get_concrete_function(
            tf.TensorSpec((batch_size, *model.input_shape[1:])),
            tf.TensorSpec((batch_size,), "int32"),
            tf.TensorSpec(()),
        )

    def _train_batch(self, x: Any, y: Any, learning_rate: Any) -> Any:
        """Update the weights from one batch, and return its cross-entropy and accuracy."""
        with tf.GradientTape() as tape:
            output = call_model(self.model_clone, x, training=True)
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, output))
            objective = self._optimizer.scale_loss(sum(self.model_clone.losses, loss))
        variables = self.model_clone.trainable_variables
        gradients = tape.gradient(objective, [variable.value for variable in variables])
        self.adam.learning_rate = learning_rate
        self._optimizer.apply(gradients, variables)
        return tf.stack([loss, tf.reduce_mean(tf.cast(tf.argmax(output, 1, "int32") == y, "float32"))])

    def reset_state(self, rng: np.random.Generator) -> None:
        """Reset the optimizer's state, and seed each dropout layer from `rng`."""
        for variable, value in self._initial_state:
            variable.assign(value)
        for variable in self.model_clone.variables:
            if is_seed_state(variable):
                variable.assign([rng.integers(2**31), 0])


@contextmanager
def acquire_engine(model: keras.Model, policy: str, batch_size: int) -> Iterator[TensorFlowEngine]:
    """Yield a cached engine whose clone has the weights of `model`, to one thread at a time."""
    if not has_only_known_layers(model):  # Its configuration may not determine its graph: no caching.
        with translate_model_errors(model.name):
            engine = TensorFlowEngine(model, policy, batch_size, in_place=policy == "float32")
        yield engine
        return
    key = (_compute_architecture_key(model), policy, batch_size)
    with _lock:
        engine = _engines.pop(key) if key in _engines else TensorFlowEngine(model, policy, batch_size)
        _engines[key] = engine
        if len(_engines) > _MAX_ENGINES:
            _engines.popitem(last=False)
        engine.model_clone.set_weights(model.get_weights())
        yield engine


def _compute_architecture_key(model: keras.Model) -> str:
    """Serialize the model's configuration, without what differs between two builds of one architecture."""
    indices = {operation.name: index for index, operation in enumerate(model.operations)}

    def remove_names(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: remove_names(item) for key, item in value.items() if key not in _INSTANCE_KEYS}
        if isinstance(value, list | tuple):
            if len(value) == 3 and isinstance(value[0], str) and value[0] in indices:  # A node reference.
                return [indices[value[0]], *value[1:]]
            return [remove_names(item) for item in value]
        return value

    head_ids = set(map(id, get_head_weights(model)))
    weight_flags = [(x.trainable, id(x) in head_ids) for x in model.weights]
    return json.dumps([remove_names(model.get_config()), weight_flags], default=str)
