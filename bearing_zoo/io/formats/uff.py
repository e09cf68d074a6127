"""Universal File Format: data set 58, as text or binary."""

from pathlib import Path

from bearing_zoo.errors import InputError
from bearing_zoo.io.channel import SPECTRUM_MESSAGE, TRUNCATED_MESSAGE, Channel
from bearing_zoo.io.names import SECONDS_PER_UNIT, infer_axis_role
from bearing_zoo.io.rates import convert_interval
from bearing_zoo.utils.optional_imports import import_extra

_GENERAL, _TIME_RESPONSE = 0, 1  # Function types.
_FREQUENCY = 18  # An abscissa type.


def read_uff(path: Path) -> list[Channel]:
    file = import_extra("pyuff", "formats").UFF(str(path))
    if not path.read_bytes().rstrip(b"\0\x1a \r\n").endswith(b"    -1"):
        raise InputError(TRUNCATED_MESSAGE)
    records = [file.read_sets(i) for i, set_type in enumerate(file.get_set_types()) if set_type == 58]
    channels = []
    for record in records:
        unit = record["abscissa_axis_units_lab"].lower()
        is_spectrum = record["abscissa_spec_data_type"] == _FREQUENCY or infer_axis_role(unit) == "frequency"
        if is_spectrum or record["func_type"] not in (_GENERAL, _TIME_RESPONSE):
            continue
        samples = record["data"][: record["num_pts"]]
        if len(samples) < record["num_pts"]:
            raise InputError(TRUNCATED_MESSAGE)
        name = next((x for x in (record["id1"], record["rsp_ent_name"]) if x not in ("", "NONE")), "")
        unit = unit if unit in SECONDS_PER_UNIT else "s"
        if record["abscissa_spacing"]:
            rate = convert_interval(record["abscissa_inc"] * SECONDS_PER_UNIT[unit])
            channels.append(Channel(name, samples, rate))
        else:
            channels += [Channel("time", record["x"][: len(samples)], unit=unit), Channel(name, samples)]
    if records and not channels:
        raise InputError(SPECTRUM_MESSAGE)
    return channels
