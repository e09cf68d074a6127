"""The result store: a directory's runs.csv, which is replaced atomically after each job."""

import csv
import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bearing_zoo.errors import InputError
from bearing_zoo.utils.files import write_text

FORMAT_VERSION = 1
Row = dict[str, str]
_DIGEST_LENGTH = 16
MISSING_ID = "0" * _DIGEST_LENGTH  # Format-1 files of `unseen-bearing` have no `settings_id` column.
_TRAILING_COLUMNS = ("format_version", "data_checksum", "settings_id")  # A truncated row loses its ID.


def compute_digest(values: Any) -> str:
    """Return a short hash of JSON data, in which 5 and 5.0 are equal."""
    canonical = json.dumps(json.loads(json.dumps(values), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:_DIGEST_LENGTH]


def read_rows(path: Path) -> list[Row]:
    """Return the complete rows of a results file, or no rows if it does not exist."""
    if not path.exists():
        return []
    try:
        reader = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig")), restval="")
        rows = [row if "settings_id" in row else row | {"settings_id": MISSING_ID} for row in reader]
        rows = [row for row in rows if len(row["settings_id"]) == _DIGEST_LENGTH]
        version = max((float(row["format_version"]) for row in rows), default=0)
    except (ValueError, KeyError, csv.Error) as error:
        raise InputError(f"{path}: not a bearing_zoo results file. Restore or move it.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format_version={version:g}. Upgrade bearing_zoo to use it.")
    return rows


def _write_rows(path: Path, rows: list[Row]) -> None:
    names = dict.fromkeys(name for row in rows for name in row if name not in _TRAILING_COLUMNS)
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, [*names, *_TRAILING_COLUMNS], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, buffer.getvalue())


def format_cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(f"{item:.4g}" if isinstance(item, float) else str(item) for item in value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return f" {value}"  # Prevents a spreadsheet from evaluating the text as a formula.
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


class ResultStore:
    """The rows of one experiment. Outdated rows are moved to superseded.csv."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.rows = read_rows(directory / "runs.csv")

    def add_rows(self, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            self.rows.append({k: format_cell(v) for k, v in row.items()})
            self.rows[-1]["format_version"] = str(FORMAT_VERSION)
        _write_rows(self.directory / "runs.csv", self.rows)

    def supersede_rows(self, is_stale: Callable[[Row], bool]) -> None:
        if stale_rows := list(filter(is_stale, self.rows)):
            path = self.directory / "superseded.csv"
            archived_rows = read_rows(path)
            _write_rows(path, archived_rows + [row for row in stale_rows if row not in archived_rows])
            self.rows = [row for row in self.rows if not is_stale(row)]
            self.add_rows([])

    def find_finished_runs(self) -> dict[tuple[str, str], list[Row]]:
        """Return each run's rows, here or in a sibling directory, by `settings_id` and `data_checksum`."""
        finished = _index_complete_runs(read_rows(self.directory / "superseded.csv"))
        for path in self.directory.parent.glob("*/runs.csv"):
            with suppress(InputError):  # An unreadable file is reported when its own experiment runs.
                finished |= _index_complete_runs(read_rows(path))
        return finished


def _index_complete_runs(rows: list[Row]) -> dict[tuple[str, str], list[Row]]:
    """A run with several rows numbers them, so that duplicates merge and a missing row is detected."""
    runs: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        runs[row["settings_id"], row.get("data_checksum", "")][row.get("row_index", "")] = row
    return {key: run for key, by_index in runs.items() if is_complete(run := list(by_index.values()))}


def is_complete(run_rows: list[Row]) -> bool:
    return len(run_rows) >= int(run_rows[0].get("row_count") or 1)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory`, and hold an exclusive lock on it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(directory / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{directory} is in use by another run. Wait, or choose another --out.") from error
    except OSError as error:
        raise InputError(f"{directory}: not writable ({error.strerror}). Choose another --out.") from error
    with lock:
        yield
