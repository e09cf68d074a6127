"""Polyphase resampling as matrix products. Importing scipy.signal would take longer than most predictions."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_HALF_WIDTH = 10  # Of the low-pass filter, in zero crossings.
_GROUP_SIZE = 32  # The outputs of one matrix product. A larger group would multiply more zeros.


def resample_signal(signal: np.ndarray, up: int, down: int) -> np.ndarray:
    """Resample the first axis of `signal` by `up / down`, in float32.

    The result is that of `scipy.signal.resample_poly(signal, up, down, padtype="mean")`, up to rounding.
    """
    if signal.ndim == 2:
        return np.stack([resample_signal(channel, up, down) for channel in signal.T], axis=1)
    up, down = (int(factor // np.gcd(up, down)) for factor in (up, down))
    if up == down:
        return signal.astype(np.float32)
    margin, output_count = _HALF_WIDTH * max(up, down) // up + 1, -(-len(signal) * up // down)
    span = _GROUP_SIZE * down // up + 2 * margin + 1
    repeats = -(-span // down)  # A row of inputs must cover `span`, or BLAS cannot read the rows in place.
    input_period, output_period = repeats * down, repeats * up
    row_count, mean = -(-output_count // output_period), signal.mean(dtype=np.float32)
    padded = np.zeros(row_count * input_period + span, np.float32)
    np.subtract(signal, mean, out=padded[margin : margin + len(signal)])
    frames, output = sliding_window_view(padded, span), np.empty((row_count, output_period), np.float32)
    for first in range(0, min(output_period, output_count), _GROUP_SIZE):
        start, phase = divmod(first * down, up)
        matrix = _create_filter_matrix(up, down, phase + margin * up, span)[:, : output_period - first]
        output[:, first : first + _GROUP_SIZE] = frames[start::input_period][:row_count] @ matrix
    return output.ravel()[:output_count] + mean


@lru_cache(maxsize=128)
def _create_filter_matrix(up: int, down: int, offset: int, span: int) -> np.ndarray:
    """Return the weights of `span` inputs for a group of outputs, whose first is at `offset / up` inputs."""
    taps = _design_filter(up, down)
    indices = len(taps) // 2 + offset + down * np.arange(_GROUP_SIZE) - up * np.arange(span)[:, None]
    return taps.take(indices, mode="clip")


@lru_cache(maxsize=8)
def _design_filter(up: int, down: int) -> np.ndarray:
    """Return a Kaiser-windowed sinc with a gain of `up`, between two zeros."""
    period = max(up, down)
    times = np.arange(-_HALF_WIDTH * period, _HALF_WIDTH * period + 1)
    taps = np.sinc(times / period) * np.kaiser(len(times), 5.0)
    return np.pad(taps * up / taps.sum(), 1).astype(np.float32)
