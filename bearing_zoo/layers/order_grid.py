"""The logarithmic order axis of the envelope layers, and operations on it.

An order is a multiple of the shaft speed. On this axis a change of speed is a shift.
"""

from typing import Any

import numpy as np
from keras import ops

from bearing_zoo.signal.quality import MAINS_FREQUENCIES_HZ

ORDER_STEP = 0.0015
ORDERS = np.exp(np.arange(np.log(0.25), np.log(128), ORDER_STEP)).astype("float32")
LINE_WIDTH = 0.003  # As a fraction of the order. A short recording has wider lines.


def compute_line_width(orders: Any, revolutions: Any, fraction: float = LINE_WIDTH) -> Any:
    """Return the width, in orders, that is averaged around each order."""
    return ops.maximum(fraction * orders, 1 / revolutions)


def compute_significance(ratio: Any, bin_count: Any) -> Any:
    """Score a mean of `bin_count` powers, `ratio` times the noise floor: asinh of its standard deviations."""
    ratio = ops.maximum(ratio, 1.0)
    return ops.arcsinh(ops.sqrt(2 * bin_count * ops.maximum(ratio - 1 - ops.log(ratio), 0.0)) / 2)


def compute_proximity(distance: Any, width: Any) -> Any:
    """Return a Gaussian kernel: 1 at `distance` 0, and almost 0 beyond twice the `width`."""
    return ops.exp(-ops.square(distance / width))


def compute_mains_proximity(hz: Any, resolution_hz: Any, multiple: int = 1) -> Any:
    """Return the proximity of each frequency to a harmonic of `multiple` times either mains frequency."""
    spacings = multiple * np.array(MAINS_FREQUENCIES_HZ, "float32")
    distances = hz[..., None] - spacings * ops.maximum(ops.round(hz[..., None] / spacings), 1.0)
    return compute_proximity(ops.min(ops.abs(distances), axis=-1), 0.002 * hz + 0.5 * resolution_hz)


def interpolate_orders(spectra: Any, orders: Any) -> Any:
    """Read `spectra` (batch, order, ...) at `orders` (batch, ...). Off the axis, they are 0."""
    index = ops.round(ops.log(ops.maximum(orders, 1e-3) / ORDERS[0]) / ORDER_STEP)
    is_inside = ops.cast((index >= 0) & (index < len(ORDERS)), "float32")
    first_rows = ops.arange(ops.shape(spectra)[0], dtype="int32") * len(ORDERS)
    rows = ops.cast(index * is_inside, "int32") + ops.reshape(first_rows, (-1,) + (1,) * (orders.ndim - 1))
    values = ops.take(ops.reshape(spectra, (-1, *spectra.shape[2:])), rows, axis=0)
    return values * is_inside[(..., *(None,) * (spectra.ndim - 2))]
