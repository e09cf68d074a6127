"""HUST: `<fault><size>0<load>.mat`. `IB604.mat` has an inner race and a ball fault, on a 6206, at 400 W."""

from collections.abc import Iterator
from pathlib import Path

from bearing_zoo.datasets.base import REFERENCE_SUBSET, DatasetEntry, DatasetInfo, Subset
from bearing_zoo.datasets.directory import find_files
from bearing_zoo.errors import InputError
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import BEARINGS

_SAMPLE_RATE = 51_200
_LOCATIONS = {"N": "healthy", "I": "inner", "O": "outer", "B": "ball"}
_FAULT_CODES = ("N", "I", "O", "B", "IO", "IB", "OB")


def list_entries(data_directory: Path) -> Iterator[DatasetEntry]:
    for path, match in find_files(
        data_directory / "hust", rf"({'|'.join(_FAULT_CODES)})([4-8])0([024])\.mat"
    ):
        code, size, load = match[1].upper(), match[2], int(match[3])
        yield DatasetEntry(
            f"{code}{size}0{load}",
            RecordingSource(path, sample_rate=_SAMPLE_RATE, channel="data"),
            label="+".join(_LOCATIONS[letter] for letter in code),
            group=code + size,
            condition=f"{100 * load}W",
            rpm=_read_rpm(path),
            orders=BEARINGS["6205-HUST" if size == "5" else f"620{size}"],
            bearing_model=f"620{size}",
        )


def _read_rpm(path: Path) -> float:
    """Read only the variable `fs`, which is the shaft frequency and not the sample rate."""
    from scipy.io import loadmat  # Slow to import.

    try:
        return round(60 * loadmat(path, variable_names=["fs"])["fs"].item(), 1)
    except Exception as error:  # SciPy raises many types for a damaged file.
        raise InputError(f"{path}: cannot read the shaft frequency `fs`. Download the file again.") from error


_NAMES = [
    f"{code}{size}0{load}"
    for size in "468"
    for code in _FAULT_CODES
    for load in "04"
    if code + size not in ("B4", "IB4")  # The data set lacks these two bearings.
]
INFO = DatasetInfo(
    "hust",
    list_entries,
    title="Hanoi University of Science and Technology: five bearing sizes, single and double faults",
    source="https://doi.org/10.17632/cbv7jyx4p9.3",
    citation="Thuan and Hong (2023), BMC Research Notes 16, 138",
    license="CC BY 4.0",
    notes="The orders assume a pitch diameter midway between the bore and the outside diameter.",
    subsets={REFERENCE_SUBSET: Subset(_NAMES, dict.fromkeys(_NAMES, 6 * _SAMPLE_RATE))},
)
