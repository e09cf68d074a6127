"""Evaluates the papers' claims from per-seed results: `python -m tools.claims docs`, or `make claims`."""

import re
import sys
import tomllib
from dataclasses import dataclass, field
from functools import reduce
from operator import sub
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from bearing_zoo.runner.experiment import parse_experiment, read_spec
from bearing_zoo.runner.reports.tables import compute_margin, parse_numbers, to_frame
from bearing_zoo.runner.store import ResultStore
from bearing_zoo.utils.files import write_text
from bearing_zoo.utils.markdown import format_markdown_table

Verdict = tuple[str, str]  # The measured value with its interval, and whether the claim holds.


def judge_level(ours: pd.Series, published: float) -> Verdict:
    """The claim that a score, in per cent, is as high as `published`."""
    shortfall = round(published - ours.mean(), 2)
    return (
        f"{ours.mean():.2f} ± {compute_margin(ours):.2f}",
        "yes" if shortfall <= 0 else "within a point" if shortfall <= 1 else "no",
    )


def judge_difference(differences: pd.Series, published: float) -> Verdict:
    """The claim that a paired difference is positive, and `published` in size, which may be nan."""
    mean, margin = differences.mean(), compute_margin(differences)
    is_smaller = mean + margin < published
    if mean - margin > 0:
        holds = "yes, by less" if is_smaller else "yes"
    elif mean + margin < 0:
        holds = "no, the reverse"
    else:
        holds = "no" if is_smaller else "undecided"
    return f"{mean:+.2f} ± {margin:.2f}", holds


def _compute_worst_recall(confusion: str) -> float:
    counts = parse_numbers(confusion)
    counts = counts.reshape(round(len(counts) ** 0.5), -1)
    return 100 * (counts.diagonal() / counts.sum(axis=1)).min()


def _find_settling_epoch(curve: str) -> int:
    """The first epoch from which the accuracy stays within a point of its best."""
    accuracy = parse_numbers(curve)
    return int(np.flatnonzero(accuracy < accuracy.max() - 0.01).max(initial=-1)) + 2


def compute_seed_means(runs: pd.DataFrame, name: str) -> pd.Series:
    """For each seed, the mean over `runs` of a column, or of `worst_class` or `settling_epoch`."""
    if name == "worst_class":
        values = runs["confusion"].map(_compute_worst_recall)
    elif name == "settling_epoch":
        values = runs["epoch_val_accuracy" if "epoch_val_accuracy" in runs else "epoch_accuracy"]
        values = values.map(_find_settling_epoch)
    else:
        values = runs[name] * (1 if name == "train_seconds" else 100)
    return values.groupby(runs["seed"]).mean()


@dataclass(frozen=True)
class Claim:
    """That `row` reaches a figure, or leads the row `over`. docs/claims.toml explains the keys."""

    says: str
    experiment: str
    row: str | None = None
    over: str | None = None
    columns: list[str] = field(default_factory=list)
    metric: str = "accuracy"
    published: float | None = None

    def format_row(self, results_directory: Path) -> list[str]:
        grid = parse_experiment(read_spec(self.experiment))
        rows = ResultStore(results_directory / self.experiment).rows
        labels = [column.label for column in grid.columns]
        columns = self.columns or labels
        value_keys: list[tuple[str, str]] = [(column, metric) for column in labels for metric in grid.metrics]
        compared = [self.row or grid.rows[0].label, *filter(None, [self.over])]
        published_values = {
            row.label: dict(zip(value_keys, row.published, strict=False)) for row in grid.rows
        }
        if unknown := {*compared, *columns} - {*published_values, *labels}:
            raise ValueError(f"{self.experiment} has no row or column {unknown}.")

        def get_published(label: str) -> float:
            return fmean(published_values[label].get((column, self.metric), np.nan) for column in columns)

        published = reduce(sub, map(get_published, compared)) if self.published is None else self.published
        published_text = "" if np.isnan(published) else f"{published:{'+' if self.over else ''}.2f}"
        sides = [
            [run for run in rows if run["row"] == label and run["column"].strip() in columns]
            for label in compared
        ]
        if any(len(side) < grid.runs * len(columns) for side in sides):
            return [self.says, published_text, "", "not yet run"]
        ours = reduce(sub, (compute_seed_means(to_frame(side), self.metric) for side in sides))
        return [self.says, published_text, *(judge_difference if self.over else judge_level)(ours, published)]


def render_results_page(docs: Path) -> str:
    """results.md, with the first table under each heading of claims.toml regenerated."""
    page = (docs / "results.md").read_text("utf-8")
    for heading, claims in tomllib.loads((docs / "claims.toml").read_text("utf-8")).items():
        lines = [Claim(**claim).format_row(docs / "results") for claim in claims]
        table = re.compile(r"(?m)(^\|.*\n)+").search(page, page.index(f"# {heading}\n"))
        if table is None:
            raise ValueError(f"results.md has no table under {heading!r}.")
        new_table = format_markdown_table(["claim", "published", "ours", "holds?"], lines)
        page = f"{page[: table.start()]}{new_table}\n{page[table.end() :]}"
    return page


if __name__ == "__main__":
    write_text(Path(sys.argv[1], "results.md"), render_results_page(Path(sys.argv[1])))
