"""Keras callbacks for the trainer's own loop, so that adding a logger changes neither results nor speed."""

from collections.abc import Sequence

import keras

from bearing_zoo.errors import InputError
from bearing_zoo.training.state import TrainingState


class CallbackDriver:
    """Calls the hooks as `fit` does, and applies the callbacks' changes to the state between epochs.

    The callbacks see `view`, a compiled model with the layers of the model in training. Once one of them
    sets the learning rate, it replaces the schedule.
    """

    def __init__(self, model: keras.Model, callbacks: Sequence, state: TrainingState) -> None:
        if invalid := [x for x in callbacks if not isinstance(x, keras.callbacks.Callback)]:
            raise InputError(f"`callbacks` must be Keras callbacks. Received: {invalid[0]!r}.")
        self._state, self.view = state, keras.Model(model.input, model.output, name=model.name)
        self.view.compile(
            keras.optimizers.Adam(state.config.learning_rate), "sparse_categorical_crossentropy"
        )
        self.view.stop_training = False
        parameters = {"epochs": state.config.epochs, "steps": len(state.batches), "verbose": 0}
        self.hooks = keras.callbacks.CallbackList(list(callbacks), model=self.view, **parameters)
        if any(isinstance(x, keras.callbacks.LearningRateScheduler) for x in callbacks):
            state.fixed_learning_rate = state.config.learning_rate
        if any(isinstance(x, keras.callbacks.EarlyStopping) for x in callbacks):
            state.patience = None
        self.hooks.on_train_begin()

    def begin_epoch(self) -> None:
        self.view.optimizer.learning_rate = self._learning_rate = self._state.compute_learning_rates().mean()
        self.hooks.on_epoch_begin(self._state.epoch)
        self._read_learning_rate()

    def end_epoch(self, model_clone: keras.Model) -> None:
        self.view.set_weights(model_clone.get_weights())
        self.hooks.on_epoch_end(self._state.epoch - 1, self._state.get_logs())
        model_clone.set_weights(self.view.get_weights())
        self._read_learning_rate()
        self._state.finished |= self.view.stop_training

    def _read_learning_rate(self) -> None:
        if (learning_rate := float(self.view.optimizer.learning_rate)) != self._learning_rate:
            self._state.fixed_learning_rate = self._learning_rate = learning_rate
