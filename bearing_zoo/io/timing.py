"""Derive the sample rate from a time column, and detect gaps in it."""

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.channel import BLOCK_LENGTH, Channel
from bearing_zoo.io.names import SECONDS_PER_UNIT, UNDECODABLE, split_words
from bearing_zoo.io.rates import UNKNOWN_RATE, FileRate, round_rate

_RELATIVE_TOLERANCE = 0.01
_REMEDY = "Export a contiguous segment, or remove that column if the samples are evenly spaced."


def resolve_file_rate(channel: Channel, max_blocks: int | None = None) -> tuple[FileRate, str]:
    """Return the rate of `channel` according to its file, and the reason if it is unknown.

    Raises InputError if the axis has a gap in one of its blocks, of which at most `max_blocks` are checked.
    """
    axis, stated, reason = channel.axis, channel.file_rate, ""
    if stated and not stated.is_plausible():
        stated, reason = UNKNOWN_RATE, f"states no sample rate ({stated.hz:g} Hz is implausible for one)"
    if axis is None or len(axis) < 2:
        return stated, reason
    if axis.problem:
        raise InputError(axis.problem)
    indices, times = _subsample_axis(axis, max_blocks)
    if axis.axis_role == "counter" or times[-1] <= 0 or np.any(np.diff(times) < 0):
        return stated, reason
    step, offset = np.polyfit(indices, times, 1)
    max_residual = np.abs(times - offset - step * indices).max()
    if max_residual > 3 * np.diff(times).max():
        raise InputError(f"the time column is unevenly spaced. {_REMEDY}")
    if max_residual > _RELATIVE_TOLERANCE * times[-1]:
        return stated, "the time column is too coarse to give a sample rate"
    unit = next(filter(None, map(SECONDS_PER_UNIT.get, split_words(axis.title))), None)
    if unit is None and UNDECODABLE in axis.title:
        return stated, f"the unit of column {axis.title!r} is unknown, because the encoding is not UTF-8"
    hz = round_rate(1 / (step * (unit or 1)), max(max_residual / times[-1], 1e-8))
    axis_rate = FileRate(hz, is_inferred=unit is None)
    if not axis_rate.is_plausible():
        return stated, "states no sample rate, nor a unit for its time or counter column"
    if stated.hz and abs(hz / stated.hz - 1) > _RELATIVE_TOLERANCE:
        return UNKNOWN_RATE, f"states {stated.hz:g} Hz, but its time column gives {hz:g} Hz"
    return axis_rate, ""


def _subsample_axis(axis: Channel, max_blocks: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Check each block for gaps. Return sample indices and elapsed times for a linear fit."""
    stride = max(1, len(axis) // BLOCK_LENGTH)
    indices, times = [], []
    origin = axis.samples[:1].astype(float)
    for start, block in axis.iterate_blocks(max_blocks):
        gap = _find_first_gap(block, may_wrap=axis.axis_role != "time" and not np.any(block % 1))
        if gap is not None:
            raise InputError(
                f"has a gap: the {axis.axis_role or 'time'} column goes from {block[gap]:.15g} to "
                f"{block[gap + 1]:.15g} after sample {start + gap:,}. {_REMEDY}"
            )
        indices.append(start + np.arange(0, len(block), stride))
        times.append(block[::stride] - origin)
    return np.concatenate(indices), np.concatenate(times)


def _find_first_gap(times: np.ndarray, may_wrap: bool) -> int | None:
    steps = np.diff(times.astype(float))
    positive_steps = steps[steps > 0]
    max_step = np.inf
    if len(positive_steps) and positive_steps.max() > 1.5 * positive_steps.min():
        # Rounded times advance by two adjacent multiples of their resolution, one of which may be zero.
        median_step, upper_step = np.quantile(positive_steps, [0.5, 0.99], method="lower")
        max_step = 1.5 * (upper_step if np.mean(steps == 0) > 0.01 else min(upper_step, 2 * median_step))
        max_step += 2 * abs(np.spacing(np.nanmax(times)))
    is_gap = ~np.isfinite(steps) | (steps > max_step) | ((steps < 0) & (not may_wrap))
    return int(is_gap.argmax()) if is_gap.any() else None
