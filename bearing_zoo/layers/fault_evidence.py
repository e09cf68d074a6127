"""The features of each fault's harmonic comb in the envelope spectra."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.envelope_spectra import BANDS, BLOCK_COUNT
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

FEATURE_COUNT = 50
HARMONICS = np.arange(1, 7, dtype="float32")
SLIP_RANGE = 0.021
_SLIPS = np.arange(-SLIP_RANGE, SLIP_RANGE + ORDER_STEP / 2, ORDER_STEP, dtype="float32")
_HUMP_POINTS = 13  # Slip spreads a line into a hump about 2 % wide.
_SMEAR_POINTS = 23  # A ball that skids leaves a still wider one, below its order.
_SMEAR_FACTORS = np.array([0.955, 0.975, 0.995], "float32")
# If the fault's line is the n-th harmonic of a lower order, these fractions of it have lines too.
_SUBHARMONIC_FRACTIONS = np.array([[1 / n, 1 - 1 / n, 1 + 1 / n] for n in range(3, 13)], "float32")
_WHITENED_VIEWS = slice(1, None, 2)  # Among the envelopes. Beats between tones contaminate the others.
_BACKGROUND_ORDERS = slice(*np.searchsorted(ORDERS, [1.2, 25]))
_BANDWIDTHS = np.array([(high - low) / (2 * BLOCK_COUNT) for low, high in BANDS], "float32")


@keras.saving.register_keras_serializable("bearing_zoo")
class FaultEvidence(Float32Layer):
    """Locates each fault's comb within 2 % of its order, and describes it in each band.

    Supporting features are the significance and depth of its harmonics and their sidebands. Opposing features
    measure other possible sources: shaft harmonics (which are subtracted first), a lower order, a stronger
    line, mains hum and the background. They are negated, so that every feature increases with the evidence.

    Takes the outputs of `EnvelopeSpectra` and the speed from `SpeedRefinement` as one list, then
    `sample_rate`, `rpm` and `orders`. Returns the features (batch, 3, bands, features) for inner, outer
    and ball; the located orders at the refined speed (batch, 3); and the scores (batch, 3, len(BANDS)).

    Examples:
        >>> flat, one = np.ones((1, len(ORDERS), 17)), np.ones(1)
        >>> orders = np.array([[5.4, 3.6, 4.7, 0.4]])
        >>> analysis = [flat, flat, 30 * one, one]
        >>> features, located, _ = FaultEvidence()(analysis, 12e3 * one, 1800 * one, orders)
        >>> tuple(features.shape), np.round(np.array(located, float), 2).tolist()
        ((1, 3, 8, 50), [[5.4, 3.6, 4.7]])
    """

    def call(self, analysis: list[Any], sample_rate: Any, rpm: Any, orders: Any) -> tuple[Any, Any, Any]:
        ratio, floor, revolutions, speed = analysis
        revolutions, speed, expected = revolutions[:, None], speed[:, None], orders[:, :3]
        spectra = _OrderSpectra(ratio[..., 1:], floor[..., 1:], revolutions, speed)
        located, scores = _locate_combs(spectra, expected)

        support = _compute_support(spectra, located, expected, orders[:, 3, None, None])
        shape = (-1, 3, len(BANDS), 2 * support.shape[2])  # Each band has two views.
        support = ops.reshape(ops.transpose(support, (0, 1, 3, 2)), shape)
        interference = ops.transpose(
            _compute_interference(spectra, located)[..., _WHITENED_VIEWS], (0, 1, 3, 2)
        )

        shaft_hz = rpm[:, None] * speed / 60
        others = ops.stack([ops.roll(expected, shift, axis=1) for shift in (1, 2)])
        penalties = [
            ops.max(compute_proximity(ops.log(located / others), 3 * SLIP_RANGE), axis=0),
            ops.abs(ops.log(located / expected)) / SLIP_RANGE,
            *(_compute_integer_proximity(located * k, revolutions) for k in (1, 2)),
            -ops.tanh(ops.abs(located - ops.round(located)) * revolutions / 2),
            compute_mains_proximity(located * shaft_hz, shaft_hz / revolutions, 2),
        ]
        width = ops.log((sample_rate[:, None] / (shaft_hz * located))[..., None] * _BANDWIDTHS) / 2 - 1
        length = ops.log(revolutions / 60)[..., None] * ops.ones_like(width)
        # The length and the bandwidth only set the scale, so they come with both signs.
        context = [-penalty[..., None] * ops.ones_like(width) for penalty in penalties]
        context += [length, -length, width, -width]
        return (
            ops.concatenate([support, -interference, ops.stack(context, axis=-1)], axis=-1),
            located,
            scores,
        )

    def compute_output_shape(self, analysis_shape: list[tuple], **_: tuple) -> tuple:  # type: ignore[override]
        batch = analysis_shape[0][0]
        return (batch, 3, len(BANDS), FEATURE_COUNT), (batch, 3), (batch, 3, len(BANDS))


class _OrderSpectra:
    """The envelope spectra by refined order. Each method gives (batch, *orders.shape[1:], view)."""

    def __init__(self, ratio: Any, floor: Any, revolutions: Any, speed: Any) -> None:
        self.revolutions, self.speed, self.floor = revolutions, speed, floor
        self.ratio = interpolate_orders(ratio, ORDERS * speed)
        self.residual = _subtract_shaft_harmonics(self.ratio, revolutions)
        self.humps = _smooth_orders(self.residual, _HUMP_POINTS)
        self.smears = _smooth_orders(
            ops.minimum(self.residual, 4.0), _SMEAR_POINTS
        )  # Clipping excludes lines.

    def score_ratio(self, ratio: Any, orders: Any, points: int = 2) -> Any:
        revolutions = ops.reshape(self.revolutions, (-1,) + (1,) * (orders.ndim - 1))
        bins = compute_line_width(orders, revolutions, points * ORDER_STEP) * revolutions
        return compute_significance(interpolate_orders(ratio, orders), bins[..., None])

    def score_lines(self, orders: Any) -> Any:
        return self.score_ratio(self.residual, orders)

    def compute_depth(self, ratio: Any, orders: Any, points: int = 2) -> Any:
        """Return the compressed modulation depth, which is independent of the recording's length."""
        width = compute_line_width(orders, self.revolutions[..., None], points * ORDER_STEP)[..., None]
        floor = interpolate_orders(self.floor, orders * self.speed[..., None])
        return ops.arcsinh(40 * ops.sqrt(ops.relu(interpolate_orders(ratio, orders) - 1) * floor * width))


