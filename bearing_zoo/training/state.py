"""The state of one run: its sampling, learning rates, history and early stopping.

Nothing here depends on a Keras backend, so all engines train by the same rules.
"""

from collections import defaultdict
from dataclasses import dataclass

import keras
import numpy as np

from bearing_zoo.backend.keras_internals import list_layers
from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.layers import Standardize
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.training.learning_rates import compute_epoch_learning_rates

_MAX_SCALER_WINDOWS = 4096


@dataclass(frozen=True)
class TrainingResult:
    """`history` has one value for each epoch of loss, accuracy, learning_rate, val_loss and val_accuracy."""

    history: dict[str, list[float]]
    dtype_policy: str
    seconds: float  # Excludes tracing, which only a process's first run of an architecture needs.


def create_batch_indices(count: int, size: int) -> np.ndarray:
    """Return indices of shape `(batch_count, size)`. The last batch wraps around, to keep the shape fixed."""
    return np.resize(np.arange(count), (-(-count // size), size))


class TrainingState:
    """Tracks one run from epoch to epoch, independently of the engine that updates its weights."""

    def __init__(
        self,
        train: LabeledWindows | RandomCropSampler,
        validation: LabeledWindows | None,
        config: TrainingConfig,
        seed: int,
    ) -> None:
        self.train, self.validation, self.config = train, validation, config
        self._data_rng, self.dropout_rng = np.random.default_rng([seed, 4]).spawn(2)
        self.batches = create_batch_indices(len(train), config.batch_size)
        self.history: dict[str, list[float]] = defaultdict(list)
        self.epoch = 0
        self.finished = False
        self.patience = config.patience
        self.fixed_learning_rate: float | None = None  # A callback's value, which replaces the schedule.

    def adapt_model(self, model: keras.Model) -> LabeledWindows:
        """Sample the first epoch's windows, adapt the model's scalers to them, and return them.

        A model with frozen layers keeps its scalers, on whose statistics those layers were trained.
        """
        windows = self.sample_epoch()
        if any(x.weights and not x.trainable and not isinstance(x, Standardize) for x in list_layers(model)):
            return windows
        x = windows.x[:_MAX_SCALER_WINDOWS]
        for layer in model.layers:
            if isinstance(layer, Standardize):
                is_first = layer.input is model.input
                layer.adapt(x if is_first else np.asarray(keras.Model(model.input, layer.input)(x)))
        return windows

    def sample_epoch(self) -> LabeledWindows:
        return self.train.sample_epoch(self._data_rng)

    def compute_learning_rates(self) -> np.ndarray:
        """Return the learning rate of each step of this epoch."""
        if self.fixed_learning_rate is not None:
            return np.full(len(self.batches), self.fixed_learning_rate, np.float32)
        val_losses = self.history.get("val_loss", [])
        return compute_epoch_learning_rates(self.config, len(self.batches), self.epoch, val_losses)

    def get_logs(self) -> dict[str, float]:
        """Return the metrics of the last epoch."""
        return {name: values[-1] for name, values in self.history.items()}

    @property
    def trains_backbone(self) -> bool:
        return self.epoch >= self.config.head_epochs

    def end_epoch(self, step_metrics: np.ndarray, validation_output: np.ndarray | None) -> bool:
        """Record each step's loss and accuracy, and return whether to checkpoint the current weights."""
        loss, accuracy = np.mean(step_metrics, axis=0)
        if not np.isfinite(loss):
            raise FloatingPointError(f"Training diverged: loss={loss}. Lower the learning rate.")
        logs = {"loss": loss, "accuracy": accuracy, "learning_rate": self.compute_learning_rates().mean()}
        if self.validation and validation_output is not None:
            y = self.validation.y
            logs["val_loss"] = -np.log(np.maximum(validation_output[np.arange(len(y)), y], 1e-12)).mean()
            logs["val_accuracy"] = np.mean(validation_output[: len(y)].argmax(axis=1) == y)
        for name, value in logs.items():
            self.history[name].append(float(value))
        since_best = self.epoch - int(np.argmin(self.history["val_loss"])) if self.validation else 0
        self.epoch += 1
        self.finished = self.epoch == self.config.epochs or since_best == self.patience
        return not since_best if self.config.restore_best else self.finished
