"""The golden cosine learning-rate schedule."""

import math
from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("bearing_zoo")
class GCOS(keras.optimizers.schedules.LearningRateSchedule):
    """Equation 21 of the GCOS paper, as printed, with T = `total_steps` and lambda = `ramp_rate`:

        min_lr + (max_lr - min_lr) / 2 * (1 + cos(pi phi t / T)) * (1 - exp(-lambda t))

    The last factor is a warm-up of about `1 / ramp_rate` steps. The rate is lowest at `T / phi`,
    and then increases.

    Args:
        total_steps: int. The number of optimizer steps in the whole training run.
        max_lr: float, default 1e-3. The upper bound of the learning rate.
        min_lr: float, default 1e-5. The lower bound of the learning rate.
        ramp_rate: float, default 0.005. The warm-up rate per step. The paper gives no value.
        phi: float, default 1.618. The number of half periods of the cosine in `total_steps`.

    Raises:
        ValueError: If `total_steps` or `ramp_rate` is not positive.

    Examples:
        >>> optimizer = keras.optimizers.Adam(GCOS(total_steps=1900))
        >>> round(float(GCOS(total_steps=1618)(1000)), 7)
        1e-05
    """

    def __init__(
        self,
        total_steps: int,
        max_lr: float = 1e-3,
        min_lr: float = 1e-5,
        ramp_rate: float = 0.005,
        phi: float = 1.618,
    ) -> None:
        if total_steps <= 0 or ramp_rate <= 0:
            raise ValueError(f"Expected positive values. Received: {total_steps=}, {ramp_rate=}")
        self.total_steps = total_steps
        self.max_lr = max_lr
        self.min_lr = min_lr
        self.ramp_rate = ramp_rate
        self.phi = phi

    def __call__(self, step: Any) -> Any:
        t = ops.cast(step, "float32")
        cosine = 1 + ops.cos(math.pi * self.phi * t / self.total_steps)
        return self.min_lr + (self.max_lr - self.min_lr) / 2 * cosine * -ops.expm1(-self.ramp_rate * t)

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("total_steps", "max_lr", "min_lr", "ramp_rate", "phi")}
