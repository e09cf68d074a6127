"""Paderborn: `N<speed>_M<torque>_F<force>_<bearing>_<repetition>.mat`, each a struct of several channels."""

from collections.abc import Iterator
from pathlib import Path

from bearing_zoo.datasets.base import REFERENCE_SUBSET, DatasetEntry, DatasetInfo, Subset
from bearing_zoo.datasets.directory import find_files
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import BEARINGS

_SAMPLE_RATE = 64_000
_LABELS = {"K0": "healthy", "KA": "outer", "KI": "inner", "KB": "inner+outer"}
_FAG_BEARINGS = ("KA04", "KA15", "KB24", "KB27", "KI16", "KI21")  # They have a smaller pitch diameter.
_DAMAGED_FILE = "N15_M01_F10_KA08_2"  # It is truncated in the official archive, and MATLAB cannot open it.


def list_entries(data_directory: Path) -> Iterator[DatasetEntry]:
    pattern = r"(N\d\d_M\d\d_F\d\d)_(K[0AIB]\d\d)_(\d+)\.mat"
    for path, match in find_files(data_directory / "paderborn", pattern):
        name, condition, group = path.stem.upper(), match[1].upper(), match[2].upper()
        if name != _DAMAGED_FILE:
            source = RecordingSource(path, sample_rate=_SAMPLE_RATE, channel="vibration_1")
            orders = BEARINGS["6203-28.55" if group in _FAG_BEARINGS else "6203-29.05"]
            rpm = 100 * int(condition[1:3])
            yield DatasetEntry(name, source, _LABELS[group[:2]], group, condition, rpm, orders, "6203")


_NAMES = ["N09_M07_F10_K001_1"] + [
    f"{speed}_M07_F10_{group}_1"
    for speed in ("N09", "N15")
    for group in ("KA04", "KA15", "KA22", "KB23", "KI14", "KI16", "KI18")
]
INFO = DatasetInfo(
    "paderborn",
    list_entries,
    title="Paderborn University: 32 bearings with artificial damage or damage from lifetime tests",
    source="https://groups.uni-paderborn.de/kat/BearingDataCenter/",
    citation="Lessmeier, Kimotho, Zimmer and Sextro (2016), PHM Society European Conference 3(1)",
    license="CC BY-NC 4.0 (non-commercial)",
    subsets={REFERENCE_SUBSET: Subset(_NAMES)},
)
