"""A grid's table.md and its figures, from the stored rows alone."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from bearing_zoo.datasets.registry import REAL_DATASETS, get_dataset_info
from bearing_zoo.runner.experiment import list_experiments
from bearing_zoo.runner.recordings import SIMULATED
from bearing_zoo.runner.reports import tables
from bearing_zoo.runner.reports.figures import plot_accuracy, plot_confusion, plot_curves, plot_embeddings
from bearing_zoo.runner.store import Row
from bearing_zoo.utils.markdown import escape_markdown

if TYPE_CHECKING:
    from bearing_zoo.runner.kinds.grid import GridExperiment

_FIGURE_COLUMNS = {"curves": "epoch_loss", "tsne": "tsne"}  # Only a network's runs have these columns.


class GridReport:
    def __init__(self, experiment: "GridExperiment", rows: list[Row]) -> None:
        self.experiment, self.rows, self.runs = experiment, rows, tables.to_frame(rows)
        self.protocols = " and ".join(self.runs["protocol"].unique())
        self.dataset_names = dict.fromkeys(name for row in rows for name in row["data"].split(" to "))
        self.is_simulated = SIMULATED in self.dataset_names
        self.source = "; ".join(dict.fromkeys(map(self._describe_source, rows)))
        parts = {
            "validation" if run.settings.score_validation else "test"
            for run in experiment.expand_runs(1, protocol="strict")
        }
        self.part = " or ".join(sorted(parts))
        self.columns = [column.label for column in experiment.columns]
        table_rows = [row for row in experiment.rows if not row.footnote]
        self.published = {row.label: [] if self.is_simulated else row.published for row in table_rows}
        self.figures = [name for name in experiment.figures if _FIGURE_COLUMNS.get(name, "row") in self.runs]
        first = self.runs[self.runs["row"] == experiment.rows[0].label]
        self.confusion_runs = first[first["column"].isin(experiment.confusion)]

    def _describe_source(self, row: Row) -> str:
        names = row["data"].strip().split(" to ")
        name = " to ".join(part.upper() if part in (SIMULATED, "cwru") else part for part in names)
        if split := re.match(r"Split[^:.]*", row.get("split", "")):
            return f"{name} recordings, s{split[0][1:]}"
        return f"{name} recordings, {self.protocols} protocol"

    def _format_datasets(self) -> str:
        """Format each column's splits, and the credit and caveats of each public data set."""
        rows = [row for row in self.rows if row.get("split")]
        lines = dict.fromkeys(
            f"{column}: {row['split']}"
            for column in self.columns
            for row in rows
            if row["column"].strip() == column
        )
        for info in (get_dataset_info(name) for name in self.dataset_names if rows and name in REAL_DATASETS):
            lines[
                f"{info.name}: {info.citation.rstrip('.')}. License: {info.license.rstrip('.')}. {info.notes}"
            ] = None
        return "\n".join(f"- {escape_markdown(line)}" for line in lines)

    def format_markdown(self) -> str:
        experiment, runs = self.experiment, self.runs
        quantity = f"{self.part.capitalize()} {'accuracy' if len(experiment.metrics) == 1 else 'scores'}"
        parts = [
            f"# {escape_markdown(experiment.title)}",
            escape_markdown(f"{self.source}. {quantity} in per cent: ")
            + " mean ± standard deviation (number of runs).",
            tables.format_grid_table(runs, self.published, self.columns, experiment.metrics),
            escape_markdown(experiment.note),
        ]
        if "paper" in self.protocols and not self.is_simulated:
            is_shipped = experiment.name in list_experiments()
            strict = f"run `make reproduce-{experiment.name} PROTOCOL=strict`"
            parts.append(
                "The paper's protocol can flatter: it splits each recording's windows at random, and reads "
                "the 48 kHz healthy file as 12 kHz, which gives that class away. For figures without that, "
                f"{strict if is_shipped else 'add `--protocol strict`'}."
            )
        for row in (row.label for row in experiment.rows if row.footnote):
            if summary := tables.format_summary(tables.select_cell(runs, row, self.columns[0])["accuracy"]):
                parts.append(escape_markdown(f"Footnote: {row}, at {self.columns[0]}: {summary}."))
        if experiment.paired and runs["seed"].nunique() > 1:
            first = escape_markdown(experiment.rows[0].label)
            parts.append(f"The lead of {first} in points of accuracy, paired by seed, ± its 95 % interval:")
            parts.append(tables.format_paired_table(runs, list(self.published), self.columns))
        parts += [self._format_datasets(), tables.format_provenance(self.rows)]
        names = ["accuracy", *(["confusion"] if len(self.confusion_runs) else []), *self.figures]
        parts += [f"![{name}]({name}.png)" for name in names]
        return "\n\n".join(filter(None, parts)) + "\n"

    def draw_figures(self, directory: Path) -> None:
        experiment = self.experiment
        title = f"{experiment.title}\n{self.source}"
        stride = len(experiment.metrics) if experiment.metrics[0] == "accuracy" else 0
        accuracies = {row: values[::stride] if stride else [] for row, values in self.published.items()}
        plot_accuracy(directory / "accuracy.png", title, self.runs, accuracies, self.columns, self.part)
        if len(self.confusion_runs):
            heading = f"{experiment.rows[0].label}\n{self.source}"
            plot_confusion(directory / "confusion.png", heading, self.confusion_runs)
        if "curves" in self.figures:
            plot_curves(directory / "curves.png", title, self.runs)
        if "tsne" in self.figures:
            plot_embeddings(directory / "tsne.png", title, self.runs.dropna(subset="tsne"))
