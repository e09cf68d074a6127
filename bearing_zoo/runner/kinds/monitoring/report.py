"""The tables and the figure of the `monitoring` kind."""

from pathlib import Path

import pandas as pd

from bearing_zoo.runner.kinds.monitoring.scoring import DEVIATION_RULE, MONITOR, RATIO_RULE, RULES
from bearing_zoo.runner.reports.tables import format_provenance, parse_numbers, to_frame
from bearing_zoo.runner.store import Row
from bearing_zoo.tasks.monitoring.limits import ALARM_INDEX, WARNING_INDEX
from bearing_zoo.utils.markdown import escape_markdown, format_markdown_table
from bearing_zoo.utils.plotting import create_figure

_METHOD = """\
The rules need three exceedances in a row, as published (Hora and Rezapour), unless marked "once". A
warning is false before 90 % of the earliest published onset (XJTU-SY) or in the first half of the run's
time (IMS), on any bearing. The lead is the number of recordings after the first warning that is not
false. "Source" counts the times, from a failed IMS bearing's first alarm on, at which a failed bearing
has the highest health index of its shaft. The settings were chosen with these runs in view."""
_HEADER = [
    "method",
    "failures warned of",
    "false warnings",
    "later than 1.2 x",
    "median lead over mean + 3 SD",
    "source",
]


def format_report(title: str, rows: list[Row]) -> str:
    frame = to_frame(rows)
    first_axis, methods = frame[frame.axis == 1], [MONITOR, *RULES]
    sections = {
        "First axis of each sensor": _format_summary(first_axis, methods),
        "Second axis (IMS test 2 has none)": _format_summary(frame[frame.axis == 2], methods),
        "Lead in recordings, and in hours": _format_leads(frame[frame.is_failed == 1], methods),
        "Sensitivity to each setting, on the first axis": _format_summary(
            first_axis, [method for method in first_axis.method.unique() if method not in RULES]
        ),
    }
    body = "".join(f"## {heading}\n\n{table}\n\n" for heading, table in sections.items())
    figure = "![The health index of each bearing](trends.png)"
    return f"# {escape_markdown(title)}\n\n{_METHOD}\n\n{figure}\n\n{body}{format_provenance(rows)}\n"


def _format_summary(frame: pd.DataFrame, methods: list[str]) -> str:
    leads = frame[frame.is_failed == 1].pivot(index="bearing", columns="method", values="lead_count")
    lines = []
    for method in methods:
        selected = frame[frame.method == method]
        ranked, first = selected.drop_duplicates("run")[["ranked_count", "ranked_first_count"]].sum()
        lines.append(
            [
                method,
                f"{(leads[method] > 0).sum()} of {len(leads)}",
                f"{selected.false_warning_count.sum():.0f}",
                str((leads[method] < leads[RATIO_RULE]).sum()),
                f"{(leads[method] - leads[DEVIATION_RULE]).median():+g}",
                f"{first:.0f} of {ranked:.0f}" if ranked else "",
            ]
        )
    return format_markdown_table(_HEADER, lines)


def _format_leads(frame: pd.DataFrame, methods: list[str]) -> str:
    lines = []
    for (axis, bearing), group in frame.groupby(["axis", "bearing"]):
        leads = group.set_index("method").loc[methods, ["lead_count", "lead_hours"]].to_numpy()
        cells = [f"{count:.0f} ({hours:.1f} h)" if count >= 0 else "none" for count, hours in leads]
        lines.append([f"{bearing}, axis {axis:.0f}", *cells])
    return format_markdown_table(["bearing", *methods], lines)


def draw_trends(rows: list[Row], path: Path) -> None:
    frame = to_frame([row for row in rows if row["method"] == MONITOR and row["axis"] == "1"])
    runs = frame.groupby("run")
    title = "Health index on the first axis. Shaded: a warning would be false. Dashed: warning and alarm."
    with create_figure(path, title, 10, 2.2 * -(-len(runs) // 2)) as figure:
        for number, (run, bearings) in enumerate(runs, 1):
            axes = figure.add_subplot(-(-len(runs) // 2), 2, number, title=run, xlabel="hours")
            for row in bearings.itertuples():
                hours = parse_numbers(row.minutes) / 60
                label = row.bearing.partition("_")[2] + " (failed)" * int(row.is_failed)
                axes.plot(hours, parse_numbers(row.health_indices), ".-", label=label, lw=1, ms=3)
            axes.axvspan(0, hours[int(row.healthy_count) - 1], color="0.92")
            axes.hlines([WARNING_INDEX, ALARM_INDEX], 0, hours[-1], "0.4", "dashed", lw=0.8)
            if len(bearings) > 1:
                axes.legend()
