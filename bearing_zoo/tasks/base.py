"""The interface between the shared workflows and the package of each task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bearing_zoo.errors import InputError
from bearing_zoo.models.registry import list_models

if TYPE_CHECKING:
    import keras

    from bearing_zoo.datasets.splits import DataSplit
    from bearing_zoo.datasets.user_data import UserDataset
    from bearing_zoo.exporters.serving import ServingGraph

_COMMON_OPTIONS = {"epochs", "precision", "seed", "is_finetuning"}


@dataclass(frozen=True)
class TrainingOptions:
    """The arguments of `train` and `finetune` that a task interprets."""

    epochs: int | None = None
    precision: str = "auto"
    seed: int = 0
    model_rate: float | None = None
    rpm: float | None = None
    bearing: str | tuple[float, ...] | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    callbacks: Sequence[Any] = ()
    window_length: int | None = None
    builder_options: dict[str, Any] = field(default_factory=dict)
    is_finetuning: bool = False

    def __post_init__(self) -> None:
        for name, minimum in {"epochs": 1, "batch_size": 1, "window_length": 1, "seed": 0}.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= minimum):
                raise InputError(f"`{name}` must be an integer of at least {minimum}. Received: {value}.")
        if "class_names" in self.builder_options:
            raise InputError("The classes are the labels of `data`. Omit `class_names`.")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise InputError(f"`learning_rate` must be positive. Received: {self.learning_rate}.")
        if not isinstance(self.callbacks, Sequence):
            raise InputError(f"`callbacks` must be a list. Received: {self.callbacks!r}.")
        if self.model_rate is not None and not 100 <= self.model_rate <= 1e6:
            raise InputError(f"`model_rate` must be from 100 Hz to 1 MHz. Received: {self.model_rate}.")


class Task(ABC):
    """How one type of model is trained on a user's recordings, and served.

    `tasks.workflows` reads the data, splits it, records provenance, writes the card and saves the model. To
    add a task, create `tasks/NAME/task.py` with an instance called `TASK`, and register an architecture
    with `task="NAME"`.
    """

    supported_options = frozenset({"rpm", "bearing"})  # Besides `epochs`, `precision` and `seed`.

    def check_options(self, options: TrainingOptions) -> None:
        unsupported = vars(options).keys() - self.supported_options - _COMMON_OPTIONS
        if names := sorted(name for name in unsupported if getattr(options, name)):
            name = next(iter(options.builder_options)) if names[0] == "builder_options" else names[0]
            raise InputError(f"This type of model takes no `{name}`. Omit it.")

    def needs_validation(self, architecture: str) -> bool:
        """Return whether the split must have a validation part."""
        return True

    def create_model(self, name: str, dataset: "UserDataset", options: TrainingOptions) -> "keras.Model":
        """Validate `dataset`, remove its unusable recordings, and return an untrained model for it."""
        raise InputError(f"{name} cannot be trained from scratch on recordings. Fine-tune its preset.")

    @abstractmethod
    def clone_model(self, model: "keras.Model", dataset: "UserDataset", options: TrainingOptions) -> Any:
        """Like `create_model`, but return a copy of the trained `model`, ready for fine-tuning."""

    @abstractmethod
    def fit_model(
        self, model: "keras.Model", split: "DataSplit", dataset: "UserDataset", options: TrainingOptions
    ) -> dict[str, Any]:
        """Train `model` in place. Return the card's `training` field, with test scores under `held_out`."""

    @abstractmethod
    def format_scores(self, scores: dict[str, Any]) -> str:
        """Format the `held_out` scores of `fit_model` for the terminal."""

    @abstractmethod
    def create_serving_graph(self, model: "keras.Model") -> "ServingGraph":
        """Describe the graph that `export` writes for `model`."""


def get_task(name: str) -> Task:
    """Import and return a task. `name` may come from a file, so only registered tasks are imported."""
    if not list_models(name):
        raise InputError(f"The model has the unknown task {name!r}. Upgrade bearing_zoo to use it.")
    return resolve_name(f"{__package__}.{name}.task:TASK")
