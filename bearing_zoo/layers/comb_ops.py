"""The lines that each fault produces in an envelope spectrum, and how layers read them."""

from typing import Any

import numpy as np
from keras import ops

from bearing_zoo.signal.demodulation import BINS_PER_CYCLE

HARMONICS = np.arange(1, 6, dtype="float32")
# By fault. Slip and load move a race's order by up to 2 %. The ball order also depends on the ball
# diameter, which differs between makers, and skidding lowers it.
SLIPS = np.linspace([-0.02, -0.02, -0.05], [0.02, 0.02, 0.03], 41, axis=1, dtype="float32")
SLIP_SCALES = np.array([[0.015], [0.015], [0.04]], "float32")
SLIP_WEIGHTS = np.exp(-0.25 * (SLIPS / SLIP_SCALES) ** 2)
# By fault: the weights of a harmonic, its lower sideband and its upper sideband.
LINE_WEIGHTS = np.array([[1, 0.5, 0.5], [1, 0, 0], [1, 0.25, 0.25]], "float32")


def compute_line_orders(orders: Any) -> Any:
    """From `orders` (batch, 4) to every line's order: (batch, fault, slip, harmonic, sideband)."""
    harmonics = (orders[:, :3, None] * (1 + SLIPS))[..., None] * HARMONICS
    spacings = np.array([1, 0, 0], "float32") + np.array([0, 0, 1], "float32") * orders[:, 3:]
    return harmonics[..., None] + spacings[:, :, None, None, None] * np.array([0, -1, 1], "float32")


def compute_overlap(distances: Any, orders: Any, revolutions: Any) -> Any:
    """Return 1 where lines `distances` from `orders` are unresolved, and 0 where they are far apart."""
    resolution = 0.7 / broadcast_batch(revolutions, orders) + 0.001 * orders
    return ops.exp(-ops.square(distances / resolution))


def compute_shaft_mask(orders: Any, revolutions: Any) -> Any:
    """Return 0 at `orders` that coincide with a shaft harmonic, and 1 far from any."""
    return 1 - compute_overlap(orders - ops.round(orders), orders, revolutions)


def score_combs(heights: Any) -> Any:
    """Sum `heights` (..., fault, slip, harmonic, sideband). A sideband needs its harmonic to count."""
    credited = ops.minimum(heights, heights[..., :1] + 0.3)
    weights = LINE_WEIGHTS[:, None, None] / np.sqrt(HARMONICS)[:, None]
    return ops.sum(credited * weights, axis=(-2, -1))


def read_orders(spectra: Any, orders: Any, revolutions: Any) -> Any:
    """Read `spectra` (batch, bins, ...) at `orders` (batch, ...). Beyond the axis, the result is 0."""
    bin_count = spectra.shape[1]
    bins = ops.round(BINS_PER_CYCLE * orders * broadcast_batch(revolutions, orders))
    is_inside = ops.cast(bins > 3, "float32") * ops.cast(bins < bin_count, "float32")
    first_rows = ops.arange(ops.shape(spectra)[0], dtype="int32") * bin_count
    rows = ops.cast(bins * is_inside, "int32") + broadcast_batch(first_rows, orders)
    values = ops.take(ops.reshape(spectra, (-1, *spectra.shape[2:])), rows, axis=0)
    return values * ops.reshape(is_inside, (-1, *orders.shape[1:], *[1] * (len(spectra.shape) - 2)))


def broadcast_batch(values: Any, reference: Any) -> Any:
    """Reshape `values` (batch,) so that it broadcasts against `reference` (batch, ...)."""
    return ops.reshape(values, (-1, *[1] * (len(reference.shape) - 1)))


def encode_argmax(scores: Any) -> Any:
    """Return a one-hot mask of the first maximum along the last axis. `ops.argmax` has no ONNX form."""
    is_maximum = ops.cast(scores >= ops.max(scores, axis=-1, keepdims=True), "float32")
    return is_maximum * ops.cast(ops.cumsum(is_maximum, axis=len(scores.shape) - 1) < 1.5, "float32")