def _compute_support(spectra: _OrderSpectra, located: Any, expected: Any, cage: Any) -> Any:
    comb = located[..., None] * HARMONICS[:4]
    smeared, first = expected[..., None] * _SMEAR_FACTORS, comb[..., :2]
    second_smear = spectra.score_ratio(spectra.smears, 2 * smeared, _SMEAR_POINTS)
    # Only an inner race's defect rotates with the shaft; only a ball's rotates with the cage, and skids.
    inner, _, ball = np.eye(3, dtype="float32")[..., None, None]
    parts = [
        spectra.score_lines(comb),
        spectra.compute_depth(spectra.humps, comb, _HUMP_POINTS),
        spectra.score_ratio(spectra.smears, smeared, _SMEAR_POINTS) * ball,
        ops.max(second_smear, axis=2, keepdims=True) * ball,
        ops.minimum(spectra.score_lines(first - 1), spectra.score_lines(first + 1)) * inner,
        (spectra.score_lines(first - cage) + spectra.score_lines(first + cage)) / 2 * ball,
        spectra.compute_depth(spectra.ratio, cage * ops.ones_like(comb[..., :1])) * ball,
    ]
    return ops.concatenate(parts, axis=2)


def _compute_interference(spectra: _OrderSpectra, located: Any) -> Any:
    """Score other lines, mostly relative to the fault's own, since a severe fault raises all lines."""
    order = located[..., None]
    first, second = spectra.score_lines(order), spectra.score_lines(2 * order)
    subharmonics = spectra.score_ratio(spectra.ratio, order[..., None] * _SUBHARMONIC_FRACTIONS)
    background = spectra.score_lines(ORDERS[_BACKGROUND_ORDERS] * ops.ones_like(spectra.revolutions))[:, None]
    parts = [
        spectra.score_lines(order / 2) - first + 1,
        ops.max(ops.min(subharmonics, axis=3), axis=2, keepdims=True) - first + 1,
        spectra.score_ratio(spectra.ratio, ops.round(order)) - first + 1,
        spectra.score_ratio(spectra.ratio, ops.round(2 * order)) - second + 1,
        ops.max(background, axis=2, keepdims=True) - first,
        ops.mean(background, axis=2, keepdims=True) * ops.ones_like(first),
    ]
    return ops.relu(ops.concatenate(parts, axis=2))


def _smooth_orders(ratio: Any, points: int) -> Any:
    return ops.average_pool(ratio, points, 1, "same", "channels_last")


def _compute_integer_proximity(orders: Any, revolutions: Any) -> Any:
    return compute_proximity(orders - ops.round(orders), 0.8 / revolutions + 0.003 * orders)


def _subtract_shaft_harmonics(ratio: Any, revolutions: Any) -> Any:
    """Subtract the spectral leakage of the line at each integer order from its neighborhood."""
    integers = np.round(ORDERS) * ops.ones_like(revolutions)
    neighbors = integers[..., None] * np.exp([-ORDER_STEP, 0, ORDER_STEP], dtype="float32")
    peak = ops.max(interpolate_orders(ratio, neighbors), axis=2)
    bins = (ORDERS - integers) * revolutions
    sidelobes = 0.08 * compute_proximity(bins, 8.0) / (1 + ops.square(bins))
    shape = ops.maximum(
        _compute_integer_proximity(ORDERS * ops.ones_like(revolutions), revolutions), sidelobes
    )
    leakage = ops.relu(peak - 1) * shape[..., None]
    return ops.maximum(ratio - 1.2 * leakage, ops.minimum(ratio, 1.0))


def _locate_combs(spectra: _OrderSpectra, orders: Any) -> tuple[Any, Any]:
    """Return the order near each of `orders` whose harmonics are strongest, and their score in each band."""
    candidates = orders[..., None] * np.exp(_SLIPS)
    comb = candidates[..., None] * HARMONICS
    scores = spectra.score_lines(comb) + 0.5 * spectra.score_ratio(spectra.humps, comb, _HUMP_POINTS)
    weights = HARMONICS**-0.5 / np.sum(HARMONICS**-0.5)
    combs = ops.sum(scores[..., _WHITENED_VIEWS] * weights[:, None], axis=3)
    objective = ops.max(combs, axis=-1) + ops.mean(combs, axis=-1) - 0.25 * np.square(_SLIPS / SLIP_RANGE)
    best = ops.one_hot(ops.argmax(objective, axis=-1), len(_SLIPS))
    return ops.sum(candidates * best, axis=-1), ops.sum(combs * best[..., None], axis=2)
