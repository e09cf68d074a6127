import keras
import numpy as np

from bearing_zoo.schedules import GCOS
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.training.learning_rates import compute_epoch_learning_rates


def test_gcos_matches_equation_21():
    t = np.arange(1900)
    expected = 1e-5 + 0.5 * (1e-3 - 1e-5) * (1 + np.cos(np.pi * t / 1900 * 1.618)) * (1 - np.exp(-0.02 * t))
    rates = np.asarray(GCOS(1900, ramp_rate=0.02)(t))
    np.testing.assert_allclose(rates, expected, rtol=1e-4)
    assert abs(100 + rates[100:].argmin() - 0.618 * 1900) < 3


def test_gcos_is_serialized_with_the_optimizer():
    optimizer = keras.optimizers.Adam(GCOS(100, 0.1, 0.01, 0.5, 2.0))
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(optimizer))
    assert copy.get_config()["learning_rate"] == optimizer.get_config()["learning_rate"]


def test_step_and_plateau_halve_the_rate():
    def get_learning_rate(schedule, epoch, losses=()):
        return compute_epoch_learning_rates(
            TrainingConfig(100, schedule, learning_rate=1), 3, epoch, list(losses)
        )[0]

    assert [get_learning_rate("step", epoch) for epoch in (19, 20, 40)] == [1, 0.5, 0.25]
    assert [get_learning_rate("plateau", n, [1] + [2] * (n - 1)) for n in (5, 6, 11)] == [1, 0.5, 0.25]
    assert get_learning_rate("plateau", 9, range(9, 0, -1)) == get_learning_rate("constant", 99) == 1
