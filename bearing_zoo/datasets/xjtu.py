"""XJTU-SY: `Bearing<condition>_<run>/<minute>.csv`, with a horizontal and a vertical column."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from bearing_zoo.datasets.base import (
    REFERENCE_SUBSET,
    SERIES_SUBSET,
    SNAPSHOT_LABEL_NOTE,
    DatasetEntry,
    DatasetInfo,
    Subset,
)
from bearing_zoo.datasets.directory import find_files
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import BEARINGS

NOMINAL_START_TIME = datetime(2000, 1, 1)  # The files state only the minute of the run.
_SAMPLE_RATE = 25_600
_CONDITIONS = {"1": ("35Hz12kN", 2100), "2": ("37.5Hz11kN", 2250), "3": ("40Hz10kN", 2400)}
_FAILURES = {  # Of runs 1 to 5 in each condition.
    "1": ("outer", "outer", "outer", "cage", "inner+outer"),
    "2": ("inner", "outer", "cage", "outer", "outer"),
    "3": ("outer", "inner+outer+ball+cage", "inner", "inner", "outer"),
}
_LAST_MINUTES = {"Bearing1_1": 123, "Bearing1_2": 161, "Bearing1_3": 158, "Bearing1_4": 122, "Bearing1_5": 52}
_HEALTHY_MINUTES = (5, 9, 13)
_FAULTY_MINUTES = {
    "Bearing1_1": (113, 117, 121),
    "Bearing1_2": (149, 153, 157),
    "Bearing1_3": (145, 149, 153),
    "Bearing1_4": (),  # A cage fault is not a class.
    "Bearing1_5": (41, 45, 49),
}


def list_entries(data_directory: Path) -> Iterator[DatasetEntry]:
    for path, match in find_files(data_directory / "xjtu", r"Bearing([1-3])_([1-5])/(\d+)\.csv"):
        group, minute = f"Bearing{match[1]}_{match[2]}", int(match[3])
        failure = _FAILURES[match[1]][int(match[2]) - 1]
        condition, rpm = _CONDITIONS[match[1]]
        labels = dict.fromkeys(_HEALTHY_MINUTES, "healthy") if group in _FAULTY_MINUTES else {}
        labels |= dict.fromkeys(_FAULTY_MINUTES.get(group, ()), failure)
        yield DatasetEntry(
            f"{group}/{minute}",
            RecordingSource(path, sample_rate=_SAMPLE_RATE, channel="0"),
            labels.get(minute),
            group,
            condition,
            rpm,
            orders=BEARINGS["UER204"],
            bearing_model="UER204",
            time=NOMINAL_START_TIME + timedelta(minutes=minute - 1),
            failure=failure,
        )


_REFERENCE_NAMES = [
    f"{group}/{minute}" for group, minutes in _FAULTY_MINUTES.items() for minute in _HEALTHY_MINUTES + minutes
]
_SERIES_NAMES = [
    f"{group}/{minute}"
    for group, last in _LAST_MINUTES.items()
    for minute in sorted({*range(1, last, 4), last - 1, last})
]
INFO = DatasetInfo(
    "xjtu",
    list_entries,
    title="XJTU-SY: 15 runs to failure, with a snapshot every minute",
    source="https://github.com/WangBiaoXJTU/xjtu-sy-bearing-datasets",
    citation="Wang, Lei, Li and Li (2020), IEEE Trans. Reliability 69(1), doi:10.1109/TR.2018.2882682",
    license="none stated",
    notes=SNAPSHOT_LABEL_NOTE,
    subsets={REFERENCE_SUBSET: Subset(_REFERENCE_NAMES), SERIES_SUBSET: Subset(_SERIES_NAMES)},
)
