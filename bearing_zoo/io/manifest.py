"""Manifests: CSV files that list recordings with their metadata."""

import csv
import io
import logging
import re
from collections.abc import Container, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.io.names import split_words
from bearing_zoo.io.rates import parse_frequency, parse_named_rate
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.io.text.cells import classify_cell, is_summary_label, parse_number
from bearing_zoo.signal.fault_orders import FaultOrders, resolve_fault_orders

_ORDER_COLUMNS = FaultOrders._fields
_PLACEHOLDERS = {"", "-", "nan", "na", "n/a", "#n/a", "<na>", "null", "none"}


class ColumnTitles(NamedTuple):
    """Space-separated titles, each reduced to its lower-case letters.

    `aliases` are equivalent to the column name. `synonyms` apply only if the header has neither the name nor
    an alias. In that same case `unsupported` titles raise an error that ends with `remedy`, because they give
    the column's information in a form that is not read.
    """

    aliases: str = ""
    synonyms: str = ""
    unsupported: str = ""
    remedy: str = ""


FLEET_COLUMNS = {
    "unit": ColumnTitles(synonyms="units signalunit sensorunit"),
    "machine": ColumnTitles(synonyms="machines machineid machinename asset assetid assetname equipment"),
    "point": ColumnTitles(
        synonyms="points pointid pointname measuringpoint measurementpoint position location sensor sensorid"
    ),
    "time": ColumnTitles(synonyms="timestamp datetime recordedat measuredat"),
    "date": ColumnTitles(),
}
COLUMNS = {
    "file": ColumnTitles("files filename filepath path recording"),
    "label": ColumnTitles("labels class", "classname classlabel category fault faulttype target"),
    "rate": ColumnTitles(
        "ratehz",
        unsupported="ratekhz fskhz srkhz sampleratekhz samplingratekhz samplingfrequencykhz",
        remedy="Give the sample rate in Hz in a column named `rate`.",
    ),
    "channel": ColumnTitles(synonyms="ch chan channels channelname channelid channelindex channelno"),
    "group": ColumnTitles(synonyms="groups groupid groupname groupno bearingid specimen specimenid"),
    "condition": ColumnTitles("operatingcondition"),
    "rpm": ColumnTitles(
        "speedrpm",
        "speed shaftspeed shaftspeedrpm shaftrpm motorspeed motorspeedrpm motorrpm rotationspeed "
        "rotationalspeed rotatingspeed runningspeed nominalrpm speedmin",
        "speedhz shaftspeedhz shafthz shaftrate shaftfrequency shaftfrequencyhz rotationfrequency rps",
        "Give the shaft speed in revolutions per minute in a column named `rpm`.",
    ),
    "bearing": ColumnTitles(synonyms="bearings bearingtype bearingmodel bearingname bearingdesignation"),
    "orders": ColumnTitles(
        synonyms="faultorders bearingorders",
        unsupported="bpfi bpfo bsf ftf balls balldiameter balldiametermm pitchdiameter pitchdiametermm",
        remedy='Describe the bearing in a column named `bearing`, or in `orders` as "INNER,OUTER,BALL,CAGE".',
    ),
    **{column: ColumnTitles(synonyms=f"{column}order") for column in _ORDER_COLUMNS},
    **FLEET_COLUMNS,
}
_ALIASES = {title: name for name, titles in COLUMNS.items() for title in (name, *titles.aliases.split())}
_SYNONYMS = {title: name for name, titles in COLUMNS.items() for title in titles.synonyms.split()}
_UNSUPPORTED = {title: name for name, titles in COLUMNS.items() for title in titles.unsupported.split()}


def read_manifest(path: str | PathLike[str]) -> list[RecordingSource]:
    """Read a CSV file with the column `file` and any other of `COLUMNS`. Paths are relative to the file."""
    sources = []
    with prefix_errors_with_source(path):
        for line_number, row in iterate_rows(Path(path), ignored_columns=FLEET_COLUMNS):
            with prefix_errors_with_source(f"line {line_number}"):
                sources.append(parse_row(row, Path(path).parent))
        if not sources:
            raise InputError("lists no files. Add a row for each recording.")
        spellings: dict[str, str] = {}
        for label in (source.label for source in sources if source.label):
            if (other := spellings.setdefault(label.casefold(), label)) != label:
                raise InputError(f"the labels {other!r} and {label!r} differ only in case. Use one spelling.")
    return sources


def iterate_rows(path: Path, ignored_columns: Container[str] = ()) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number of each data row, and its non-empty cells by column name."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("is not UTF-8 text. Save the manifest as CSV (UTF-8).") from error
    delimiter, header_index = _find_header(text.split("\n"))
    stream = io.StringIO(text.split("\n", header_index)[-1])
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        titles = [title.strip() for title in next(reader)]
        columns = _match_columns(titles)
        _validate_header(titles, ["" if name in ignored_columns else name for name in columns])
        for row in reader:
            line_number, row = header_index + reader.line_num, [cell.strip() for cell in row]
            if not any(row) or row[0].startswith("# ") or row == titles:
                continue
            if any(row[len(columns) :]):
                remedy = f"Quote any cell that contains {delimiter!r}."
                raise InputError(f"line {line_number} has more cells than the header. {remedy}")
            values = {name: cell for name, cell in zip(columns, row, strict=False) if _has_value(name, cell)}
            if not _is_summary_row(row, values.get("file"), path.parent):
                yield line_number, values
    except csv.Error as error:
        raise InputError(f"line {header_index + reader.line_num}: {error}. Check its quotes.") from error
    if unused := [repr(title) for title, name in zip(titles, columns, strict=True) if title and not name]:
        logging.getLogger("bearing_zoo").warning("%s: unused columns: %s.", path, ", ".join(unused))


