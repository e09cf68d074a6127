"""The recordings of each test of the `cross-rig-diagnosis` experiment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from bearing_zoo.datasets import cwru
from bearing_zoo.datasets.base import DatasetEntry
from bearing_zoo.datasets.labels import get_fault_location
from bearing_zoo.datasets.registry import load_dataset
from bearing_zoo.io.formats.cwru_catalog import SENSORS
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import BEARINGS, FAULTS, FaultOrders
from bearing_zoo.signal.recording import Recording

# The other tests use the reference recordings of all rigs.
TEST_RIGS = {
    "bearing_wise": ("cwru",),
    "late_ims": ("ims",),
    "run_up": ("hust",),
    "severity": ("xjtu", "ims"),
}
_CWRU_ORDERS = {"drive": BEARINGS["6205"], "fan": BEARINGS["6203"]}
_IMS_CLEAR_FROM = datetime(2004, 2, 16, 4, 32, 39)


@dataclass(frozen=True, eq=False)
class Case:
    """A recording with what `diagnose` needs. `truth` is "healthy", faults joined by "+", or empty."""

    rig: str
    name: str
    group: str
    truth: str
    recording: Recording
    rpm: float
    orders: FaultOrders


def load_cases(test: str, rig: str, data: str | Path | None, onsets: Mapping[str, datetime]) -> list[Case]:
    """Read the recordings of `rig` for `test`. Raises MissingDatasetError if a file is absent."""
    subset = {"late_ims": "test2", "severity": "series"}.get(test, "reference")
    entries = list(load_dataset(rig, data, subset, download=rig == "cwru"))
    if test == "bearing_wise":
        return list(_load_bearing_wise_cases(data))
    if test == "late_ims":
        entries = [replace(x, label="outer") for x in entries if x.time and x.time >= _IMS_CLEAR_FROM]
    elif test == "severity":
        entries = [x for x in entries if x.time and x.time >= onsets.get(str(x.group), datetime.max)]
    elif test == "run_up":
        entries = [_select_run_up(x) for x in entries if x.condition == "0W" and "+" not in str(x.label)]
    cases = [_read_case(rig, entry) for entry in entries]
    return [case for case in cases if test != "severity" or not _has_stopped(case, cases)]


def generate_test_masks(cases: list[Case], seed_count: int) -> Iterator[np.ndarray]:
    """Yield the bearing-wise splits: one size of each fault at each end, and one end's healthy signals."""
    for seed in range(seed_count):
        rng = np.random.default_rng(seed)
        faulty = {f"{end} {fault} {rng.choice([7, 14, 21])}" for end in SENSORS for fault in FAULTS}
        for end in SENSORS:
            yield np.isin([case.group for case in cases], [*faulty, f"{end} healthy"])


def _read_case(rig: str, entry: DatasetEntry) -> Case:
    assert entry.rpm and entry.orders, "The built-in rigs state both."
    truth = get_fault_location(entry.label or "") or ""
    return Case(rig, entry.name, str(entry.group), truth, entry.recording, entry.rpm, entry.orders)


def _has_stopped(case: Case, cases: list[Case]) -> bool:
    """The last two snapshots of IMS test 2 were recorded after the machine had stopped."""
    first = next(other for other in cases if other.group == case.group)
    return case.recording.signal.std() < 0.2 * first.recording.signal.std()


def _select_run_up(entry: DatasetEntry) -> DatasetEntry:
    """The selector `ru` matches the variable `ru` and, as a word, `ru_raw`."""
    assert isinstance(entry.source, RecordingSource)
    return replace(entry, source=replace(entry.source, channel="ru"), max_samples=None)


def _load_bearing_wise_cases(data: str | Path | None) -> Iterator[Case]:
    """18 faulty bearings at 4 loads, from both sensors. The bearing at the other end counts as healthy."""
    files = [
        file for end in SENSORS for load in range(4) for file in cwru.get_class_files(load, end) if file.end
    ]
    paths = cwru.locate_cwru_files(files, data)
    for sensor in SENSORS:
        for file in files:
            truth = file.fault if file.end == sensor else "healthy"
            group = f"{sensor} {truth}" + f" {file.size_mil}" * (file.end == sensor)
            recording = cwru.read_cwru_file(paths[file.number], file, sensor)
            yield Case(
                "cwru",
                f"{file.number} {sensor}",
                group,
                truth,
                recording,
                cwru.RPM[file.load],
                _CWRU_ORDERS[sensor],
            )
