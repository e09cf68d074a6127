"""The `time` column of a manifest: dates as people type them, or plain numbers such as operating hours."""

import re
from collections import defaultdict
from datetime import UTC, datetime

from dateutil import parser

from bearing_zoo.errors import InputError
from bearing_zoo.io.rates import parse_frequency

_REMEDY = "Write it as in 2024-03-05 14:30."
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(
    r"((?:19|20)\d\d)(?:[./_-](\d\d?)[./_-](\d\d?)|(\d\d)(\d\d))"
    r"(?:[ T._-]*(\d\d)[._-]?(\d\d)(?:[._-]?(\d\d))?)?"
)
_UNIX_SECONDS = (1e9, 4e9)


def parse_timestamps(cells: dict[int, str]) -> dict[int, datetime | float]:
    """Parse a column, given by line number, into values that can be compared with one another.

    A date such as 05/03/2024 is accepted only if another of its form, such as 13/03/2024, shows which number
    is the day.
    """
    day_first = _infer_day_first(cells)
    times = {line: _parse_cell(line, text, day_first) for line, text in cells.items()}
    kinds = {_describe_kind(time): line for line, time in reversed(times.items())}
    if len(kinds) > 1:
        first, second = (
            f"line {line} has {kind} ({cells[line]!r})" for kind, line in list(kinds.items())[:2]
        )
        raise InputError(f"{first}, but {second}. Write all times in one form.")
    return times


def _describe_kind(time: datetime | float) -> str:
    if not isinstance(time, datetime):
        return "a plain number as its time"
    return "a time with a UTC offset" if time.tzinfo else "a time without a UTC offset"


def _infer_day_first(cells: dict[int, str]) -> dict[str, bool]:
    """Return, for each separator in dates that end with the year, whether the day precedes the month."""
    dates: dict[str, dict[int, tuple[int, int, int]]] = defaultdict(dict)
    for line, text in cells.items():
        if not _YEAR_FIRST.fullmatch(text) and (match := _YEAR_LAST.search(text)):
            dates[match[2]][line] = int(match[1]), int(match[3]), int(match[4])
    day_first = {}
    for separator, by_line in dates.items():
        orders = {first > 12 for first, second, _ in by_line.values() if max(first, second) > 12}
        ambiguous = [line for line, (first, second, _) in by_line.items() if first != second]
        if ambiguous and len(orders) != 1:
            line = next((line for line in ambiguous if max(by_line[line][:2]) <= 12), ambiguous[0])
            raise InputError(f"line {line}: the day and month of {cells[line]!r} are ambiguous. {_REMEDY}")
        if _may_start_with_year(list(by_line.values())):
            line = next(iter(by_line))
            raise InputError(f"line {line}: the day and year of {cells[line]!r} are ambiguous. {_REMEDY}")
        day_first[separator] = True in orders
    return day_first


def _may_start_with_year(dates: list[tuple[int, int, int]]) -> bool:
    """Whether dates such as 24-03-05 span fewer years if their first number is the year."""
    firsts, seconds, lasts = zip(*dates, strict=True)
    return max(seconds) <= 12 and max(lasts) <= 31 and max(firsts) - min(firsts) < max(lasts) - min(lasts)


def _parse_cell(line: int, text: str, day_first: dict[str, bool]) -> datetime | float:
    number = parse_frequency(text) if text[-1].isdigit() and " " not in text else None
    try:
        if match := _YEAR_FIRST.fullmatch(text):  # dateutil rejects the forms that file names use.
            return datetime(*[int(part) for part in match.groups() if part])  # type: ignore[arg-type]
        if number is None:
            match = _YEAR_LAST.search(text)
            return _parse_date(text, bool(match and day_first[match[2]]))
    except (ValueError, OverflowError) as error:
        cause = f"the time {text!r} is not a complete, valid date"
        raise InputError(f"line {line}: {cause}. {_REMEDY}") from error
    return datetime.fromtimestamp(number, UTC) if _UNIX_SECONDS[0] <= number < _UNIX_SECONDS[1] else number


def _parse_date(text: str, day_first: bool) -> datetime:
    text = re.sub(r"(?:UTC|GMT) ?(?=[+-]\d)", "", text)  # dateutil would invert the sign, as POSIX does.
    # dateutil takes a missing year, month or day from `default`, so two defaults expose it.
    first, second = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_resolve_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if first != second:
        raise ValueError("The year, month or day is missing.")
    return first


def _resolve_offset(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"The time zone abbreviation {name} has no unique UTC offset.")
    return offset
