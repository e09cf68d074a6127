"""The rows and columns of a grid file, and their expansion into validated settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveInt

from bearing_zoo.errors import InputError
from bearing_zoo.runner.experiment import validate_schema
from bearing_zoo.runner.settings import DATASET_SETTINGS, Settings

_SETTING_NAMES = [
    f.name for f in fields(Settings) if f.name not in ("embeds_features", "builder_digest", "seed")
]


@dataclass(frozen=True)
class _AxisEntry:
    """A row or a column. A row's `published` has a value for each column and metric, or nan."""

    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    published: list[float] = field(default_factory=list)
    runs: PositiveInt | None = None  # The maximum seed count of a slow row.
    footnote: bool = False


def _nest_settings(table: Any) -> Any:
    """In the file, an entry's settings are keys of the same table as its label."""
    if not isinstance(table, dict):
        return table
    entry = {key: table[key] for key in ("label", "published", "runs", "footnote") if key in table}
    return entry | {"settings": {key: value for key, value in table.items() if key not in entry}}


AxisEntry = Annotated[_AxisEntry, BeforeValidator(_nest_settings)]


@dataclass(frozen=True)
class GridRun:
    row: str
    column: str
    settings: Settings


def parse_settings(values: dict[str, Any], source: str) -> Settings:
    if unknown := sorted(values.keys() - _SETTING_NAMES):
        raise InputError(f"{source}: there is no setting {unknown[0]!r}. Use {', '.join(_SETTING_NAMES)}.")
    if values.keys() & DATASET_SETTINGS:
        values = {"dataset": "cwru"} | values
    settings = validate_schema(Settings, values, source)
    if violation := settings.find_violation():
        raise InputError(f"{source}: {violation}.")
    return settings


def filter_runs(runs: Sequence[GridRun], filters: Sequence[str]) -> list[GridRun]:
    """Return the runs that match `COLUMN=VALUE` filters. Several values for one column are alternatives."""
    accepted: dict[str, set[str]] = {}
    for name, _, value in (condition.partition("=") for condition in filters):
        if name not in (names := ["row", "column", "seed", *_SETTING_NAMES]):
            raise InputError(f"--only {name}: no such column. Write COLUMN=VALUE with {', '.join(names)}.")
        accepted.setdefault(name, set()).add(_normalize_value(value))

    def get_value(run: GridRun, name: str) -> str:
        return _normalize_value(getattr(run if name in ("row", "column") else run.settings, name))

    matches = [run for run in runs if all(get_value(run, name) in accepted[name] for name in accepted)]
    if not matches:
        choices = (
            f"{n} is {' or '.join(dict.fromkeys(get_value(run, n) for run in runs))}" for n in accepted
        )
        raise InputError(f"--only {' '.join(filters)} matches no run. In this file, {'; '.join(choices)}.")
    return matches


def _normalize_value(value: Any) -> str:
    try:
        return f"{float(value):g}"
    except (TypeError, ValueError):
        return str(value).strip().casefold()
