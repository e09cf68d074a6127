"""The catalog of the official CWRU files, by which a renamed file is recognized."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files

SENSORS = {"drive": "DE", "fan": "FE"}

# The variables of 174 and 3001-3008 carry other numbers than their files.
_ALIASES = {173: 174} | dict(zip((56, 57, 58, 59, 48, 49, 50, 51), range(3001, 3009), strict=True))


@dataclass(frozen=True)
class CwruFile:
    """One official file. `end` is the faulty bearing's location, and `clock` an outer fault's position."""

    number: int
    label: str
    end: str | None
    clock: int | None
    load: int
    sample_rate: int
    sha256: str

    @property
    def fault(self) -> str:
        return self.label.partition("_")[0]

    @property
    def size_mil(self) -> int:
        return int(self.label.partition("_")[2] or 0)


CATALOG = {
    int(number): CwruFile(
        int(number), label, end or None, int(clock) if clock else None, int(load), int(sample_rate), sha256
    )
    for number, label, end, clock, load, sample_rate, sha256 in csv.reader(
        files(__package__).joinpath("cwru_files.csv").read_text().splitlines()[1:]
    )
}


def _index_signal_variables(variables: Iterable[str]) -> dict[tuple[int, str], str]:
    matches = (re.fullmatch(r"X(\d+)_(DE|FE|BA)_time", name) for name in variables)
    return {(_ALIASES.get(int(m[1]), int(m[1])), m[2]): m[0] for m in matches if m}


def identify_cwru_file(variables: Iterable[str]) -> CwruFile | None:
    """Identify a file by its variables, independently of its name."""
    numbers = {number for number, _ in _index_signal_variables(variables)}
    # 99 contains a copy of 98, and 217 of 215, so the highest number identifies the file. 175 contains 217.
    return CATALOG.get(175 if numbers == {175, 217} else max(numbers, default=0))


def is_extraneous_variable(file: CwruFile, name: str) -> bool:
    """Whether a variable is a copy from another file, or the `i` that 277 and 278 contain."""
    match = re.fullmatch(r"X(\d+)(_(DE|FE|BA)_time)?", name)
    return name == "i" or bool(match and _ALIASES.get(int(match[1]), int(match[1])) != file.number)


def find_signal_variable(file: CwruFile, variables: Iterable[str], sensor: str | None = None) -> str | None:
    """Return the variable of the `drive` or `fan` sensor; by default, of the one at the faulty end."""
    return _index_signal_variables(variables).get((file.number, SENSORS[sensor or file.end or "drive"]))
