"""The configuration of one training run. The field names are hashed into `settings_id`."""

from dataclasses import dataclass, replace
from typing import Literal

Schedule = Literal["gcos", "cosine", "step", "plateau", "constant"]


@dataclass(frozen=True)
class TrainingConfig:
    """Adam on the cross-entropy, with `learning_rate` as the peak of `schedule`.

    With `restore_best`, the weights with the lowest validation loss are kept. Training stops after
    `patience` epochs without a lower one. For the first `head_epochs`, only the last layer is updated.
    `ramp_rate` and `phi` replace the defaults of the GCOS schedule.
    """

    epochs: int = 50
    schedule: Schedule = "cosine"
    learning_rate: float = 3e-3
    batch_size: int = 32
    restore_best: bool = False
    patience: int | None = None
    head_epochs: int = 0
    ramp_rate: float | None = None
    phi: float | None = None


@dataclass(frozen=True)
class TrainingPlan:
    """An epoch has one random crop for each window of the data, clipped to the range `epoch_windows`."""

    recipe: TrainingConfig
    augmentation: str = "mild"
    epoch_windows: tuple[int, int] = (320, 3200)


SCRATCH_PLAN = TrainingPlan(TrainingConfig(epochs=30, learning_rate=3e-3, restore_best=True, patience=10))
FINETUNING_PLAN = replace(SCRATCH_PLAN, recipe=replace(SCRATCH_PLAN.recipe, head_epochs=4))
