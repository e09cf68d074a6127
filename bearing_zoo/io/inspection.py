"""Describe every channel of a file."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.io.channel import BLOCK_LENGTH, Channel
from bearing_zoo.io.formats.registry import detect_format, read_channels
from bearing_zoo.io.timing import resolve_file_rate

_MAX_BLOCKS = 32  # Bounds the time: the statistics of a longer channel are estimated from this many blocks.


def inspect(path: str | PathLike[str]) -> dict[str, Any]:
    """Describe the format, the sample rate and the channels of a file.

    Args:
        path (str | PathLike): The file.

    Returns:
        A dict with `file`, `format`, `sample_rate` (None unless all channels state the same) and `channels`.
        Each channel is a dict with `name`, `samples`, `sample_rate`, `rms`, `estimated` (True if computed
        from excerpts), `default` (True if it is read when no channel is requested), `problem` (why it would
        be rejected, or None) and `missing_rate_reason` (why a rate or time column was not used, or None).

    Raises:
        InputError: If the file is missing, corrupt, over the size limit, or contains no time signal.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as directory:
        ...     np.savez(f"{directory}/pump.npz", drive=np.sin(np.arange(2000)), sample_rate=8000)
        ...     description = inspect(f"{directory}/pump.npz")
        >>> description["format"], description["sample_rate"], description["channels"][0]["name"]
        ('NPZ', 8000.0, 'drive')
    """
    with prefix_errors_with_source(path):
        channels = read_channels(Path(path))
        descriptions = [_describe_channel(channel, len(channels)) for channel in channels]
        sample_rates = {description["sample_rate"] for description in descriptions}
        return {
            "file": str(path),
            "format": detect_format(Path(path)).name,
            "sample_rate": sample_rates.pop() if len(sample_rates) == 1 else None,
            "channels": descriptions,
        }


@np.errstate(over="ignore")
def _describe_channel(channel: Channel, channel_count: int) -> dict[str, Any]:
    blocks = [block[:BLOCK_LENGTH] for _, block in channel.iterate_blocks(_MAX_BLOCKS)]
    values = np.concatenate(blocks, dtype=np.float32)
    finite_values = values[np.isfinite(values)]
    try:
        (sample_rate, _), reason = resolve_file_rate(channel, _MAX_BLOCKS)
        problem = channel.problem
    except InputError as error:
        sample_rate, reason, problem = channel.file_rate.hz, "", channel.problem or str(error)
    if len(finite_values) < len(values):
        problem = problem or "contains NaN, infinite or missing values."
    elif values.min() == values.max():
        problem = problem or "is constant."
    return {
        "name": channel.name,
        "samples": len(channel),
        "sample_rate": sample_rate,
        "missing_rate_reason": None if sample_rate else reason or None,
        "rms": float(np.sqrt(np.square(finite_values, dtype=float).mean())) if len(finite_values) else None,
        "estimated": len(values) < len(channel),
        "default": channel.is_default or channel_count == 1,
        "problem": problem or None,
    }
