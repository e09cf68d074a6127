"""The learning rate of each step, for each schedule that a `TrainingConfig` can name."""

from functools import lru_cache

import numpy as np
from keras.optimizers.schedules import CosineDecay

from bearing_zoo.schedules import GCOS
from bearing_zoo.training.config import TrainingConfig

_MIN_FRACTION = 0.01  # Of the peak learning rate: 1e-5 for the GCOS paper's 1e-3.
_STEP_EPOCHS = 20
_PLATEAU_EPOCHS = 5


def compute_epoch_learning_rates(
    config: TrainingConfig, steps_per_epoch: int, epoch: int, val_losses: list[float]
) -> np.ndarray:
    """`step` halves the learning rate every 20 epochs, and `plateau` after 5 without a lower `val_loss`."""
    match config.schedule:
        case "gcos" | "cosine":
            return _compute_smooth_schedule(config, steps_per_epoch, epoch)
        case "step":
            halvings = epoch // _STEP_EPOCHS
        case "plateau":
            halvings = _count_plateaus(val_losses)
        case "constant":
            halvings = 0
    return np.full(steps_per_epoch, config.learning_rate * max(0.5**halvings, _MIN_FRACTION), np.float32)


@lru_cache(maxsize=64)  # The runs of a stack request the same learning rates.
def _compute_smooth_schedule(config: TrainingConfig, steps_per_epoch: int, epoch: int) -> np.ndarray:
    peak, total = config.learning_rate, config.epochs * steps_per_epoch
    steps = np.arange(steps_per_epoch, dtype=np.float32) + epoch * steps_per_epoch
    if config.schedule == "cosine":
        return np.asarray(CosineDecay(peak, total, alpha=_MIN_FRACTION)(steps))
    options = {name: value for name in ("ramp_rate", "phi") if (value := getattr(config, name))}
    return np.asarray(GCOS(total, peak, peak * _MIN_FRACTION, **options)(steps))


def _count_plateaus(losses: list[float]) -> int:
    count, wait, best = 0, 0, np.inf
    for loss in losses:
        wait, best = (0, loss) if loss < best else (wait + 1, best)
        if wait == _PLATEAU_EPOCHS:
            count, wait = count + 1, 0
    return count
