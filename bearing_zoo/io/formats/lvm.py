"""LabVIEW measurement files."""

from pathlib import Path

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.channel import SPECTRUM_MESSAGE, Channel
from bearing_zoo.io.rates import convert_interval
from bearing_zoo.utils.optional_imports import import_extra


def read_lvm(path: Path) -> list[Channel]:
    # Not lvm_read.read, which unpickles any FILE.pkl in the same directory, regardless of its options.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    file = import_extra("lvm_read", "formats").read_str(text)
    segments = [file[index] for index in range(file["Segments"])]
    first_segment = segments[0]
    if "Frequency" in first_segment.get("X_Dimension", []):
        raise InputError(SPECTRUM_MESSAGE)
    if any(segment["Channel names"] != first_segment["Channel names"] for segment in segments):
        raise InputError("its segments contain different channels. Export each to a separate file.")
    columns = np.concatenate([segment["data"] for segment in segments]).T
    # Header entries skip the X column, except in files with one X column per channel.
    steps = iter([step for step in first_segment.get("Delta_X", []) if not np.isnan(step)])
    channels = []
    for name, samples in zip(first_segment["Channel names"], columns, strict=False):
        if name == "X_Value":
            channels.append(Channel("time", samples, unit="s"))
        elif name != "Comment":
            step = next(steps, 1)  # LabVIEW writes a step of 1 for data that has no timing.
            channels.append(Channel(name, samples, convert_interval(0 if step == 1 else step)))
    return channels
