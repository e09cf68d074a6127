"""Split, classify and parse the cells of a text file or spreadsheet."""

import csv
import re
from typing import Literal

Row = list[str]

# A single-column table writes an empty cell like this, to distinguish it from an empty line.
QUOTED_EMPTY = '""'
# Counts as a number, so that its column is recognized and the error message can name the cause.
ACCOUNTING_NEGATIVE = re.compile(r"\(\d*[.,]\d+\)")
_NUMBER = re.compile(r"[-+\u2212]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+\u2212]?\d+)?")
_CLOCK = re.compile(r"(?:[\d./-]+,?[ T]+)?(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+)?) ?(?:[AP]M|Z|UTC|[-+][\d:]+)?")
_MISSING = re.compile(r"|[-+]?(nan|inf)|n/?a|null|none|#(n/a|name\?|[a-z/0]+!)", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(grand |sub-?)?totals?( \w+)?|sum|summe|gesamt|mean|average|avg|mittelwert|median|rms|count"
    r"|min(imum)?|max(imum)?|std|st\.? ?dev",
    re.IGNORECASE,
)


def get_cell(row: Row, index: int) -> str:
    return row[index] if index < len(row) else ""


def classify_cell(cell: str) -> Literal["number", "clock", "missing", "text"]:
    """Return the type of `cell`. A `clock` is a time of day, optionally after a date."""
    if _NUMBER.fullmatch(cell) or ACCOUNTING_NEGATIVE.fullmatch(cell):
        return "number"
    if _CLOCK.fullmatch(cell):
        return "clock"
    return "missing" if cell == QUOTED_EMPTY or _MISSING.fullmatch(cell) else "text"


def is_numeric(cell: str) -> bool:
    return classify_cell(cell) in ("number", "clock")


def is_summary_label(cell: str) -> bool:
    """Whether `cell` labels a spreadsheet's summary row, as `Total` and `Mean:` do."""
    return bool(_SUMMARY.fullmatch(cell.rstrip(": ")))


def parse_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\u2212", "-"))


def parse_clock(cell: str) -> float:
    """Return the seconds since midnight. The date is ignored, so its day and month order is irrelevant."""
    match = _CLOCK.fullmatch(cell.strip())
    if match is None:
        raise ValueError(f"not a time of day: {cell!r}")
    return 3600 * int(match[1] or 0) + 60 * int(match[2]) + parse_number(match[3])


def split_line(line: str, delimiter: str | None) -> Row:
    """Split at `delimiter`. None splits at whitespace, and keeps a bracketed unit with its name."""
    if delimiter is None:
        cells = re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', re.sub(r"^\s*[#%]\s", "", line, count=1))
        return [line.strip()] if re.match(r"\s*# [^(\[]*[:=]", line) else [cell.strip('"') for cell in cells]
    if line.strip() == QUOTED_EMPTY:
        return [QUOTED_EMPTY]
    if '"' in line:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(delimiter)]
