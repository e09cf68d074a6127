"""Detect the format of a file, and dispatch to its reader."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bearing_zoo.errors import InputError
from bearing_zoo.io.axes import attach_axes
from bearing_zoo.io.channel import MAX_ARRAY_MB, Channel, check_size
from bearing_zoo.io.formats import arrays, hdf5, lvm, matlab, parquet, tdms, uff, wav, workbook
from bearing_zoo.io.text.reader import read_text


class Format(NamedTuple):
    name: str
    reader: Callable[[Path], list[Channel]]
    limit_mb: int | None
    suffixes: tuple[str, ...] = ()
    signature: bytes = b""


TEXT = Format("text", read_text, 250)
FORMATS = (
    Format("WAV", wav.read_wav, None, (".wav",), rb"(?s)(RIFF|RIFX|RF64)....WAVE"),
    Format("NPY", arrays.read_npy, None, (".npy",), rb"\x93NUMPY"),
    Format("NPZ", arrays.read_npz, MAX_ARRAY_MB, (".npz",), rb"(?s)PK\x03\x04.*\.npy"),
    Format("MATLAB", matlab.read_matlab, MAX_ARRAY_MB, (".mat",), rb"MATLAB \d\.\d MAT-file"),
    Format("HDF5", hdf5.read_hdf5, MAX_ARRAY_MB, (".h5", ".hdf5"), rb"\x89HDF\r\n"),
    Format("Parquet", parquet.read_parquet, MAX_ARRAY_MB, (".parquet",), rb"PAR1"),
    Format("TDMS", tdms.read_tdms, 250, (".tdms",), rb"TDSm"),
    Format("Excel", workbook.read_workbook, 25, (".xlsx", ".xlsm"), rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    Format("UFF", uff.read_uff, 50, (".uff", ".unv"), rb"\s* {4}-1 *\r?\n +(58|151|164)\b"),
    Format("LVM", lvm.read_lvm, 25, (), rb"(\xef\xbb\xbf)?LabVIEW Measurement"),
)


def detect_format(path: Path) -> Format:
    """Match the file's signature, then its extension. The fallback is delimited text."""
    with path.open("rb") as file:
        head = file.read(128)
    if not head:
        raise InputError("is empty. Copy or export it again.")
    if _is_zip_archive(path, head):
        raise InputError("is a zip archive. Extract it, and name the files or their directory.")
    matches = [entry for entry in FORMATS if re.match(entry.signature, head)]
    matches += [entry for entry in FORMATS if path.suffix.lower() in entry.suffixes]
    return matches[0] if matches else TEXT


def _is_zip_archive(path: Path, head: bytes) -> bool:
    """Whether this is a zip file that is neither a workbook nor an NPZ file."""
    if not head.startswith(b"PK\x03\x04"):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile:
        return path.suffix.lower() == ".zip"
    is_workbook = any(member.startswith("xl/") or member == "content.xml" for member in members)
    return not (is_workbook or all(member.endswith(".npy") for member in members))


def read_channels(path: Path, speed_name: str = "") -> list[Channel]:
    """Return the signals in a file, without its time and counter columns."""
    if not path.is_file():
        raise InputError("is a directory. Name a file." if path.is_dir() else "no such file. Check the path.")
    file_format = detect_format(path)
    if file_format.limit_mb:
        check_size(path.stat().st_size, file_format.limit_mb)
    try:
        channels = file_format.reader(path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own exceptions for a corrupt file.
        cause = " ".join(str(error).split())[:120]
        message = f"is truncated, corrupt or not {file_format.name} ({cause}). Copy or export it again."
        raise InputError(message) from error
    return attach_axes(channels, speed_name)
