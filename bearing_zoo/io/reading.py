"""Select channels of a file or an array, and validate them as a recording."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bearing_zoo.errors import ConstantSignalError, InputError, prefix_errors_with_source
from bearing_zoo.io.axes import attach_axes
from bearing_zoo.io.channel import Channel
from bearing_zoo.io.formats.arrays import extract_array_channels
from bearing_zoo.io.formats.registry import read_channels
from bearing_zoo.io.timing import resolve_file_rate
from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.recording import Recording

MAX_SAMPLES = 200_000_000
_MAX_SHAFT_HZ = 1000  # An inferred rate below this may be a shaft frequency, so `sample_rate` overrides it.


@dataclass(frozen=True)
class RecordingSource:
    """A file with the metadata from its manifest row or its directory."""

    path: Path
    label: str | None = None
    sample_rate: float | None = None
    channel: str | None = None
    group: str | None = None
    rpm: float | None = None
    orders: FaultOrders | None = None
    condition: str | None = None


ALL_CHANNELS = "all"
ChannelSelector: TypeAlias = str | int | list | tuple | None
RecordingInput: TypeAlias = str | PathLike[str] | RecordingSource | Recording | np.ndarray


def read_recording(
    path: str | PathLike[str], sample_rate: float | None = None, channel: ChannelSelector = None
) -> Recording:
    """Read a file. The format is detected from the contents, then from the extension.

    Args:
        path (str | PathLike): The file.
        sample_rate (float | None): The rate in Hz, used only if the file states none. A warning is logged
            if the file states another. Defaults to None.
        channel (str | int | list | None): A name, a word of a name, or a zero-based index. Required if
            the file has several channels. A list of them, or `["all"]`, gives a signal of shape
            `(n, channels)`. Defaults to None.

    Returns:
        The float32 samples with their sample rate.

    Raises:
        InputError: If the file is unreadable, the channel is ambiguous, the sample rate is unknown, or the
            signal is constant or has gaps or non-finite values.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as directory:
        ...     np.savez(f"{directory}/pump.npz", x=np.sin(np.arange(2000)), sample_rate=8000)
        ...     recording = read_recording(f"{directory}/pump.npz")
        >>> recording.signal.shape, recording.sample_rate
        ((2000,), 8000.0)
    """
    return load_recording(path, sample_rate, channel)


def read_array(
    array: ArrayLike, sample_rate: float | None, channel: ChannelSelector = None, source: str = "array"
) -> Recording:
    """Read an array of shape (n,), (n, channels) or (channels, n) as `read_recording` reads a file."""
    with prefix_errors_with_source(source):
        channels = attach_axes(extract_array_channels(np.asarray(array)))
        recording = _read_selection(channels, channel, sample_rate, source)
    _warn_unused_rate(source, sample_rate, recording.sample_rate)
    return recording


def load_recording(
    item: RecordingInput, sample_rate: float | None = None, channel: ChannelSelector = None
) -> Recording:
    """Read a path or a `RecordingSource`, or validate a `Recording` or an array as a file is validated.

    The channel of a `RecordingSource` overrides `channel`. Its rate overrides `sample_rate` and the file's.
    The result has several channels only if `channel` is a list.
    """
    is_list = isinstance(channel, list | tuple)
    if isinstance(item, Recording):
        selector = [ALL_CHANNELS] if is_list and np.ndim(item.signal) == 2 else None
        return replace(read_array(item.signal, item.sample_rate, selector, item.source), channel=item.channel)
    if not isinstance(item, str | PathLike | RecordingSource):
        return read_array(item, sample_rate, channel)
    source = item if isinstance(item, RecordingSource) else RecordingSource(Path(item))
    name = str(source.path if source is item else item)
    if source.channel:
        channel = [source.channel] if is_list else source.channel
    with prefix_errors_with_source(name):
        recording = _read_selection(
            read_channels(source.path), channel, source.sample_rate or sample_rate, name
        )
    if source.sample_rate:
        return replace(recording, sample_rate=float(source.sample_rate))
    _warn_unused_rate(source.path.absolute().parent, sample_rate, recording.sample_rate)
    return recording


def load_for_model(
    item: RecordingInput, sample_rate: float | None, channel: ChannelSelector, num_channels: int
) -> Recording:
    """Read `item` for a model with `num_channels`. For several, `channel` defaults to all."""
    recording = load_recording(item, sample_rate, create_selector_list(channel, num_channels))
    check_channel_count(recording, num_channels)
    return recording


def load_channels(
    item: RecordingInput,
    sample_rate: float | None,
    channel: str | int | None,
    speed_channel: str | int | None,
) -> tuple[list[Recording], Recording | None]:
    """Read as `load_recording` does, but every channel if `channel` is "all", and `speed_channel` apart.

    With "all", channels that are constant or unreadable are omitted. The speed channel may be constant.
    """
    channel = getattr(item, "channel", None) or channel if isinstance(item, RecordingSource) else channel
    is_all = isinstance(channel, str) and channel.casefold() == ALL_CHANNELS
    if isinstance(item, Recording) and speed_channel is not None:
        raise InputError(f"{item.source}: a Recording has no speed channel. Give an array of speeds in rpm=.")
    if isinstance(item, Recording) or not (is_all or speed_channel is not None):
        recording = load_recording(item, sample_rate, [ALL_CHANNELS] if is_all else channel)
        return [recording.get_channel(index) for index in range(recording.num_channels)], None
    source: Any = RecordingSource(Path(item)) if isinstance(item, str | PathLike) else item
    is_file = isinstance(source, RecordingSource)
    name, override = (str(source.path), source.sample_rate) if is_file else ("array", None)
    with prefix_errors_with_source(name):
        channels = (
            read_channels(source.path, speed_channel if isinstance(speed_channel, str) else "")
            if is_file
            else attach_axes(extract_array_channels(np.asarray(item)))
        )
        speed = None if speed_channel is None else _select_channel(channels, speed_channel)
        others = [x for x in channels if x is not speed]
        recordings, errors = [], [InputError("has no channel besides the speed. Check --rpm-channel.")]
        for selected in (
            others if is_all else [_select_channel(others if channel is None else channels, channel)]
        ):
            try:
                recording = _create_recording(selected, override or sample_rate, name)
                recordings.append(replace(recording, sample_rate=float(override or recording.sample_rate)))
            except InputError as error:
                errors.insert(-1, error)
        if not recordings:
            raise errors[0]
        if speed is None:
            return recordings, None
        # The speed may have its own sample rate, but it spans the same time as the vibration.
        speeds = np.asarray(speed.samples[0 : len(speed)], np.float32)
    return recordings, Recording(speeds, len(speeds) / recordings[0].seconds, speed.name, name)


def create_selector_list(channel: ChannelSelector, num_channels: int | None) -> list:
    if channel is None and (num_channels or 1) > 1:
        return [ALL_CHANNELS]
    return list(channel) if isinstance(channel, list | tuple) else [channel]


def check_channel_count(recording: Recording, expected: int) -> None:
    if recording.num_channels != expected:
        raise InputError(
            f"{recording.source}: {recording.num_channels} channel(s) were read ({recording.channel}), but "
            f"the model takes {expected}. Select {expected} with --channel, separated by commas."
        )


def _read_selection(
    channels: list[Channel], selector: ChannelSelector, sample_rate: float | None, source: str
) -> Recording:
    selected = (
        _select_channels(channels, selector)
        if isinstance(selector, list | tuple)
        else [_select_channel(channels, selector)]
    )
    first, *others = recordings = [_create_recording(channel, sample_rate, source) for channel in selected]
    if not others:
        return first
    names = ",".join(recording.channel for recording in recordings)
    if len(set(selected)) < len(selected) or len({(len(x.signal), x.sample_rate) for x in recordings}) > 1:
        raise InputError(
            f"channels {names} repeat, or differ in length or rate. Select others with --channel."
        )
    return replace(first, signal=np.column_stack([x.signal for x in recordings]), channel=names)


def _select_channels(channels: list[Channel], selectors: Sequence) -> list[Channel]:
    """Select in the order of `selectors`. A single one can also be "all", or a comma-separated list."""
    names = [channel.name for channel in channels]
    if len(selectors) == 1 and isinstance(selectors[0], str) and selectors[0] not in names:
        selectors = [] if selectors[0].strip().lower() == ALL_CHANNELS else selectors[0].split(",")
    # Channels without names, as in an array, stand for equally many named ones.
    is_positional = len(selectors) > 1 and names == list(map(str, range(len(selectors))))
    if not selectors or (is_positional and not any(str(x).strip().isdecimal() for x in selectors)):
        return channels
    return [_select_channel(channels, selector) for selector in selectors]


@lru_cache(maxsize=1024)
def _warn_unused_rate(location: Path | str, sample_rate: float | None, file_rate: float) -> None:
    """Log once for each directory and pair of rates, not once for each file."""
    if sample_rate is not None and not math.isclose(sample_rate, file_rate, rel_tol=1e-3):
        logging.getLogger("bearing_zoo").warning(
            f"{location}: recordings that state {file_rate:g} Hz are read at that rate, not at the given "
            f"{sample_rate:g} Hz. To override it, use the `rate` column of a manifest."
        )


def _select_channel(channels: list[Channel], selector: str | int | None) -> Channel:
    if selector is None:
        matches = [channel for channel in channels if channel.is_default] or channels
    elif isinstance(selector, str):
        matches = _match_channel_name(channels, selector.strip())
    else:
        matches = [channels[selector]] if 0 <= selector < len(channels) else []
    if len(matches) == 1:
        return matches[0]
    names = [c.name if c.name == str(index) else f"{index} ({c.name})" for index, c in enumerate(channels)]
    listing = ", ".join(names if len(names) <= 16 else [*names[:15], f"... {names[-1]}"])
    cause = f"has {len(matches) or 'no'} channel{'s' if matches else ''}"
    cause += "" if selector is None else f" {selector!r}"
    raise InputError(f"{cause}. Choose with --channel: {listing}.")


def _match_channel_name(channels: list[Channel], name: str) -> list[Channel]:
    """Match the exact name, else an index, else case-insensitive words: `de` matches `X105_DE_time`."""
    exact_matches = [channel for channel in channels if channel.name == name]
    if exact_matches or name.lstrip("-").isdecimal():
        return exact_matches or [channel for index, channel in enumerate(channels) if index == int(name)]
    words = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
    return [c for c in channels if words.fullmatch(c.name)] or [c for c in channels if words.search(c.name)]


def _create_recording(channel: Channel, sample_rate: float | None, source: str) -> Recording:
    if channel.problem:
        raise InputError(channel.problem)
    if len(channel) > MAX_SAMPLES:
        raise InputError(f"has {len(channel):,} samples; the limit is {MAX_SAMPLES:,}. Split it.")
    if sample_rate is not None and not 0 < sample_rate < math.inf:
        raise InputError(f"sample_rate must be a positive number of Hz. Received: {sample_rate}.")
    (file_hz, is_inferred), reason = resolve_file_rate(channel)
    signal = _load_signal(channel)
    is_overridable = not file_hz or (is_inferred and file_hz < _MAX_SHAFT_HZ)
    hz = (sample_rate or file_hz) if is_overridable else file_hz
    if not hz:
        raise InputError(f"{reason or 'states no sample rate'}. Give the rate in Hz with --sample-rate.")
    return Recording(signal, float(hz), channel.name, source)


@np.errstate(over="ignore")
def _load_signal(channel: Channel) -> np.ndarray:
    """Convert to float32 and validate. Peak memory is the result plus one block."""
    if isinstance(channel.samples, np.ndarray):
        signal = np.ascontiguousarray(channel.samples, np.float32)
    else:
        signal = np.empty(len(channel), np.float32)
        for start, block in channel.iterate_blocks():
            signal[start : start + len(block)] = block
    low, high = signal.min(), signal.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError(
            f"channel {channel.name} contains NaN, infinite or missing values, as at sample "
            f"{(signal.argmax() if np.isfinite(low) else signal.argmin()):,}. Export a contiguous segment."
        )
    if low == high:
        raise ConstantSignalError(
            f"channel {channel.name} is constant ({low:g}). Check the sensor and the channel."
        )
    return signal
