"""IMS: snapshots named `YYYY.MM.DD.hh.mm.ss`, tab-separated, with one or two columns for each bearing."""

import csv
from collections.abc import Iterator
from datetime import datetime
from importlib.resources import files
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

_SAMPLE_RATE = 20_480  # Documented as 20 kHz, but this rate fits the fault lines.
_TEST_MONTHS = {1: ("2003.10", "2003.11"), 2: ("2004.02",), 3: ("2004.03", "2004.04")}
_BEARINGS = {f"test{test}_bearing{number}": (test, number) for test in _TEST_MONTHS for number in range(1, 5)}
_FAILURES = {
    "test1_bearing3": "inner",
    "test1_bearing4": "ball",
    "test2_bearing1": "outer",
    "test3_bearing3": "outer",
}
_HEALTHY_SNAPSHOTS = {
    1: ("2003.10.22.23.24.13", "2003.10.29.18.39.46", "2003.10.31.05.59.46"),
    2: ("2004.02.12.17.12.39", "2004.02.12.23.52.39", "2004.02.13.06.32.39"),
}
_FAULTY_SNAPSHOTS = {
    1: ("2003.11.24.20.57.32", "2003.11.25.12.37.32", "2003.11.25.23.13.21"),
    2: ("2004.02.18.21.32.39", "2004.02.19.00.52.39", "2004.02.19.04.12.39"),
}
_LABELS = {
    f"{group}/{snapshot}": label
    for group, (test, _) in _BEARINGS.items()
    for label, snapshots in (("healthy", _HEALTHY_SNAPSHOTS), (_FAILURES.get(group), _FAULTY_SNAPSHOTS))
    for snapshot in snapshots.get(test, ())
    if label
}


def list_entries(data_directory: Path) -> Iterator[DatasetEntry]:
    """The date in a file's name identifies its test, because copies name the directories differently."""
    paths = {
        match[1]: path
        for directory in sorted(data_directory.glob("ims*"), reverse=True)
        for path, match in find_files(directory, r"(\d{4}(?:\.\d\d){5})(?:\.txt)?")
    }
    for group, (test, number) in _BEARINGS.items():
        column = (number - 1) * (2 if test == 1 else 1)
        for snapshot in sorted(name for name in paths if name.startswith(_TEST_MONTHS[test])):
            yield DatasetEntry(
                f"{group}/{snapshot}",
                RecordingSource(paths[snapshot], sample_rate=_SAMPLE_RATE, channel=str(column)),
                _LABELS.get(f"{group}/{snapshot}"),
                group,
                condition="2000rpm",
                rpm=2000,
                orders=BEARINGS["ZA-2115"],
                bearing_model="ZA-2115",
                time=datetime.strptime(snapshot, "%Y.%m.%d.%H.%M.%S"),
                failure=_FAILURES.get(group),
            )


def _read_subset(name: str, groups: list[str]) -> Subset:
    rows = list(csv.reader(files(__package__).joinpath("ims_snapshots.csv").read_text().splitlines()))
    return Subset(
        [
            f"{group}/{snapshot}"
            for group in groups
            for subset, snapshot in rows
            if subset == name and snapshot.startswith(_TEST_MONTHS[_BEARINGS[group][0]])
        ]
    )


INFO = DatasetInfo(
    "ims",
    list_entries,
    title="Center for Intelligent Maintenance Systems: three runs to failure of four bearings on one shaft",
    source="https://data.nasa.gov/dataset/ims-bearings",
    citation="Lee, Qiu, Yu, Lin and Rexnord Technical Services (2007), Bearing Data Set, NASA Prognostics "
    "Data Repository",
    license="NASA open data",
    notes=SNAPSHOT_LABEL_NOTE,
    subsets={
        REFERENCE_SUBSET: Subset(list(_LABELS)),
        SERIES_SUBSET: _read_subset(SERIES_SUBSET, list(_BEARINGS)),
        "test2": _read_subset("test2", ["test2_bearing1"]),
    },
)
