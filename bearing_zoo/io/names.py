"""Infer the role and the unit of a column or variable from its name."""

import re

SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
_TIME = {"t", "time", "times", "timestamp", "timestamps", "datetime", "elapsed", "zeit", "temps", "tiempo"}
_COUNTER = {"index", "idx", "sample", "samples", "counter", "count", "row", "no", "nr", "id", "unnamed"}
_FREQUENCY = {"f", "freq", "freqs", "frequency", "frequencies", "frequenz", "hz", "khz", "cpm", "order"}
UNDECODABLE = "\ufffd"  # Replaces each byte that is not valid UTF-8.


def split_words(name: str) -> list[str]:
    """Return the lower-case words of `name`: `timeMs`, `time_ms` and `Time [ms]` give the same list."""
    spaced_name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return re.findall(rf"(?:[^\W\d_]|{UNDECODABLE})+", spaced_name.casefold())


def infer_axis_role(name: str) -> str | None:
    """Return `time`, `frequency` or `counter`, or None if `name` denotes no axis."""
    words = set(split_words(name))
    if words & _TIME or (words and words <= SECONDS_PER_UNIT.keys()):
        return "time"
    return "frequency" if words & _FREQUENCY else "counter" if words & _COUNTER else None