def _find_header(lines: list[str]) -> tuple[str, int]:
    """Return the delimiter and the index of the first line that names `file` and the most other columns."""
    candidates = {
        (delimiter, index): set(_match_columns(line.split(delimiter))) - {""}
        for index, line in enumerate(lines[:50])
        for delimiter in ",;\t|"
    }
    headers = [key for key, columns in candidates.items() if "file" in columns]
    if not headers:
        raise InputError("has no `file` column. A manifest begins with a header such as: file,label,rate")
    return max(headers, key=lambda key: len(candidates[key]))


def _match_columns(titles: list[str]) -> list[str]:
    """Return the column name for each title, or "" for a title that selects no column."""
    keys = ["rate" if parse_named_rate(title).hz == 1 else "".join(split_words(title)) for title in titles]
    exact_names = {_ALIASES.get(key) for key in keys}
    names = _ALIASES | {key: name for key, name in _SYNONYMS.items() if name not in exact_names}
    columns = [names.get(key, "") for key in keys]
    if "label" not in columns and "condition" in keys:  # Then it names the bearing's condition.
        columns[keys.index("condition")] = "label"
    has_all_orders = set(_ORDER_COLUMNS) <= set(columns)
    return [name if has_all_orders or name not in _ORDER_COLUMNS else "" for name in columns]


def _validate_header(titles: list[str], columns: list[str]) -> None:
    """Raise InputError for a duplicate column or an unsupported title."""
    provided = {"orders" if name in ("bearing", *_ORDER_COLUMNS) else name for name in columns}
    for title, name in zip(titles, columns, strict=True):
        if name and columns.count(name) > 1:
            duplicates = [other for other, column in zip(titles, columns, strict=True) if column == name]
            raise InputError(f"has more than one {name} column ({', '.join(duplicates)}). Keep one.")
        required = _UNSUPPORTED.get("".join(split_words(title)))
        if required and required not in provided:
            raise InputError(f"the column {title!r} is not supported. {COLUMNS[required].remedy}")


def _has_value(column: str, cell: str) -> bool:
    """Placeholders such as `NaN` and `-` are empty cells, but `none` is a valid label or file name."""
    return cell.casefold() not in _PLACEHOLDERS or (column in ("file", "label") and cell.casefold() == "none")


def _is_summary_row(row: list[str], file: str | None, directory: Path) -> bool:
    """Whether `row` starts with a word such as `Total`, and `file` is no file name."""
    if not is_summary_label(next(filter(None, row))):
        return False
    is_label_or_number = file and (is_summary_label(file) or classify_cell(file) == "number")
    return not file or bool(is_label_or_number and not (directory / file).exists())


def parse_row(row: dict[str, str], directory: Path) -> RecordingSource:
    if "file" not in row:
        raise InputError("the `file` cell is empty. Fill it in, or delete the line.")
    path = directory / row["file"].replace("\\", "/")
    orders, sample_rate, rpm = _parse_orders(row), _parse_positive(row, "rate"), _parse_positive(row, "rpm")
    channel = _parse_identifier(row, "channel")
    label, group, condition = map(row.get, ("label", "group", "condition"))
    return RecordingSource(path, label, sample_rate, channel, group, rpm, orders, condition)


def _parse_identifier(row: dict[str, str], column: str) -> str | None:
    """pandas writes 1.0 for the integer 1 in a column that has empty cells."""
    return re.sub(r"^(\d+)\.0$", r"\1", row.get(column, "")) or None


def _parse_positive(row: dict[str, str], column: str) -> float | None:
    value = parse_frequency(row.get(column, ""))
    if column in row and not value:
        raise InputError(
            f"the {column} {row[column]!r} is ambiguous or not a positive number. "
            "Write it as in 12000, with no thousands separator, or leave it empty."
        )
    return value


def _parse_orders(row: dict[str, str]) -> FaultOrders | None:
    """Parse the `orders` cell or the four order columns. If they are empty, look up the `bearing` cell."""
    if text := row.get("orders") or " ".join(row[column] for column in _ORDER_COLUMNS if column in row):
        parts = re.split(r",?[\s;]+", text.strip("()[] "))  # With these separators, a comma may be decimal.
        parts = parts if len(parts) == 4 else re.split(r"\s*,\s*", text.strip("()[] "))
        if any(classify_cell(part) != "number" or "(" in part for part in parts):
            raise InputError(f"the orders {text!r} are not four numbers, as in 5.415 3.585 4.714 0.398.")
        return resolve_fault_orders([parse_number(part) for part in parts])
    bearing = _parse_identifier(row, "bearing")
    try:
        return resolve_fault_orders(bearing) if bearing else None
    except InputError as error:
        raise InputError(f"{error} If the column identifies individual bearings, name it `group`.") from error
