"""Scale-free measures of each fault's comb of lines."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers import comb_ops
from bearing_zoo.layers.comb_ops import (
    LINE_WEIGHTS,
    SLIP_SCALES,
    SLIP_WEIGHTS,
    SLIPS,
    encode_argmax,
    read_orders,
)
from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.spectral_lines import LINE_BINS
from bearing_zoo.signal.demodulation import BINS_PER_CYCLE, FULL_BAND_VIEW, WEIGHTED_VIEW
from bearing_zoo.signal.fault_features import FEATURE_NAMES

_MIN_POWER = 1e-4
_DIVISORS = np.arange(2, 7)
_SUBHARMONICS = np.array([k / m for m in _DIVISORS for k in range(1, 3 * m) if k % m], "float32")
_SUBHARMONIC_MEANS = np.repeat(np.diag(1 / (3 * _DIVISORS - 3)), 3 * _DIVISORS - 3, axis=0).astype("float32")


@keras.saving.register_keras_serializable("bearing_zoo")
class CombFeatures(Float32Layer):
    """Finds the view and the slip at which each fault's comb is highest, and measures it there.

    Shaft harmonics count for no fault. The faults compete: a line that belongs to the highest comb or its
    sidebands counts for no other. Each of `FEATURE_NAMES` rises with the evidence for a fault.

    Takes `heights` and `line_power` from `SpectralLines`, the `power` spectrum of all bands
    (batch, bins, 1), `statistics` from `SegmentStatistics`, `revolutions` (batch,) and `orders` (batch, 4).
    Returns the features (batch, 3, 15), and each comb's order and view index, both (batch, 3).

    Examples:
        >>> lines = np.ones((1, 512, 52), "float32")
        >>> inputs = np.zeros((1, 2)), np.array([30.0]), np.array([[5.4, 3.6, 4.7, 0.4]])
        >>> tuple(CombFeatures()(lines, lines, lines[..., :1], *inputs)[0].shape)
        (1, 3, 15)
    """

    def call(
        self, heights: Any, line_power: Any, power: Any, statistics: Any, revolutions: Any, orders: Any
    ) -> tuple:
        line_orders = comb_ops.compute_line_orders(orders)
        # The views become the second axis: (batch, view, fault, slip, harmonic, sideband).
        lines = ops.moveaxis(read_orders(heights, line_orders, revolutions), -1, 1)[:, :WEIGHTED_VIEW]
        mask = _mask_shaft_harmonics(heights, line_orders, revolutions)
        mask = mask * _mask_leading_comb(lines * mask[:, None], line_orders, revolutions, orders)
        scores = comb_ops.score_combs(lines * mask[:, None]) * SLIP_WEIGHTS
        slip = encode_argmax(ops.max(scores, axis=1))
        view = encode_argmax(ops.transpose(ops.max(scores, axis=3), (0, 2, 1)))
        score = ops.max(scores, axis=(1, 3)) / LINE_WEIGHTS.sum(axis=1)

        def select_view(values: Any) -> Any:
            """From (batch, fault or 1, ..., views) to (batch, fault, ...)."""
            one_hot = ops.reshape(view, (-1, 3, *[1] * (len(values.shape) - 3), WEIGHTED_VIEW))
            return ops.sum(values[..., :WEIGHTED_VIEW] * one_hot, axis=-1)

        line_orders, mask = (ops.sum(x * slip[..., None, None], axis=2) for x in (line_orders, mask))
        found_orders = line_orders[:, :, 0, 0]
        harmonics = (select_view(read_orders(heights, line_orders, revolutions)) * mask)[..., 0]
        powers = read_orders(line_power, line_orders, revolutions)
        powers = ops.sum(powers * (mask * (LINE_WEIGHTS[:, None] > 0))[..., None], axis=(2, 3))
        comb_power = select_view(powers)

        limit = ops.mean(harmonics[..., :3], axis=2, keepdims=True) + 0.3
        between = select_view(read_orders(heights, found_orders[..., None] * _SUBHARMONICS, revolutions))
        between = ops.matmul(ops.minimum(between / limit, 1.0), ops.convert_to_tensor(_SUBHARMONIC_MEANS))

        bins = np.arange(heights.shape[1], dtype="float32")
        bin_orders = bins / (BINS_PER_CYCLE * revolutions[:, None, None])
        span = _create_span_mask(bin_orders, 0.8, 5.2 * orders[:, :1, None])
        total_power = select_view(ops.matmul(span, line_power)) / LINE_BINS

        significance = ops.log(1 + score)
        rivals = [ops.take(significance, np.roll(np.arange(3, dtype="int32"), k), axis=1) for k in (1, 2)]
        margin, ones = significance - ops.maximum(*rivals), ops.ones_like(score)
        features = [
            significance,
            ops.clip(margin, -1.0, 1.0),
            ops.minimum(margin, 0.0),
            ops.log(1 + harmonics[..., 0]),
            ops.log(1 + ops.relu(ops.sum(harmonics, axis=2) - ops.sum(ops.top_k(harmonics, 2)[0], axis=2))),
            -ops.max(between, axis=2),
            ops.log((comb_power + 0.1 * _MIN_POWER) / (total_power + _MIN_POWER) + 0.05),
            -ops.sum(slip * np.abs(SLIPS / SLIP_SCALES), axis=2),
            _compute_log_depth(comb_power),
            _compute_log_depth(powers[..., WEIGHTED_VIEW]),
            ones * _measure_smear(heights, power, bin_orders, revolutions, orders),
            ones * _measure_cage_depth(line_power, revolutions, orders),
            ones * -ops.maximum(ops.max(significance[:, :2], axis=1, keepdims=True), 1.2),
            ones * statistics[:, :1],
            ones * statistics[:, 1:],
        ]
        view_indices = ops.sum(view * np.arange(WEIGHTED_VIEW, dtype="float32"), axis=2)
        return ops.stack(features, axis=2), found_orders, view_indices

    def compute_output_shape(self, heights_shape: tuple, **_: tuple) -> tuple:  # type: ignore[override]
        batch_size = heights_shape[0]
        return (batch_size, 3, len(FEATURE_NAMES)), (batch_size, 3), (batch_size, 3)


def _mask_shaft_harmonics(heights: Any, line_orders: Any, revolutions: Any) -> Any:
    """Return 0 for lines on a shaft harmonic, and for those that are no higher than its spectral leakage."""
    peaks, nearest = ops.max(heights[:, :, :WEIGHTED_VIEW], axis=2), ops.round(line_orders)
    # The nearest harmonic may itself be 0.2 % off, as the speed is searched in steps.
    distances = ops.relu(ops.abs(line_orders - nearest) - 0.002 * line_orders)
    cycles = distances * comb_ops.broadcast_batch(revolutions, line_orders)
    leakage = read_orders(peaks, nearest, revolutions) - ops.log(1 + ops.square(2 * cycles))
    is_resolved = ops.clip(read_orders(peaks, line_orders, revolutions) - leakage, 0.0, 1.0)
    return comb_ops.compute_shaft_mask(line_orders, revolutions) * is_resolved


def _mask_leading_comb(lines: Any, line_orders: Any, revolutions: Any, orders: Any) -> Any:
    """Return 0 for the lines of other faults that coincide with the highest comb or its sidebands."""
    scores = ops.max(comb_ops.score_combs(lines), axis=1) * SLIP_WEIGHTS
    choice = encode_argmax(ops.reshape(scores / np.sqrt(LINE_WEIGHTS.sum(axis=1))[:, None], (-1, SLIPS.size)))
    choice = ops.reshape(choice, (-1, *SLIPS.shape))
    is_leader = ops.sum(choice, axis=2)
    order = ops.sum(choice * line_orders[..., 0, 0], axis=(1, 2))
    spacing = 1 + is_leader[:, 2] * (orders[:, 3] - 1)
    sidebands = spacing[:, None, None] * np.arange(-3, 4, dtype="float32")
    family = order[:, None, None] * np.arange(1, 9, dtype="float32")[:, None] + sidebands
    distances = ops.min(ops.abs(line_orders[..., None] - ops.reshape(family, (-1, 1, 1, 1, 1, 56))), axis=-1)
    strength = ops.minimum(ops.sum(choice * scores, axis=(1, 2)) / 5, 1.0)[:, None] * (1 - is_leader)
    return 1 - strength[..., None, None, None] * comb_ops.compute_overlap(distances, line_orders, revolutions)


def _create_span_mask(bin_orders: Any, low: Any, high: Any) -> Any:
    return ops.cast(bin_orders >= low, "float32") * ops.cast(bin_orders <= high, "float32")


def _compute_log_depth(line_power: Any) -> Any:
    return 0.5 * ops.log(line_power + _MIN_POWER)


def _measure_smear(heights: Any, power: Any, bin_orders: Any, revolutions: Any, orders: Any) -> Any:
    """Compare the mean log power near the ball order with both flanks. Returns (batch, 1)."""
    limits = np.array([[0.97, 0.75, 1.1], [1.03, 0.9, 1.25]], "float32")
    low, high = (
        np.outer(np.array([0.96, 0.98, 1], "float32"), x).reshape(-1, 1) * orders[:, 2:3, None]
        for x in limits
    )
    spans = _create_span_mask(bin_orders, low, high)
    means = ops.matmul(spans, ops.log(power)) / ops.maximum(ops.sum(spans, axis=2, keepdims=True), 1.0)
    means = ops.reshape(means, (-1, 3, 3))
    rise = ops.max(means[:, :, 0] - ops.max(means[:, :, 1:], axis=2), axis=1, keepdims=True)
    # The leakage of a very high line near the ball order, whatever its source, resembles a smear.
    nearby = _create_span_mask(bin_orders, 0.9 * orders[:, 2:3, None], 1.06 * orders[:, 2:3, None])[:, 0]
    rise = rise * ops.clip(5.5 - ops.max(nearby * heights[..., FULL_BAND_VIEW], axis=1, keepdims=True), 0, 1)
    # A short recording has few bins in the span, so a rise is more often noise.
    return ops.relu(rise) * ops.sqrt(ops.minimum(revolutions[:, None] * orders[:, 2:3] / 300, 1.0))


def _measure_cage_depth(line_power: Any, revolutions: Any, orders: Any) -> Any:
    cage_orders = orders[:, 3:, None] * np.outer(1 + SLIPS[0, ::2], comb_ops.HARMONICS[:4])
    powers = read_orders(line_power[:, :, WEIGHTED_VIEW], cage_orders, revolutions)
    powers = ops.sum(powers * comb_ops.compute_shaft_mask(cage_orders, revolutions), axis=2)
    return _compute_log_depth(ops.max(powers, axis=1, keepdims=True))
