"""A point's trends, in percent of the plotting area, so that the labels keep their size on a phone."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from matplotlib import dates
from matplotlib.ticker import MaxNLocator

from bearing_zoo.tasks.monitoring.limits import ALARM_INDEX, WARNING_INDEX
from bearing_zoo.tasks.monitoring.result import ALARM, WARNING, MonitoringResult
from bearing_zoo.tasks.monitoring.summary import UNREADABLE

_MAX_TICK_COUNT = 4
_X_RANGE = (2, 98)
_DATE_FORMATS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]


@dataclass(frozen=True)
class TrendChart:
    """`line` and `markers`, by status, are SVG path data. Ticks and `limits` map a label to its position."""

    title: str
    line: str
    markers: dict[str, str]
    x_ticks: list[tuple[str, float]]
    y_ticks: list[tuple[str, float]]
    limits: list[tuple[str, float]]


def create_trend_charts(results: list[MonitoringResult]) -> list[TrendChart]:
    """Return the health index, the overall RMS and the velocity RMS of one point against time."""
    x, x_ticks = _create_time_axis([result.time for result in results])
    unit = next((result.rms_unit for result in reversed(results) if result.rms), None)
    series = {
        "Health index": [result.health_index for result in results],
        f"Overall RMS ({unit or 'unit of the file'})": [
            r.rms if r.rms_unit == unit else None for r in results
        ],
        "Velocity RMS, 10-1,000 Hz (mm/s)": [result.velocity_mm_s for result in results],
    }
    statuses = [result.status or UNREADABLE for result in results]
    limits = {"Health index": {WARNING: WARNING_INDEX, ALARM: ALARM_INDEX}}
    return [
        _create_chart(title, x, np.array(values, float), statuses, x_ticks, limits.get(title, {}))
        for title, values in series.items()
        if any(value is not None for value in values)
    ]


def _create_chart(
    title: str,
    x: np.ndarray,
    values: np.ndarray,
    statuses: list[str],
    x_ticks: list[tuple[str, float]],
    limits: dict[str, float],
) -> TrendChart:
    """A recording without a value has its marker on the time axis, and the line skips it."""
    maximum = max([np.nanmax(values), *limits.values()]) * 1.08
    ticks = MaxNLocator(_MAX_TICK_COUNT, steps=[1, 2, 5, 10]).tick_values(0, maximum)

    def to_percent(value: float) -> float:
        return round(100 - 100 * float(np.nan_to_num(value)) / maximum, 1)

    points = [f"{position:g} {to_percent(value):g}" for position, value in zip(x, values, strict=True)]
    markers: dict[str, str] = defaultdict(str)
    for point, status in dict.fromkeys(zip(points, statuses, strict=True)):
        markers[status] += f"M{point}h0"
    line = "M" + " ".join(point for point, value in zip(points, values, strict=True) if not np.isnan(value))
    y_ticks = [(f"{tick:g}", to_percent(tick)) for tick in ticks if tick <= maximum]
    return TrendChart(title, line, markers, x_ticks, y_ticks, [(k, to_percent(v)) for k, v in limits.items()])


def _create_time_axis(times: list[datetime | float]) -> tuple[np.ndarray, list[tuple[str, float]]]:
    """Return the position of each of the sorted `times`, and the ticks."""
    first = times[0]
    values = dates.date2num(times) if isinstance(first, datetime) else np.array(times)
    low, high = (values[0], values[-1]) if values[-1] > values[0] else (values[0] - 2, values[0] + 2)
    if isinstance(first, datetime):
        locator = dates.AutoDateLocator(first.tzinfo, minticks=2, maxticks=_MAX_TICK_COUNT + 2)
        ticks = locator.tick_values(*dates.num2date([low, high], first.tzinfo))
        ticks = [tick for tick in ticks if low <= tick <= high]
        labels = dates.ConciseDateFormatter(locator, first.tzinfo, formats=_DATE_FORMATS).format_ticks(ticks)
    else:
        ticks = [tick for tick in MaxNLocator(_MAX_TICK_COUNT).tick_values(low, high) if low <= tick <= high]
        labels = [f"{tick:.12g}" for tick in ticks]
    positions = np.round(np.interp([*values, *ticks], (low, high), _X_RANGE), 1)
    return positions[: len(times)], list(zip(labels, positions[len(times) :].tolist(), strict=True))
