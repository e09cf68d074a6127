"""Every use of private Keras API. Test this module before widening the Keras range in setup.cfg."""

from collections.abc import Callable
from typing import Any

import keras


def run_graph(model: keras.Model, inputs: Any, call_operation: Callable[..., Any]) -> Any:
    """Run a functional model, with `call_operation(operation, *args, **kwargs)` at each node."""
    return model._run_through_graph(inputs, call_fn=call_operation)


def list_layers(model: keras.Model) -> list[keras.Layer]:
    """Return `model` and all its layers, including nested ones."""
    return model._flatten_layers()


def get_producer(tensor: Any) -> tuple[Any, list]:
    """Return the operation that computed the symbolic `tensor`, and the input tensors of that call."""
    operation, node_index, _ = tensor._keras_history
    return operation, operation._inbound_nodes[node_index].input_tensors


def is_seed_state(variable: keras.Variable) -> bool:
    """Return whether `variable` is the state of a `SeedGenerator`."""
    return variable.name == "seed_generator_state"


def disable_cudnn(model: keras.Model) -> None:
    """Make the recurrent layers of `model` use generic operators, even if a GPU is visible."""
    for layer in list_layers(model):
        if isinstance(layer, keras.layers.RNN):
            layer.use_cudnn = False


class FusedAdam(keras.optimizers.Adam):
    """Adam with one TensorFlow operation for each variable.

    The learning rate of all variables except `head_variables` is multiplied by `backbone_factor`.
    """

    def __init__(self, head_variables: list[keras.Variable]) -> None:
        super().__init__()
        self.head_ids = set(map(id, head_variables))
        self.backbone_factor = self.add_variable((), "ones", "float32", name="backbone_factor")

    def _backend_update_step(self, grads: list, trainable_variables: list, learning_rate: Any) -> None:
        import tensorflow as tf  # The JAX engine imports this module, but not TensorFlow.

        step = tf.cast(self.iterations + 1, "float32")
        constants = {"beta1": self.beta_1, "beta2": self.beta_2, "epsilon": self.epsilon}
        constants |= {"beta1_power": self.beta_1**step, "beta2_power": self.beta_2**step}
        head_lr, backbone_lr = tf.convert_to_tensor(learning_rate), learning_rate * self.backbone_factor
        for gradient, variable in zip(grads, trainable_variables, strict=True):
            index = self._get_variable_index(variable)
            tf.raw_ops.ResourceApplyAdam(
                var=variable.value.handle,
                m=self._momentums[index].value.handle,
                v=self._velocities[index].value.handle,
                lr=head_lr if id(variable) in self.head_ids else backbone_lr,
                grad=tf.convert_to_tensor(gradient),
                **constants,
            )
