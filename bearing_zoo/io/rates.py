"""Sample rates that a file states in a header field, a variable or a title line."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from bearing_zoo.io.names import SECONDS_PER_UNIT, split_words

# An inferred rate outside this range is a shaft frequency, or comes from times in milliseconds or days.
_MIN_INFERRED_HZ, _MAX_INFERRED_HZ = 200, 10_000_000
_RATE_NAME = r"fs|sr|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)"
_INTERVAL_NAME = r"dt|delta[ _]?t|increment|time[ _]?step|sampl(?:e|ing)[ _]?(?:interval|period)"
_NUMBER = r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?"


class FileRate(NamedTuple):
    """A sample rate from a file; false if unknown. `is_inferred` if its meaning or its unit is assumed."""

    hz: float | None = None
    is_inferred: bool = False

    def __bool__(self) -> bool:
        return bool(self.hz)

    def is_plausible(self) -> bool:
        return not self.is_inferred or _MIN_INFERRED_HZ <= (self.hz or 0) <= _MAX_INFERRED_HZ


UNKNOWN_RATE = FileRate()


def round_rate(hz: float, relative_tolerance: float) -> float:
    """Return the number with the fewest significant digits within `relative_tolerance` of `hz`."""
    candidates = (float(f"{hz:.{digit_count}g}") for digit_count in range(1, 18))
    return next(candidate for candidate in candidates if abs(candidate / hz - 1) <= relative_tolerance)


def convert_interval(seconds: float, is_inferred: bool = False) -> FileRate:
    """Convert a sample interval to a rate. Headers seldom store an interval with more than six digits."""
    return FileRate(round_rate(1 / seconds, 5e-6), is_inferred) if seconds > 0 else UNKNOWN_RATE


def select_rate(candidates: Iterable[FileRate]) -> FileRate:
    """Prefer explicit rates, then plausible ones. Return `UNKNOWN_RATE` if the preferred ones disagree."""
    priorities = {rate: (not rate.is_inferred, rate.is_plausible()) for rate in candidates if rate}
    top_priority = max(priorities.values(), default=None)
    preferred = [rate for rate, priority in priorities.items() if priority == top_priority]
    return preferred[0] if len(preferred) == 1 else UNKNOWN_RATE


def parse_named_rate(name: str, value: float = 1.0) -> FileRate:
    """Return the rate that a field `name` with `value` states, or `UNKNOWN_RATE` for any other name.

    A bare `rate` does not count, and `fs` counts as inferred: both can denote the shaft frequency.
    """
    match = re.fullmatch(rf"(?:{_RATE_NAME}) ?(k?hz)?", " ".join(split_words(name)))
    if match is None:
        return UNKNOWN_RATE
    return FileRate(value * (1000.0 if match[1] == "khz" else 1.0), "sampl" not in match[0])


def is_interval_name(name: str) -> bool:
    """Whether `name` denotes the sample interval in seconds."""
    return bool(re.fullmatch(rf"(?:{_INTERVAL_NAME})(?: s)?", " ".join(split_words(name))))


def parse_frequency(text: str) -> float | None:
    """Parse `25600`, `25 600`, `1797,5 rpm` or `25.6 kHz`. The ambiguous `25,600` and `25.600` give None."""
    match = re.fullmatch(rf"({_NUMBER})(k?)(?:hz|rpm)?", re.sub(r"[\s']", "", text.lower()))
    if match is None or (not match[2] and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", match[1])):
        return None
    return float(match[1].replace(",", ".")) * (1000 if match[2] else 1)


def parse_title_rate(line: str) -> FileRate:
    """Parse a title line such as `Sample rate: 25.6 kHz` or `fs [Hz] = 12000`."""
    unit, number = r"k?(?:hz|s/s|sps)\b", r"\d(?:[\d.,']|e[-+]?\d| \d{3}\b)*(?![\d.,])"
    pattern = rf"\b(?:{_RATE_NAME})[ _(\[]*({unit})?[\s)\]:=,;]*({number})\s*({unit}|\w*)"
    match = re.search(pattern, line.lower())
    if match is None or not re.fullmatch(f"({unit})?", match[3]):
        return UNKNOWN_RATE
    unit = match[3] or match[1] or ""
    hz = parse_frequency(match[2].rstrip(".,") + ("k" if unit.startswith("k") else ""))
    is_serial_number = match[0].startswith("sr") and not unit
    return UNKNOWN_RATE if is_serial_number else FileRate(hz, "sampl" not in line.lower())


def parse_title_interval(line: str) -> FileRate:
    """Parse a title line such as `Sample Interval,4e-05` or `dt [ms] = 0.04`."""
    pattern = rf"\W*(?:{_INTERVAL_NAME})\b[ (\[]*([^\W\d]*)[\s)\]:=,;]*({_NUMBER})[\s,;]*(\w*)\W*"
    match = re.fullmatch(pattern, line.casefold())
    if match is None or (unit := match[1] or match[3] or "s") not in SECONDS_PER_UNIT:
        return UNKNOWN_RATE
    return convert_interval(float(match[2].replace(",", ".")) * SECONDS_PER_UNIT[unit], is_inferred=True)
