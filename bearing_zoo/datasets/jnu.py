"""JNU: `<fault><rpm>_....csv`, each one column without a header."""

from collections.abc import Iterator
from pathlib import Path

from bearing_zoo.datasets.base import REFERENCE_SUBSET, DatasetEntry, DatasetInfo, Subset
from bearing_zoo.datasets.directory import find_files
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import FaultOrders

_SAMPLE_RATE = 50_000
# The rig uses two bearing types. Their orders are fitted to the signals.
_FIRST_ORDERS = FaultOrders(7.7662, 5.2338, 4.9385, 0.4026)
_SECOND_ORDERS = FaultOrders(7.5974, 5.4026, 5.7542, 0.4156)
_BEARINGS = {
    "n": ("healthy", _FIRST_ORDERS),
    "ib": ("inner", _FIRST_ORDERS),
    "ob": ("outer", _SECOND_ORDERS),
    "tb": ("ball", _SECOND_ORDERS),
}


def list_entries(data_directory: Path) -> Iterator[DatasetEntry]:
    for path, match in find_files(data_directory / "jnu", r"(n|ib|ob|tb)(600|800|1000)(?:_3)?_2\.csv"):
        group, rpm = match[1].lower(), int(match[2])
        label, orders = _BEARINGS[group]
        source = RecordingSource(path, sample_rate=_SAMPLE_RATE)
        yield DatasetEntry(f"{group}{rpm}", source, label, group, f"{rpm}rpm", rpm, orders)


_NAMES = [f"{group}{rpm}" for group in _BEARINGS for rpm in (600, 800, 1000)]
INFO = DatasetInfo(
    "jnu",
    list_entries,
    title="Jiangnan University: roller bearings at three speeds",
    source="https://github.com/ClarkGableWang/JNU-Bearing-Dataset",
    citation="Li, Ping, Wang, Chen and Cao (2013), Sensors 13(6), doi:10.3390/s130608013",
    license="none stated",
    notes="The bearing geometry is unpublished: the orders were fitted to these signals.",
    subsets={REFERENCE_SUBSET: Subset(_NAMES, dict.fromkeys(_NAMES, 4 * _SAMPLE_RATE))},
)
