"""Infer the layout of a table from its first rows: the delimiter, the header and the numeric columns."""

import re
from collections import Counter
from itertools import pairwise, zip_longest
from typing import NamedTuple, TypeVar

from bearing_zoo.errors import InputError
from bearing_zoo.io.names import SECONDS_PER_UNIT, UNDECODABLE
from bearing_zoo.io.rates import FileRate, parse_title_interval, parse_title_rate, select_rate
from bearing_zoo.io.text.cells import QUOTED_EMPTY, Row, classify_cell, get_cell, is_numeric, split_line

HEAD_ROW_COUNT = 400
RowOrLine = TypeVar("RowOrLine", Row, str)

_DECIMAL_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_NUMBER_FRAGMENT = re.compile(r"-0|0\d+([eE][-+]?\d+)?")  # What splitting at a decimal comma can produce.
_UNIT = re.compile(
    r"[(\[].*[)\]]|m?g|m?v|[mµu]?m/s.{0,2}|in/s|[mµu]m|k?hz|rpm|pa|n|nm|°c|-|units?|sequence|"
    rf"|(milli)?(volt|amp|ampere)s?|(pascal|newton|count)s?|hertz|{UNDECODABLE}[\w/]{{1,4}}",
    re.IGNORECASE,
)
_KEY_COLUMN_TITLE = re.compile(r"(channel|ch|axis|sensor)([ _]?(id|no))?", re.IGNORECASE)


class Layout(NamedTuple):
    """The structure of a table. All indices are zero-based.

    `column_types` maps the index of each numeric column to `number` or `clock`. In a long-format table, the
    column `key_index` assigns each row to one of `series_names`; otherwise `key_index` is None.
    """

    first_data_row: int
    column_count: int
    column_types: dict[int, str]
    header: Row
    units: Row
    file_rate: FileRate
    key_index: int | None
    series_names: list[str]


def detect_delimiter(lines: list[str]) -> str | None:
    """Return the delimiter of the table that begins with `lines`: None for spaces, a tab for one column."""
    lines = [line.strip(" \r\n")[:1000] for line in lines if line.strip()]
    body = _sample_data_rows([line for line in lines if re.search(r"\d", line)])
    for delimiter in ";|\t":
        if sum(delimiter in line for line in body) > len(body) / 2:
            return delimiter
    if sum(bool(_DECIMAL_COMMA_NUMBER.fullmatch(line)) for line in body) >= 0.9 * len(body):
        return "," if _has_two_integer_columns(lines) else "\t"
    prefers_spaces = not any(classify_cell(x) != "text" or re.search(r"\..*,|,.*\.|, ", x) for x in body)
    candidates = ("\t", None, ",") if prefers_spaces else ("\t", ",", None)
    cells = {key: [cell for line in body for cell in split_line(line, key)] for key in candidates}
    best = max(candidates, key=lambda key: sum(map(is_numeric, cells[key])))
    if best == "," and "." not in "".join(body) and any(map(_NUMBER_FRAGMENT.fullmatch, cells[","])):
        raise InputError("commas separate both its columns and its decimals. Save it with semicolons.")
    return best


def _has_two_integer_columns(lines: list[str]) -> bool:
    """Distinguish two integer columns from one with decimal commas: both have lines such as `12,5`."""
    indices = [index for index, line in enumerate(lines) if _DECIMAL_COMMA_NUMBER.fullmatch(line)]
    rows = [lines[index].split(",") for index in indices]
    if not rows or any(len(row) == 1 or any(map(_NUMBER_FRAGMENT.fullmatch, row)) for row in rows):
        return False
    if indices[0]:
        return len(split_line(lines[indices[0] - 1], ",")) == 2
    if len(rows) > 2 and all(int(row[0]) == int(rows[0][0]) + index for index, row in enumerate(rows)):
        return True
    if all(row[0] == "0" for row in rows):
        return False
    remedy = "Add a header that names the columns."
    raise InputError(f"{lines[0]!r} may be two columns or a number with a decimal comma. {remedy}")


def split_head(lines: list[str], delimiter: str | None) -> list[Row]:
    """Split the first lines. A text line with more words than there are columns remains one cell."""
    rows = [split_line(line, delimiter) for line in lines]
    if delimiter is not None:
        return rows
    width = max(map(len, _sample_data_rows(rows)), default=0)
    return [[" ".join(row)] if len(row) > width and classify_cell(row[0]) == "text" else row for row in rows]


