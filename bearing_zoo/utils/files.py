"""Atomic writes of files and directories."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bearing_zoo.errors import InputError


def check_output_path(path: Path, overwrite: bool) -> None:
    """Raise InputError if `path` cannot be written. Call it before computing the result."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another path, or pass --overwrite (overwrite=True).")
    parent = next(directory for directory in path.absolute().parents if directory.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{path}: {parent} is not a writable directory. Choose another path.")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the name of `path`, and rename it to `path` if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as temporary_directory:
            temporary_path = Path(temporary_directory, path.name)
            yield temporary_path
            if temporary_path.is_file():
                with temporary_path.open("rb+") as file:
                    os.fsync(file.fileno())
            elif path.exists():  # A rename cannot replace a directory.
                path.rename(Path(temporary_directory, f"{path.name}.old"))
            temporary_path.replace(path)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise InputError(f"{path}: not written, because the disk is full. Free some space.") from error


def write_text(path: Path, text: str) -> None:
    """Replace `path` with UTF-8 `text` atomically."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")
