"""National Instruments TDMS files."""

import logging
from pathlib import Path

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.channel import SPECTRUM_MESSAGE, TRUNCATED_MESSAGE, Channel
from bearing_zoo.io.names import SECONDS_PER_UNIT, infer_axis_role
from bearing_zoo.io.rates import convert_interval
from bearing_zoo.utils.optional_imports import import_extra


def read_tdms(path: Path) -> list[Channel]:
    nptdms = import_extra("nptdms", "formats")
    nptdms.log.log_manager.set_level(logging.ERROR)  # Its warnings would precede the error message.
    with path.open("rb") as stream:
        file = nptdms.TdmsFile.read(stream)
    if file.file_status.incomplete_final_segment or not file.groups():
        raise InputError(TRUNCATED_MESSAGE)
    groups = [group for group in file.groups() if group.channels()]
    channels = []
    for group in groups:
        prefix = f"{group.name}/" if len(groups) > 1 else ""
        for channel in group.channels():
            samples, properties = channel[:], channel.properties
            if samples.dtype.kind == "M":
                seconds = (samples - samples[:1]) / np.timedelta64(1, "s")
                channels.append(Channel(f"{prefix}time", seconds, unit="s", group=prefix))
            elif samples.dtype.kind in "iufc":
                x_unit = properties.get("wf_xunit_string", "")
                step = properties.get("wf_increment", 0)
                # LabVIEW writes a step of 1 for data that has no timing.
                rate = convert_interval(0 if step == 1 else step * SECONDS_PER_UNIT.get(x_unit, 1))
                is_spectrum = infer_axis_role(f"{properties.get('wf_xname', '')} {x_unit}") == "frequency"
                problem = SPECTRUM_MESSAGE if is_spectrum else ""
                channels.append(Channel(prefix + channel.name, samples, rate, group=prefix, problem=problem))
    return channels
