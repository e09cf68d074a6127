"""Parse delimited text and spreadsheet rows into channels.

NumPy parses text in blocks. A block that it rejects is parsed row by row, which locates the invalid cell.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.axes import is_axis
from bearing_zoo.io.channel import MAX_CHANNELS, Channel, check_size
from bearing_zoo.io.text import cells
from bearing_zoo.io.text.cells import Row, classify_cell, get_cell, is_summary_label, split_line
from bearing_zoo.io.text.layout import HEAD_ROW_COUNT, Layout, detect_delimiter, detect_layout, split_head

_BLOCK_CHARACTER_COUNT = 2**18
_MAX_WIDE_TABLE_MB = 25
_MAX_FOOTER_ROWS = 20
_HALF_DAY_SECONDS = 43_200  # The period of a 12-hour clock, which also divides that of a 24-hour clock.


def read_text(path: Path) -> list[Channel]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = list(islice(file, HEAD_ROW_COUNT))
        if any("\0" in line for line in head):
            raise InputError("is neither UTF-8 text nor a supported format. Save it as CSV (UTF-8) or WAV.")
        if max(map(len, head), default=0) > 10_000:
            check_size(path.stat().st_size, _MAX_WIDE_TABLE_MB)
        delimiter = detect_delimiter(head)
        rows = split_head(head, delimiter)
        if _is_wide(rows):
            return parse_rows(chain(rows, (split_line(line, delimiter) for line in file)))
        if (layout := detect_layout(rows)) is None:
            return []
        parser = _TableParser(layout, rows)
        while lines := file.readlines(_BLOCK_CHARACTER_COUNT):
            parser.add_lines(lines, delimiter)
    return parser.create_channels()


def parse_rows(rows: Iterable[Row]) -> list[Channel]:
    """Parse a whole table. If it has more than `MAX_CHANNELS` columns, each row is a channel."""
    table = list(rows)
    if _is_wide(table[:HEAD_ROW_COUNT]):
        series = [row for row in table if _is_wide([row])]
        if len(series) > MAX_CHANNELS:
            raise InputError(f"has more than {MAX_CHANNELS} rows and columns. Save one column per channel.")
        table = [[get_cell(row, index) for row in series] for index in range(max(map(len, series)))]
    layout = detect_layout(table[:HEAD_ROW_COUNT])
    return _TableParser(layout, table).create_channels() if layout else []


def _is_wide(rows: list[Row]) -> bool:
    return any(sum(map(bool, row)) > MAX_CHANNELS for row in rows if len(row) > MAX_CHANNELS)


class _TableParser:
    """Accumulates the values of a table that begins with `rows`, and the first error of each column."""

    def __init__(self, layout: Layout, rows: list[Row]) -> None:
        self.layout = layout
        self.parsers: dict[int, Callable[[str], float]] = {
            index: cells.parse_clock if column_type == "clock" else cells.parse_number
            for index, column_type in layout.column_types.items()
        }
        if layout.key_index is not None:
            self.parsers[layout.key_index] = lambda name: layout.series_names.index(name.strip())
        self.blocks: list[np.ndarray] = []
        self.problems: dict[int, str] = {}
        self.line_number = layout.first_data_row  # Of the last line that was parsed.
        self.first_row: Row = []
        # Text rows and empty rows are a footer, and become errors only if data follows them.
        self.pending_error, self.empty_line_number, self.has_interior_empty_line = "", 0, False
        self._add_rows(rows[layout.first_data_row :])

    def add_lines(self, lines: list[str], delimiter: str | None) -> None:
        try:
            self.blocks.append(self._parse_block(lines, delimiter))
        except ValueError:
            self._add_rows(split_line(line, delimiter) for line in lines)
        else:
            self._check_preceding_rows()
            self.line_number += len(lines)

    def _parse_block(self, lines: list[str], delimiter: str | None) -> np.ndarray:
        """Parse `lines` with NumPy. Raises ValueError unless all of them are valid data rows."""
        text, column_count = "".join(lines), self.layout.column_count
        tail = lines[-_MAX_FOOTER_ROWS:] if column_count > len(self.layout.column_types) else []
        if text.isspace() or any(self._is_summary_row(split_line(line, delimiter)) for line in tail):
            raise ValueError("the block is empty or has a summary row")
        if delimiter != "," and "," in text:
            lines = text.replace(",", ".").split("\n")
        # With a field for every cell, NumPy rejects a row that has another number of cells.
        fields = [(str(index), float if index in self.parsers else "U1") for index in range(column_count)]
        converters: Any = {i: parse for i, parse in self.parsers.items() if parse is not cells.parse_number}
        rows = np.loadtxt(lines, fields, None, delimiter, converters, quotechar='"', ndmin=1)
        return np.column_stack([rows[str(index)] for index in self.parsers])

    def _add_rows(self, rows: Iterable[Row]) -> None:
        values = []
        for row in rows:
            self.line_number += 1
            if len(row) > 1 and not any(row):
                self.empty_line_number = self.empty_line_number or self.line_number
            if any(row) and not row[0].startswith("# ") and (parsed := self._parse_row(row)):
                self._check_preceding_rows()
                values.append(parsed)
        self.blocks.append(np.reshape(values, (-1, len(self.parsers))))

    def _parse_row(self, row: Row) -> list[float] | None:
        """Return the values of a data row, or None for a text or summary row."""
        self.first_row = self.first_row or row
        if self._is_summary_row(row):
            message = f"line {self.line_number} is a summary row inside the data. Delete it."
        elif any(row[self.layout.column_count :]) and classify_cell(row[0]) != "text":
            raise InputError(f"line {self.line_number} has more cells than the lines above. Correct it.")
        else:
            try:
                return [parse(row[index]) for index, parse in self.parsers.items()]
            except (ValueError, IndexError):
                first_value = next(filter(None, row))
                if not self._is_text_row(row, first_value):
                    return [self._parse_cell(row, index) for index in self.parsers]
                message = self._describe_cell(first_value)
        self.pending_error = self.pending_error or message
        return None

    def _parse_cell(self, row: Row, index: int) -> float:
        try:
            return self.parsers[index](get_cell(row, index))
        except ValueError:
            truncated = f"line {self.line_number} is truncated. Copy the file again, or delete that line."
            self.problems.setdefault(index, self._describe_cell(row[index]) if row[index:] else truncated)
            return np.nan

    def _describe_cell(self, cell: str) -> str:
        if cells.ACCOUNTING_NEGATIVE.fullmatch(cell):
            return f"line {self.line_number}: {cell!r} is an accounting-style negative. Use a minus sign."
        cause = f"{cell[:40]!r} is not a number" if cell.strip(cells.QUOTED_EMPTY) else "a value is missing"
        return f"line {self.line_number}: {cause}. Correct it, or export a contiguous segment."

    def _check_preceding_rows(self) -> None:
        """Call for each data row: the text rows and empty rows above it were no footer."""
        if self.pending_error:
            raise InputError(self.pending_error)
        self.has_interior_empty_line = bool(self.empty_line_number)

    def _is_summary_row(self, row: Row) -> bool:
        """Whether a text column contains a label such as `Total`, which the first data row does not."""
        return any(
            is_summary_label(cell) and not is_summary_label(get_cell(self.first_row, index))
            for index, cell in enumerate(row)
            if index not in self.layout.column_types and cell not in self.layout.series_names
        )

    def _is_text_row(self, row: Row, first_value: str) -> bool:
        """Whether `row` starts with text in or before the first numeric column."""
        first_index = min(self.layout.column_types)
        return (
            classify_cell(first_value) == "text"
            and first_value[0] != "-"
            and not cells.is_numeric(get_cell(row, first_index))
            and (row.index(first_value) >= first_index or not any(row[1:]))
        )

    def create_channels(self) -> list[Channel]:
        layout, channels = self.layout, []
        columns = (np.concatenate([block[:, i] for block in self.blocks]) for i in range(len(self.parsers)))
        for index, column_type in layout.column_types.items():
            name, unit, samples = get_cell(layout.header, index), get_cell(layout.units, index), next(columns)
            if column_type == "clock":
                name, unit, samples = "time", "s", np.unwrap(samples, period=_HALF_DAY_SECONDS)
            problem = self.problems.get(index, "")
            channels.append(Channel(name, samples, layout.file_rate, unit, problem=problem))
        channels = _merge_timestamp_columns(channels)
        if layout.key_index in self.problems:
            raise InputError("is in long format, with irregular series names. Save one column per series.")
        if layout.key_index is not None:
            channels = _pivot_series(channels, layout.series_names, next(columns))
        # If there is an axis, its gap check detects missing samples.
        if self.has_interior_empty_line and not any(map(is_axis, channels)):
            problem = f"line {self.empty_line_number} is empty, so samples may be missing. If not, delete it."
            return [replace(channel, problem=channel.problem or problem) for channel in channels]
        return channels


def _merge_timestamp_columns(channels: list[Channel]) -> list[Channel]:
    """Replace leading hour, minute, second and microsecond (or millisecond) columns with one time column."""
    parts = [channel.samples[:] for channel in channels[:4]]
    limits = zip(parts, (24, 60, 60, 1e6), strict=False)
    if len(channels) < 5 or not all(part.min() >= 0 and part.max() <= limit for part, limit in limits):
        return channels
    hours, minutes, seconds, fraction = parts
    whole_seconds = 3600 * hours + 60 * minutes + seconds
    if np.any(whole_seconds % 1) or fraction.max() <= 1 or not whole_seconds.any():
        return channels
    fraction = fraction / (1e6 if fraction.max() > 1000 else 1e3)
    axis = Channel("time", np.unwrap(whole_seconds, period=_HALF_DAY_SECONDS) + fraction, unit="s")
    return [axis, *channels[4:]] if is_axis(axis) else channels


def _pivot_series(columns: list[Channel], names: list[str], series_indices: np.ndarray) -> list[Channel]:
    """Pivot a long-format table. Channels are named `z`, or `z/column` if there are several value columns."""
    channels = []
    for index, name in enumerate(names):
        group, mask = f"{name}/", series_indices == index
        series = [replace(c, name=group + c.name, samples=c.samples[:][mask], group=group) for c in columns]
        signals = [channel for channel in series if not is_axis(channel)]
        channels += [replace(channel, name=name) if signals == [channel] else channel for channel in series]
    return channels
