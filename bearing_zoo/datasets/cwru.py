"""The bearing data set of Case Western Reserve University (CWRU): locating, downloading and reading it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from bearing_zoo.datasets.base import REFERENCE_SUBSET, DatasetEntry, DatasetInfo, Subset
from bearing_zoo.datasets.directory import get_data_directory
from bearing_zoo.datasets.download import DownloadError, compute_sha256, download_file
from bearing_zoo.errors import InputError
from bearing_zoo.io.formats.cwru_catalog import (
    CATALOG,
    SENSORS,
    CwruFile,
    find_signal_variable,
    identify_cwru_file,
)
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.signal.recording import Recording

CWRU_URL = "https://engineering.case.edu/sites/default/files/"
SAMPLE_RATE = 12_000
CLASSES = ("healthy", *(f"{f}_{size:03}" for f in ("inner", "ball", "outer") for size in (7, 14, 21)))
RPM = (1797, 1772, 1750, 1730)  # Nominal, by load in hp.

# Some copies of 98-100 are truncated to this length. Reading no further gives one result for all copies.
_EXCERPT_SAMPLES = 112_640
_EXCERPT_NUMBERS = (98, 99, 100)
# The files that experiments use: the baselines and the 12 kHz fault files.
FILES = {n: file for n, file in CATALOG.items() if file.label == "healthy" or file.sample_rate == SAMPLE_RATE}


def get_class_files(load: int, end: str = "drive") -> list[CwruFile]:
    """Return the file of each of `CLASSES` at one load, with outer-race faults at 6 o'clock if available."""
    candidates = [file for file in FILES.values() if file.load == load and file.end in (end, None)]
    return [min((f for f in candidates if f.label == label), key=lambda f: f.clock != 6) for label in CLASSES]


def read_cwru_file(path: Path, file: CwruFile, sensor: str | None = None) -> Recording:
    """Read the samples of one sensor that experiments use, at their true rate."""
    from scipy.io import loadmat  # Slow to import, and the catalog alone is often enough.

    remedy = f"Delete it, or replace it with the official {file.number}.mat."
    try:
        contents = loadmat(path)
    except Exception as error:  # SciPy raises many types for a damaged file.
        raise InputError(f"{path}: is not a valid MATLAB file ({error}). {remedy}") from error
    name = find_signal_variable(file, contents, sensor)
    if name is None:
        raise InputError(f"{path}: lacks the {sensor or 'faulty'}-end signal of file {file.number}. {remedy}")
    signal = contents[name].ravel().astype(np.float32)
    if len(signal) < _EXCERPT_SAMPLES or not np.isfinite(signal).all():
        raise InputError(f"{path}: {name} is truncated or contains NaN. {remedy}")
    if file.number in _EXCERPT_NUMBERS:
        signal = signal[:_EXCERPT_SAMPLES]
    return Recording(signal, file.sample_rate, name, str(path))


def is_official_file(path: Path, file: CwruFile) -> bool:
    return compute_sha256(path) == file.sha256


def locate_cwru_files(files: Iterable[CwruFile], data: str | Path | None = None) -> dict[int, Path]:
    """Map the number of each of `files` to its path. Renamed files are found, and missing ones downloaded."""
    directory = get_data_directory(data)
    files = list(files)
    paths = _find_files({file.number for file in files}, directory)
    if missing := [file for file in dict.fromkeys(files) if file.number not in paths]:
        _download_files(sorted(missing, key=lambda file: file.number), directory / "cwru")
    return {file.number: directory / "cwru" / f"{file.number}.mat" for file in missing} | paths


def list_entries(data_directory: Path) -> Iterator[DatasetEntry]:
    """Each entry is the signal of the sensor at the faulty bearing; for a baseline, at the drive end."""
    for number, path in sorted(_find_files(set(CATALOG), data_directory).items()):
        file = CATALOG[number]
        model = "6203" if file.end == "fan" else "6205"
        group = f"{file.end}_{file.fault}{file.size_mil}" if file.end else "healthy"
        source = RecordingSource(path, channel=SENSORS[file.end or "drive"])
        yield DatasetEntry(
            str(number), source, file.label, group, f"{file.load}hp", RPM[file.load], BEARINGS[model], model
        )


def _find_files(numbers: set[int], data_directory: Path) -> dict[int, Path]:
    """Find files under their official names in `cwru/`, and else anywhere by their variable names."""
    paths = {n: path for n in numbers if (path := data_directory / "cwru" / f"{n}.mat").is_file()}
    if len(paths) < len(numbers):
        from scipy.io import whosmat  # Slow to import.

        for path in sorted(set(data_directory.rglob("*.[mM][aA][tT]")) - set(paths.values())):
            with suppress(Exception):  # An unrelated .mat file may be unreadable.
                file = identify_cwru_file(name for name, _, _ in whosmat(path))
                if file and file.number in numbers:
                    paths.setdefault(file.number, path)
    return paths


def _download_entries(data_directory: Path, names: Sequence[str] | None) -> None:
    data_directory.mkdir(parents=True, exist_ok=True)
    locate_cwru_files([CATALOG[int(name)] for name in names or CATALOG], data_directory)


def _download_files(files: list[CwruFile], directory: Path) -> None:
    base_url = (os.environ.get("BEARING_ZOO_CWRU_URL") or CWRU_URL).rstrip("/") + "/"
    if not base_url.lower().startswith(("http://", "https://")):
        raise InputError(f"BEARING_ZOO_CWRU_URL must start with http:// or https://, as {CWRU_URL} does.")
    for index, file in enumerate(files):
        name = f"{file.number}.mat"
        print(f"Downloading {name} to {directory} ({index + 1}/{len(files)})", file=sys.stderr)
        try:
            download_file(base_url + name, directory / name, file.sha256)
        except DownloadError as error:
            missing_names = ", ".join(f"{missing.number}.mat" for missing in files[index:])
            raise InputError(
                f"Could not download {name} from {re.sub('//[^/]*@', '//', base_url)} ({error}). "
                f"Run the command again to resume, set BEARING_ZOO_CWRU_URL to a mirror, put {missing_names} "
                f"in {directory}, or run on simulated recordings with DATA=simulated (--data simulated)."
            ) from error


# Two of the four loads. The drive end has outer-race faults at three positions, of which one is enough.
_REFERENCE_NAMES = [
    str(number)
    for number, file in FILES.items()
    if not file.end or (file.load in (0, 2) and (file.end == "fan" or file.clock in (None, 6)))
]
INFO = DatasetInfo(
    "cwru",
    list_entries,
    title="Case Western Reserve University: seeded faults of four sizes at four loads",
    source="https://engineering.case.edu/bearingdatacenter",
    citation="Case Western Reserve University Bearing Data Center, Seeded Fault Test Data",
    license="none stated",
    subsets={
        REFERENCE_SUBSET: Subset(_REFERENCE_NAMES, {str(n): _EXCERPT_SAMPLES for n in _EXCERPT_NUMBERS})
    },
    download=_download_entries,
)
