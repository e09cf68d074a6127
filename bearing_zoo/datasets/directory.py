"""The data directory, which has one subdirectory for each data set."""

import os
import re
from pathlib import Path

from platformdirs import user_cache_dir

from bearing_zoo.errors import InputError


class MissingDatasetError(InputError):
    """The data directory lacks a data set, or a recording of the requested subset."""


def get_data_directory(data: str | Path | None = None) -> Path:
    """Return `data`, else `BEARING_ZOO_DATA`, else the user's cache directory."""
    if data and not Path(data).expanduser().is_dir():
        raise InputError(
            f"{data}: no such directory. Name the one that contains the data sets, such as cwru/."
        )
    return Path(data or os.environ.get("BEARING_ZOO_DATA") or user_cache_dir("bearing_zoo")).expanduser()


def find_files(directory: Path, pattern: str) -> list[tuple[Path, re.Match[str]]]:
    """Return the files at any depth whose path ends in the regular expression `pattern`, ignoring case.

    Matches with equal groups are copies of one recording, of which the last in path order is returned. The
    result is sorted by the groups, so that it does not depend on the subdirectories.
    """
    expression, files = re.compile(f"(?<=/)(?:{pattern})$", re.IGNORECASE), {}
    for path in sorted(directory.rglob("*")):
        if (match := expression.search(path.as_posix())) and path.is_file():
            key = tuple(group.lower().zfill(8) for group in match.groups(""))
            files[key] = path, match
    return [files[key] for key in sorted(files)]
