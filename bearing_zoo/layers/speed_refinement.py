"""Correcting a stated shaft speed from the lines in the spectra."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.order_grid import (
    ORDER_STEP,
    ORDERS,
    compute_line_width,
    compute_mains_proximity,
    compute_proximity,
    compute_significance,
    interpolate_orders,
)

SPEED_RANGE = 0.06
_SHIFTS = np.arange(-SPEED_RANGE, SPEED_RANGE + ORDER_STEP / 2, ORDER_STEP, dtype="float32")
_SPEEDS = np.exp(_SHIFTS)
_HARMONICS = np.arange(1, 13, dtype="float32")
# A fault near a whole order mimics every n-th shaft harmonic. Each column leaves out one such series.
_SHAFT_WEIGHTS = (_HARMONICS[:, None] % _HARMONICS[2:] > 0) * _HARMONICS[:, None] ** -0.75
_NOISE_SCORE = 0.75  # Noise seldom scores higher.
# How well a fault's comb at one speed (column) supports another (row), given that bearings slip.
_SLIP_WEIGHTS = np.exp(-0.5 * np.square((_SHIFTS[:, None] - _SHIFTS) / 0.015))


@keras.saving.register_keras_serializable("bearing_zoo")
class SpeedRefinement(Float32Layer):
    """Finds the speed, within 6 % of the stated one, that explains most lines.

    Shaft harmonics count, in the signal and in its envelopes, except where mains hum could have made them.
    So does the strongest fault comb, which decides if there are no shaft harmonics. With no lines at all, the
    stated speed is returned.

    Takes `ratio` and `revolutions` from `EnvelopeSpectra`, `rpm` (batch,) and `orders` (batch, 4).
    Returns the refined speed over the stated one, and the shaft harmonics' support for it, both (batch,).

    Examples:
        >>> flat = np.ones((1, len(ORDERS), 17))
        >>> orders = np.array([[5.4, 3.6, 4.7, 0.4]])
        >>> speed, support = SpeedRefinement()(flat, np.array([30.0]), np.array([1800.0]), orders)
        >>> round(float(speed[0]), 4), float(support[0])
        (1.0, 0.0)
    """

    def call(self, ratio: Any, revolutions: Any, rpm: Any, orders: Any) -> tuple[Any, Any]:
        revolutions, shaft_hz = revolutions[:, None], rpm[:, None] / 60
        bins = compute_line_width(ORDERS, revolutions) * revolutions
        lines = ops.relu(compute_significance(ratio, bins[..., None]) - _NOISE_SCORE)
        lines *= (1 - 0.7 * compute_mains_proximity(ORDERS * shaft_hz, shaft_hz / revolutions))[..., None]

        harmonic_orders = ops.ones_like(rpm)[:, None, None] * (_SPEEDS[:, None] * _HARMONICS)
        weights = _compute_peak_weight(ratio, harmonic_orders, revolutions[..., None])
        shaft = ops.einsum(
            "bshv,hn->bsnv", interpolate_orders(lines, harmonic_orders) * weights, _SHAFT_WEIGHTS
        )
        support = ops.min(shaft[..., 0] + _pool_bands(shaft[..., 1:]), axis=-1)

        harmonics = _SPEEDS[:, None] * _HARMONICS[:4]
        combs = ops.sum(interpolate_orders(lines[..., 1:], orders[:, :3, None, None] * harmonics), axis=3)
        faults = ops.max(ops.max(_pool_bands(combs), axis=1)[:, None] * _SLIP_WEIGHTS, axis=-1)

        best = ops.argmax(support + 0.5 * faults - 0.6 * np.abs(_SHIFTS / SPEED_RANGE) ** 0.5, axis=1)
        return ops.take(_SPEEDS, best), ops.take_along_axis(support, best[:, None], axis=1)[:, 0]

    def compute_output_shape(self, ratio_shape: tuple, **_: tuple) -> tuple:  # type: ignore[override]
        return ratio_shape[:1], ratio_shape[:1]


def _compute_peak_weight(ratio: Any, orders: Any, revolutions: Any) -> Any:
    """Return 1 at the center of a line, and less on its flanks and sidelobes."""
    center, below, above, *sidelobes = (
        interpolate_orders(ratio, orders + bins / revolutions) + 1e-6
        for bins in (0, -0.5, 0.5, -1.5, 1.5, -2.5, 2.5)
    )
    tolerance = 0.3 + 5 * ORDER_STEP * orders * revolutions
    dominance = ops.minimum(center / ops.max(ops.stack(sidelobes), axis=0), 1.0)
    return dominance * compute_proximity((above - below) / (above + below), tolerance[..., None])


def _pool_bands(scores: Any) -> Any:
    return (ops.max(scores, axis=-1) + ops.mean(scores, axis=-1)) / 2
