"""Separate signals from time, counter and sample rate columns."""

from dataclasses import replace

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.channel import BLOCK_LENGTH, SPECTRUM_MESSAGE, Channel
from bearing_zoo.io.rates import UNKNOWN_RATE, FileRate, parse_named_rate


def attach_axes(channels: list[Channel], speed_name: str = "") -> list[Channel]:
    """Return only the signals, each with its axis and rate. An unnamed signal is named by its index.

    A channel whose name contains `speed_name` is a signal even if it increases, as in a run-up.
    """
    channels = [channel for channel in channels if len(channel)]
    speeds = [x for x in channels if speed_name and speed_name.casefold() in x.name.casefold()]
    axes = [
        channel for channel in channels if is_axis(channel) and (channel.axis_role or channel not in speeds)
    ]
    column_rates = {channel: rate for channel in channels if (rate := _parse_rate_column(channel))}
    signals: list[Channel] = []
    for channel in channels:
        if channel in axes or channel in column_rates:
            continue
        axis = _find_axis(channel, axes, channels)
        if not np.iscomplexobj(channel.samples[:1]) and (axis is None or axis.axis_role != "frequency"):
            rates = (rate for column, rate in column_rates.items() if column.group == channel.group)
            name, rate = channel.name or str(len(signals)), channel.file_rate or next(rates, UNKNOWN_RATE)
            signals.append(replace(channel, name=name, axis=axis, file_rate=rate))
    if signals:
        return signals
    if len(channels) > len(axes) + len(column_rates):
        raise InputError(SPECTRUM_MESSAGE)
    cause = "only a time or counter column" if axes else "no numeric signal"
    raise InputError(f"contains {cause}. Export the waveform as a column or array of numbers.")


@np.errstate(invalid="ignore")
def is_axis(channel: Channel) -> bool:
    """Whether `channel` increases almost monotonically. Vibration decreases as often as it increases."""
    values = channel.samples[:BLOCK_LENGTH]
    if np.iscomplexobj(values):
        return False
    steps = np.diff(values.astype(float))
    increase_count, decrease_count = np.sum(steps > 0), np.sum(steps < 0)
    if channel.axis_role == "time" and not decrease_count:
        return True
    return bool(decrease_count <= increase_count / 50 and increase_count >= (2 if channel.axis_role else 16))


def _parse_rate_column(channel: Channel) -> FileRate:
    """Return the value of a column that repeats the sample rate in every row."""
    if not parse_named_rate(channel.title):
        return UNKNOWN_RATE
    values = channel.samples[:BLOCK_LENGTH]
    is_constant = values[0] > 0 and np.nanmin(values) == np.nanmax(values)
    return parse_named_rate(channel.title, float(values[0])) if is_constant else UNKNOWN_RATE


def _find_axis(signal: Channel, axes: list[Channel], channels: list[Channel]) -> Channel | None:
    """Select among the axes of the same length as `signal`: by group, then by role, then by distance."""

    def get_sort_key(axis: Channel) -> tuple[int, int, int]:
        distance = (channels.index(signal) - channels.index(axis)) % len(channels)
        return -len(axis.group), ("time", "frequency", None, "counter").index(axis.axis_role), distance

    candidates = [axis for axis in axes if len(axis) == len(signal) and signal.group.startswith(axis.group)]
    # An increasing column that follows the signal and has no axis name may be a temperature.
    axes = [axis for axis in candidates if axis.axis_role or channels.index(axis) < channels.index(signal)]
    return min(axes, key=get_sort_key, default=None)
