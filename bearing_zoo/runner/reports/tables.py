"""The tables of an experiment."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import stats

from bearing_zoo.runner.store import Row
from bearing_zoo.utils.markdown import escape_markdown, format_markdown_table

_METRIC_HEADINGS = {"f1": "F1", "train_seconds": "training seconds"}
_TEXT_COLUMNS = ["row", "column", "data_checksum", "settings_id"]
_PROVENANCE_TITLES = {
    "versions": "Versions",
    "hardware": "Hardware",
    "dtype_policy": "Precision",
    "data_checksum": "Data checksums",
    "unofficial_files": "Files that differ from the official ones",
}


def to_frame(rows: list[Row]) -> pd.DataFrame:
    """Convert stored rows to a frame in which empty cells are NaN and numeric columns are numbers."""
    frame = pd.DataFrame([{name: text.strip() or np.nan for name, text in row.items()} for row in rows])
    for name in frame.columns.difference(_TEXT_COLUMNS):
        with suppress(ValueError):
            frame[name] = frame[name].astype(float)
    return frame


def parse_numbers(cell: object) -> np.ndarray:
    """Parse a cell of space-separated numbers, such as `confusion` or `epoch_loss`."""
    return np.array(str(cell).split(), float)


def format_summary(values: pd.Series) -> str:
    """Format the mean, standard deviation and count. All metrics but times are shown in per cent."""
    if values.empty:
        return ""
    scaled = values if values.name == "train_seconds" else values * 100
    deviation = f" ± {scaled.std():.2f}" if len(scaled) > 1 else ""
    return f"{scaled.mean():.2f}{deviation} ({len(scaled)})"


def compute_margin(values: pd.Series) -> float:
    """Return the half-width of Student's 95 % confidence interval of the mean."""
    return stats.t.ppf(0.975, len(values) - 1) * values.sem()


def select_cell(runs: pd.DataFrame, row: str, column: str) -> pd.DataFrame:
    return runs[(runs["row"] == row) & (runs["column"] == column)]


def format_grid_table(
    runs: pd.DataFrame, published: dict[str, list[float]], columns: Sequence[str], metrics: Sequence[str]
) -> str:
    """Format a line for each key of `published`, followed by a line of its published values, if any."""
    pairs = [(column, metric) for column in columns for metric in metrics]
    header = [
        c if len(metrics) == 1 else _METRIC_HEADINGS.get(m, m) if len(columns) == 1 else f"{c} {m}"
        for c, m in pairs
    ]
    lines = []
    for row, values in published.items():
        lines.append([row, *(format_summary(select_cell(runs, row, c)[metric]) for c, metric in pairs)])
        if values:
            lines.append(["… as published", *("" if np.isnan(value) else f"{value:.2f}" for value in values)])
    return format_markdown_table(["", *header], lines)


def format_paired_table(runs: pd.DataFrame, rows: Sequence[str], columns: Sequence[str]) -> str:
    """Format the first row's accuracy minus each other row's, paired by seed, with its 95 % interval."""

    def format_difference(row: str, column: str) -> str:
        first, other = (select_cell(runs, r, column).set_index("seed")["accuracy"] for r in (rows[0], row))
        differences = 100 * (first - other).dropna()
        return (
            f"{differences.mean():+.2f} ± {compute_margin(differences):.2f}" if len(differences) > 1 else ""
        )

    lines = [[row, *(format_difference(row, column) for column in columns)] for row in rows[1:]]
    return format_markdown_table(["lead over", *columns], lines)


def format_provenance(rows: list[Row]) -> str:
    """Format a list of the versions, hardware, precision and data that produced `rows`."""
    return "\n".join(
        f"- {title}: {escape_markdown('; '.join(values))}"
        for name, title in _PROVENANCE_TITLES.items()
        if (values := sorted({row.get(name, "") for row in rows} - {""}))
    )
