"""A fleet manifest: a manifest whose rows also have a `machine`, a `point`, a `time` and a `unit`."""

import logging
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from os import PathLike
from pathlib import Path

from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.io.discovery import get_natural_sort_key
from bearing_zoo.io.manifest import iterate_rows, parse_row
from bearing_zoo.io.rates import parse_frequency
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.io.timestamps import parse_timestamps
from bearing_zoo.signal.units import find_unit

_HEADER = "A fleet manifest has a header such as: file,machine,point,time"


@dataclass(frozen=True, slots=True)
class FleetRow:
    """One recording of a measuring point. `is_stopped` if the manifest states 0 rpm."""

    source: RecordingSource
    machine: str
    point: str
    time: datetime | float
    unit: str | None = None
    is_stopped: bool = False


def read_fleet_manifest(path: str | PathLike[str]) -> list[list[FleetRow]]:
    """Return the rows of each measuring point in time order, with the points in the order of their names."""
    with prefix_errors_with_source(path):
        cells = dict(iterate_rows(Path(path)))
        if not cells:
            raise InputError("lists no files. Add a row for each recording.")
        for row in cells.values():
            if "date" in row:  # Alone, or beside a `time` column that holds the time of day.
                time = row.get("time", "")
                row["time"] = time if row["date"] in time else f"{row['date']} {time}".strip()
        for column in ("machine", "time"):
            _require_column(cells, column)
        times = parse_timestamps({line: row["time"] for line, row in cells.items()})
        rows = [_parse_fleet_row(Path(path).parent, line, row, times[line]) for line, row in cells.items()]
    for unit in sorted({row.unit for row in rows if row.unit and not find_unit(row.unit)}):
        logging.getLogger("bearing_zoo").warning(
            "%s: the unit %r is neither an acceleration nor a velocity, so no velocity RMS is shown.",
            path,
            unit,
        )
    rows.sort(key=lambda row: (row.time, get_natural_sort_key(str(row.source.path))))
    return [_fill_forward(point_rows) for point_rows in _group_by_point(rows)]


def _require_column(cells: dict[int, dict[str, str]], column: str) -> None:
    empty_lines = [line for line, row in cells.items() if column not in row]
    if len(empty_lines) == len(cells):
        raise InputError(f"has no `{column}` column, or it is empty. {_HEADER}")
    if empty_lines:
        raise InputError(f"line {empty_lines[0]} has no {column}. Fill it in, or delete the line.")


def _parse_fleet_row(directory: Path, line: int, row: dict[str, str], time: datetime | float) -> FleetRow:
    is_stopped = parse_frequency(row.get("rpm", "")) == 0
    if is_stopped:
        del row["rpm"]
    with prefix_errors_with_source(f"line {line}"):
        source = parse_row(row, directory)
    machine, point = (_normalize_name(row.get(column, "")) for column in ("machine", "point"))
    return FleetRow(source, machine, point, time, row.get("unit"), is_stopped)


def _normalize_name(name: str) -> str:
    """Invisible differences must not split one point's history."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\0", "").split())


def _group_by_point(rows: list[FleetRow]) -> list[list[FleetRow]]:
    """Names match in any letter case, and keep their earliest spelling. A repeated row counts once."""
    machines: dict[str, str] = {}
    points: dict[tuple[str, str], str] = {}
    channels: dict[tuple[str, str, datetime | float], set[str | None]] = defaultdict(set)
    unique_rows = {}
    for row in rows:
        machine = machines.setdefault(row.machine.casefold(), row.machine)
        point = points.setdefault((machine, row.point.casefold()), row.point)
        channels[machine, point, row.time].add(row.source.channel)
        key = (machine, point, row.time, row.source.path, row.source.channel)
        unique_rows[key] = replace(row, machine=machine, point=point)
    # Channels that were recorded at the same time, such as the axes of one sensor, are separate series.
    multichannel_points = {key[:2] for key, names in channels.items() if len(names) > 1}
    groups = defaultdict(list)
    for row in unique_rows.values():
        if (row.machine, row.point) in multichannel_points and row.source.channel:
            row = replace(row, point=f"{row.point} channel {row.source.channel}".strip())
        groups[row.machine, row.point].append(row)
    return [groups[key] for key in sorted(groups, key=lambda key: tuple(map(get_natural_sort_key, key)))]


def _fill_forward(rows: list[FleetRow]) -> list[FleetRow]:
    """An empty speed, bearing or unit has the value of the point's previous row."""
    filled = rows[:1]
    for row in rows[1:]:
        previous = filled[-1]
        source = replace(
            row.source,
            rpm=row.source.rpm or previous.source.rpm,
            orders=row.source.orders or previous.source.orders,
        )
        filled.append(replace(row, source=source, unit=row.unit or previous.unit))
    return filled
