"""The MATLAB export of dSPACE ControlDesk, which the Paderborn data set uses.

Each element of the struct array `Y` has a `Name`, `Data`, and the 1-based `XIndex` of its time axis in `X`.
"""

import re
from collections.abc import Mapping

import numpy as np

from bearing_zoo.io.channel import Channel, drop_metadata_channels
from bearing_zoo.io.rates import FileRate, round_rate

_MAX_STEP_RATIO = 3  # A longer step, relative to the median, is a gap.
_CLOCK_TOLERANCE = 2e-3


def extract_channels(variables: Mapping[str, np.ndarray]) -> list[Channel]:
    """Return the named channels, or an empty list if the variables have another layout."""
    channels = []
    for key, axis_index in variables.items():
        match = re.fullmatch(r"((.*\.)?Y(?:\[\d+\])?)\.XIndex", key)
        if match is None or axis_index.size != 1:
            continue
        element, root = match[1], match[2] or ""
        samples = np.ravel(variables.get(f"{element}.Data", []))
        axis_key = f"{root}X[{int(axis_index.item()) - 1}].Data"
        times = np.ravel(variables.get(axis_key, variables.get(f"{root}X.Data", [])))
        name = variables.get(f"{element}.Name", np.asarray([]))
        if samples.dtype.kind in "iuf" and len(samples) > 1 and len(samples) == len(times):
            channels.append(_create_channel(str(name.item()) if name.size == 1 else element, samples, times))
    return drop_metadata_channels(channels)


def _create_channel(name: str, samples: np.ndarray, times: np.ndarray) -> Channel:
    """The timestamps jitter, and can come late or in bursts, so only regular steps determine the rate."""
    steps = np.diff(times.astype(float))
    median_step = np.quantile(steps, 0.5, method="lower")
    if not (median_step > 0 and steps.min() >= 0 and steps.max() < _MAX_STEP_RATIO * median_step):
        problem = f"channel {name} has a gap in its time axis. Export a contiguous segment."
        return Channel(name, samples, problem=problem)
    regular_steps = steps[np.abs(steps / median_step - 1) < 0.25]
    return Channel(name, samples, FileRate(round_rate(1 / regular_steps.mean(), _CLOCK_TOLERANCE)))