def _sample_data_rows(rows: list[RowOrLine]) -> list[RowOrLine]:
    """Return at most 40 non-empty rows of the second half, which lie below any title and header."""
    rows = [row for row in rows if any(row)]
    return rows[len(rows) // 2 :][-40:]


def detect_layout(rows: list[Row]) -> Layout | None:
    """Return the layout of the table that begins with `rows`, or None if it has no numeric column."""
    body = _sample_data_rows([row for row in rows if any(map(is_numeric, row))])
    column_types = {}
    for index, values in enumerate(zip_longest(*body, fillvalue="")):
        counts = Counter[str](map(classify_cell, filter(None, values)))
        column_type = max(("number", "clock", "text"), key=counts.__getitem__)
        if counts and column_type != "text":
            column_types[index] = column_type
    start = _find_first_data_row(rows, column_types)
    if start is None:
        return None
    header, units = _find_header(rows[:start], list(column_types))
    for index in column_types:
        _check_digit_grouping([get_cell(row, index) for row in rows[start:]])
    key_index, series_names = _find_key_column([row for row in rows[start:] if any(row)], header)
    column_types = {index: value for index, value in column_types.items() if index != key_index}
    width, rate = max(map(len, [header, *body])), _find_title_rate(rows[:start])
    layout = Layout(start, width, column_types, header, units, rate, key_index, series_names)
    return layout if column_types else None


def _find_first_data_row(rows: list[Row], column_types: dict[int, str]) -> int | None:
    cells = {i: [get_cell(row, column) for column in column_types] for i, row in enumerate(rows) if any(row)}
    types = [list(map(classify_cell, values)) for values in cells.values()]
    for (index, values), actual, below in zip(cells.items(), types, [*types[1:], []], strict=False):
        is_match = all(a in (b, "missing") for a, b in zip(actual, column_types.values(), strict=True))
        is_title = "text" in below and "number" not in below  # A number or a date above the header.
        is_data = (is_match or _is_malformed_data(values)) and any(v.strip(QUOTED_EMPTY) for v in values)
        if is_data and not is_title and not _is_range_header(rows[index]):
            return index
    return None


def _is_malformed_data(values: Row) -> bool:
    """Whether this is data with an invalid cell, such as `0.5 g`, which must not be skipped as a title."""
    texts = [value for value in values if classify_cell(value) == "text"]
    has_numbers = "number" in map(classify_cell, values)
    return has_numbers and all(re.fullmatch(r"[^\d:=]*\d+[.,\uff0e]\d+\D*", text) for text in texts)


def _is_range_header(row: Row) -> bool:
    """Whether `row` is the header 0, 1, 2, ... that pandas writes for unnamed columns."""
    titles = row[1:] if row[0] == "" else row
    return len(row) > 1 and titles == [str(index) for index in range(len(titles))]


def _find_header(rows: list[Row], column_indices: list[int]) -> tuple[Row, Row]:
    """Return the last row that names every column (the first may be unnamed), and the units below it."""
    units: Row = []
    for row in reversed(rows):
        titles = [get_cell(row, index) for index in column_indices]
        if not all(titles[1:] or titles) or parse_title_rate(" ".join(row)):
            continue
        if any(is_numeric(title) or title == QUOTED_EMPTY or title.startswith("sep=") for title in titles):
            continue
        if units or not all(_UNIT.fullmatch(t) or t.casefold() in SECONDS_PER_UNIT for t in titles):
            return [row[0].lstrip("#% "), *row[1:]], units
        units = row
    return units, []


def _find_title_rate(rows: list[Row]) -> FileRate:
    """Return the rate or interval in a title line, or in the cell below a title such as `Increment`."""
    lines = [" ".join(row) for row in rows]
    pairs = (pair for above, below in pairwise(rows) for pair in zip(above, below, strict=False))
    lines += [f"{title} {value}" for title, value in pairs if classify_cell(value) == "number"]
    return select_rate([*map(parse_title_rate, lines), *map(parse_title_interval, lines)])


def _find_key_column(rows: list[Row], header: Row) -> tuple[int | None, list[str]]:
    """Return the index and names of a column that cycles through names, such as x, y, z, 3 times or more."""
    for index in range(len(rows[0])):
        values = [get_cell(row, index) for row in rows[: max(len(rows) // 2, 6)]]  # Excludes a footer.
        names = list(dict.fromkeys(values))
        is_cyclic = 2 <= len(names) <= len(values) // 3 and values[len(names) :] == values[: -len(names)]
        has_key_title = _KEY_COLUMN_TITLE.fullmatch(get_cell(header, index))
        if is_cyclic and (has_key_title or set(map(classify_cell, names)) == {"text"}):
            return index, names
    return None, []


def _check_digit_grouping(column: list[str]) -> None:
    """Reject integers such as 980 and 1,020, which would otherwise be read as 980 and 1.02."""
    values = [value for value in column if value]
    grouped = next((value for value in values if not value.lstrip("-").isdigit()), None)
    may_be_integers = all(re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})?|0", value) for value in values)
    if grouped and may_be_integers and any(re.fullmatch(r"-?\d{3}", value) for value in values):
        raise InputError(f"{grouped!r} may have a decimal or a thousands separator. Turn off digit grouping.")
