"""The tables and the figure of the `cross-rig-diagnosis` experiment, from its stored rows alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bearing_zoo.runner.reports.tables import format_provenance, to_frame
from bearing_zoo.runner.store import Row
from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.utils.markdown import format_markdown_table
from bearing_zoo.utils.plotting import create_figure

_OUTCOME_COLORS = {
    "correct": "#2a7f62",
    "uncertain": "#c8cdd6",
    "false alarm": "#e0a030",
    "wrong fault": "#93329e",
    "fault called healthy": "#b8430a",
}
_METHOD_ORDER = ("narrowband", "envelope", "kurtogram", "forest")
_SEARCH_TITLES = {
    "reference": "the stated speed and orders",
    "range": "0.6 to 1.5 times the speed",
    "ramp": "that range, under a 20 % ramp",
    "element_count": "the number of rolling elements",
    "run_up": "HUST run-ups, 0:1600",
}


def format_report(title: str, rows: list[Row]) -> str:
    sections = (f"## {heading}\n\n{table}" for heading, table in _format_tables(_classify_outcomes(rows)))
    return "\n\n".join([f"# {title}", *sections, format_provenance(rows)]) + "\n"


def draw_verdicts(rows: list[Row], path: Path) -> None:
    runs = _classify_outcomes(rows).query("test == 'reference' and outcome != ''")
    if runs.empty:
        return
    counts = pd.crosstab(runs["method"], runs["outcome"]).reindex(runs["method"].unique()[::-1])
    with create_figure(path, "Verdicts on rigs that were left out of fitting", 7, 2.6) as figure:
        axes, left = figure.subplots(), np.zeros(len(counts))
        for outcome, color in _OUTCOME_COLORS.items():
            values = counts.get(outcome, 0 * left)
            bars = axes.barh(counts.index, values, left=left, color=color, label=outcome)
            if outcome == "correct":
                axes.bar_label(bars, label_type="center", color="white")
            left = left + values
        axes.set_xlabel("Recordings")
        figure.legend(loc="outside lower center", ncols=len(_OUTCOME_COLORS))


def _classify_outcomes(rows: list[Row]) -> pd.DataFrame:
    """Add the column `outcome`, which is empty unless a healthy or single-fault recording has a verdict."""
    ranks = {name: rank for rank, name in enumerate([*_METHOD_ORDER, *_SEARCH_TITLES])}
    runs = to_frame(sorted(rows, key=lambda row: [ranks.get(row[key], 0) for key in ("method", "test")]))
    runs = runs.reindex(columns=runs.columns.union(["method", "test", "truth", "verdict", "faults"]))
    truth, verdict = (runs[name].astype(object).fillna("").astype(str) for name in ("truth", "verdict"))
    outcomes = {
        "": (verdict == "") | truth.str.contains("+", regex=False),
        "correct": verdict == truth,
        "uncertain": verdict == "uncertain",
        "false alarm": truth == "healthy",
        "fault called healthy": verdict == "healthy",
    }
    return runs.assign(outcome=np.select(list(outcomes.values()), list(outcomes), "wrong fault"))


def _format_tables(runs: pd.DataFrame) -> Iterator[tuple[str, str]]:
    tests = dict(list(runs.groupby("test")))
    ours = runs[(runs["method"] == "narrowband") & (runs["outcome"] != "")]
    if "reference" in tests:
        yield (
            "Verdicts on healthy and single-fault recordings",
            _format_outcomes(tests["reference"], "method"),
        )
    if not (reference := ours[ours["test"] == "reference"]).empty:
        yield "narrowband, by rig", _format_outcomes(reference, "rig")
        yield "narrowband's list of faults", _format_fault_lists(tests["reference"])
    if not (searches := ours[ours["test"].isin(_SEARCH_TITLES)]).empty:
        table = _format_outcomes(searches.assign(given=searches["test"].map(_SEARCH_TITLES)), "given")
        if "ramp" in tests and not reference.empty:
            correct = reference[reference["outcome"] == "correct"].merge(tests["ramp"], on=["rig", "item"])
            table += f"\n\nThe ramp keeps {_count(correct['outcome_y'] == 'correct')} correct verdicts."
        yield "narrowband, with less known", table
    if "bearing_wise" in tests:
        lines = [
            [
                str(method),
                *(f"{x[fault].mean():.3f}" for fault in FAULTS),
                f"{macro.mean():.3f} ± {macro.std():.3f}",
            ]
            for method, x in tests["bearing_wise"].groupby("method", sort=False)
            for macro in [x[list(FAULTS)].mean(axis=1)]
        ]
        yield "CWRU, bearing-wise protocol: AUROC", format_markdown_table(["method", *FAULTS, "macro"], lines)
    if "late_ims" in tests:
        yield "The late snapshots of IMS test 2", _format_outcomes(tests["late_ims"], "method")
    if "severity" in tests:
        lines = [
            [f"{rig} {group}", str(len(x)), f"{np.corrcoef(x['severity'].rank(), range(len(x)))[0, 1]:.2f}"]
            for (rig, group), x in tests["severity"].groupby(["rig", "group"], sort=False)
        ]
        yield (
            "Severity after onset",
            format_markdown_table(["run", "snapshots", "rank correlation with time"], lines),
        )


def _format_outcomes(runs: pd.DataFrame, key: str) -> str:
    lines = []
    for name, group in runs[runs["outcome"] != ""].groupby(key, sort=False):
        outcomes, is_healthy = group["outcome"], group["truth"] == "healthy"
        scopes = [outcomes, outcomes, outcomes[is_healthy], outcomes[~is_healthy], outcomes[~is_healthy]]
        lines.append([str(name), *(_count(x == y) for x, y in zip(scopes, _OUTCOME_COLORS, strict=True))])
    return format_markdown_table([key, *_OUTCOME_COLORS], lines)


def _format_fault_lists(reference: pd.DataFrame) -> str:
    runs = reference[(reference["method"] == "narrowband") & (reference["truth"] != "healthy")]
    listed = runs["faults"].astype(object).fillna("").map(lambda text: set(text.split("+")) - {""})
    present = runs["truth"].map(lambda text: set(text.split("+")))
    lines = [
        [name, _count((listed >= present)[rows]), _count((listed > present)[rows])]
        for name, rows in (("one fault", present.map(len) == 1), ("two faults", present.map(len) == 2))
    ]
    return format_markdown_table(["recordings with", "all are listed", "and an absent one as well"], lines)


def _count(flags: pd.Series) -> str:
    return f"{flags.sum()} of {len(flags)}"
