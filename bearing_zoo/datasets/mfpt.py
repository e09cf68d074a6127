"""MFPT: `<fault>[_vload]_<number>.mat`, each with a struct `bearing` of the signal and its sample rate."""

from collections.abc import Iterator
from pathlib import Path

from bearing_zoo.datasets.base import REFERENCE_SUBSET, DatasetEntry, DatasetInfo, Subset
from bearing_zoo.datasets.directory import find_files
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import BEARINGS

_CSV_SAMPLE_RATE = 97_656  # Of the recordings at 270 lb, which also circulate as CSV files.
# The label of each series of files, and the load in pounds of each of its files.
_SERIES = {
    "InnerRaceFault_vload": ("inner", (0, 50, 100, 150, 200, 250, 300)),
    "OuterRaceFault": ("outer", (270,) * 3),
    "OuterRaceFault_vload": ("outer", (25, 50, 100, 150, 200, 250, 300)),
    "baseline": ("healthy", (270,) * 3),
}
_FILES = {
    f"{prefix}_{number}": (label, load)
    for prefix, (label, loads) in _SERIES.items()
    for number, load in enumerate(loads, 1)
}


def list_entries(data_directory: Path) -> Iterator[DatasetEntry]:
    paths = {
        match[1].lower(): path for path, match in find_files(data_directory / "mfpt", r"(\w+)\.(?:mat|csv)")
    }
    for name, (label, load) in _FILES.items():
        if path := paths.get(name.lower()):
            is_csv = path.suffix.lower() == ".csv" and load == 270
            source = RecordingSource(path, sample_rate=_CSV_SAMPLE_RATE if is_csv else None)
            yield DatasetEntry(name, source, label, label, f"{load}lb", 1500, BEARINGS["MFPT"], "NICE")


INFO = DatasetInfo(
    "mfpt",
    list_entries,
    title="Society for Machinery Failure Prevention Technology: race faults at several loads",
    source="https://github.com/mathworks/RollingElementBearingFaultDiagnosis-Data",
    citation="Bechhoefer (2013), Condition Based Maintenance Fault Database for Testing of Diagnostic and "
    "Prognostics Algorithms",
    license="CC BY-NC-SA 4.0 (non-commercial)",
    notes="The bearings are not identified, so each class is taken as one physical bearing.",
    subsets={REFERENCE_SUBSET: Subset(list(_FILES))},
)
