"""Training and inference as pure functions of one run's variables, for JAX to map over a stack."""

from functools import partial
from typing import Any

import jax
import keras
import numpy as np
from jax import numpy as jnp

from bearing_zoo.backend.cloning import clone_model
from bearing_zoo.backend.keras_internals import disable_cudnn, is_seed_state
from bearing_zoo.backend.kernel_dispatch import call_with_kernels
from bearing_zoo.models.blocks import get_head_weights
from bearing_zoo.training.jax_vmap.kernels import VMAP_KERNELS

State = list[Any]  # A value for each of `JaxEngine.variables`.


class JaxEngine:
    def __init__(self, model: keras.Model, policy: str) -> None:
        self._clone = clone_model(model, policy)
        disable_cudnn(self._clone)  # cuDNN's recurrent operators do not support `vmap`.
        self._adam = keras.optimizers.Adam()
        scales_loss = policy == "mixed_float16"
        self._optimizer = keras.optimizers.LossScaleOptimizer(self._adam) if scales_loss else self._adam
        self._trainable = self._clone.trainable_variables
        self._optimizer.build(self._trainable)
        self.variables = [*self._trainable, *self._clone.non_trainable_variables, *self._optimizer.variables]

    def create_state(self, model: keras.Model, rng: np.random.Generator) -> State:
        """Return the weights of `model`, a new optimizer's state, and a seed for each dropout layer."""
        self._clone.set_weights(model.get_weights())
        generate_seed = partial(rng.integers, 2**32, size=2, dtype=np.uint32)
        return [generate_seed() if is_seed_state(v) else v.numpy() for v in self.variables]

    def _create_scope(self, state: State) -> keras.StatelessScope:
        return keras.StatelessScope(list(zip(self.variables, state, strict=True)), collect_losses=True)

    def predict_batch(self, state: State, x: Any) -> Any:
        with self._create_scope(state):
            return call_with_kernels(VMAP_KERNELS, self._clone, x, False)

    def train_batch(self, state: State, x: Any, y: Any, learning_rate: Any, trains_backbone: Any) -> tuple:
        """Return the state after one update, and the batch's cross-entropy and accuracy."""
        count = len(self._trainable)

        def compute_loss(trainable: State) -> tuple[Any, tuple[State, Any]]:
            with self._create_scope(trainable + state[count:]) as scope:
                output = call_with_kernels(VMAP_KERNELS, self._clone, x, True)
                # Keras's loss would clip at 1e-7 here, and not on TensorFlow, where it sees the logits.
                loss = -jnp.log(jnp.sum(output * jax.nn.one_hot(y, output.shape[1]), axis=1) + 1e-30).mean()
                total = self._optimizer.scale_loss(sum(self._clone.losses, loss))
            metrics = jnp.stack([loss, jnp.mean(output.argmax(axis=1) == y)])
            return total, (list(map(scope.get_current_value, self.variables)), metrics)

        gradients, (new_state, metrics) = jax.grad(compute_loss, has_aux=True)(state[:count])
        with self._create_scope(new_state) as scope:
            self._adam.learning_rate = learning_rate
        optimizer_state = list(map(scope.get_current_value, self._optimizer.variables))
        weights, optimizer_state = self._optimizer.stateless_apply(optimizer_state, gradients, state[:count])
        head_ids = set(map(id, get_head_weights(self._clone)))
        weights = [
            jnp.where(trains_backbone | (id(variable) in head_ids), new, old)
            for variable, new, old in zip(self._trainable, weights, state, strict=False)
        ]
        return [*weights, *new_state[count : -len(optimizer_state)], *optimizer_state], metrics
