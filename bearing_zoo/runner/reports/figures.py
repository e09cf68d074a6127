"""The figures of an experiment, from a frame with one row a run."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bearing_zoo.datasets.cwru import CLASSES
from bearing_zoo.runner.reports.tables import parse_numbers, select_cell
from bearing_zoo.utils.plotting import create_figure

_CURVES = {
    "epoch_accuracy": "training accuracy",
    "epoch_val_accuracy": "validation accuracy",
    "epoch_val_loss": "validation loss",
    "epoch_loss": "training loss",
    "epoch_learning_rate": "learning rate",
}


def _find_line_breaks(runs: pd.DataFrame, columns: Sequence[str]) -> list[int]:
    """Return the indices of the columns whose noise type or rig differs from the previous column's."""
    groups = runs.filter(["column", "noise", "data"]).replace({"noise": {"none": None}}).set_index("column")
    pairs = enumerate(pairwise(columns), 1)
    return [index for index, pair in pairs if groups[groups.index.isin(pair)].nunique().max() > 1]


def plot_accuracy(
    path: Path,
    title: str,
    runs: pd.DataFrame,
    published: dict[str, list[float]],
    columns: Sequence[str],
    part: str = "test",
) -> None:
    """Plot each cell's mean and standard deviation. `published` has each row's accuracies in per cent."""
    with create_figure(path, title, 8.5, 4.2) as figure:
        axes, breaks = figure.subplots(), _find_line_breaks(runs, columns)
        by_row = len(columns) == 1  # The rows then label the x axis.
        for index, (row, values) in enumerate(published.items()):
            cells = [100 * select_cell(runs, row, column)["accuracy"] for column in columns]
            shift = index if by_row else (index - (len(published) - 1) / 2) * 0.03
            positions = np.arange(len(columns)) + shift
            series = np.array([positions, [c.mean() for c in cells], [c.std() for c in cells]])
            x, means, deviations = np.insert(series, breaks, np.nan, axis=1)
            marker = "osD^v"[index // 10 % 5]
            label = None if by_row else row
            axes.errorbar(
                x, means, deviations, color=f"C{index}", marker=marker, ms=4, capsize=2, label=label
            )
            if values:
                axes.plot(x, np.insert(values, breaks, np.nan), ":x", color=f"C{index}", alpha=0.7)
        if any(published.values()):
            axes.plot([], ":x", color="grey", label="as published")
        ticks = list(published if by_row else columns)
        if by_row or len(ticks) > 7:
            axes.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right", rotation_mode="anchor")
        else:
            axes.set_xticks(range(len(ticks)), [tick.replace(", ", "\n") for tick in ticks])
        axes.set_ylabel(f"{part} accuracy (%)")
        axes.grid(axis="y", alpha=0.3)
        if not by_row or any(published.values()):
            figure.legend(loc="outside right center")


def plot_matrix(
    axes: Axes, values: np.ndarray, texts: np.ndarray, labels: Sequence[str], colormap: str, minimum: float
) -> None:
    """Plot a square heat map of `values` from `minimum` to 1, annotated with `texts`."""
    axes.imshow(values, cmap=colormap, vmin=minimum, vmax=1)
    axes.set_xticks(range(len(labels)), labels, rotation=90)
    axes.set_yticks(range(len(labels)), labels)
    for (y, x), text in np.ndenumerate(texts):
        axes.text(x, y, text, ha="center", va="center", color="w" if abs(values[y, x]) > 0.5 else "k", size=7)


def plot_confusion(path: Path, title: str, runs: pd.DataFrame) -> None:
    """Plot a confusion matrix for each column in `runs`, summed over the seeds."""
    groups = list(runs.groupby("column", sort=False))
    column_count, row_count = min(len(groups), 2), -(-len(groups) // 2)
    with create_figure(path, title, 5.2 * column_count, 4.8 * row_count) as figure:
        for index, (column, group) in enumerate(groups, 1):
            class_names = _get_class_names(group.iloc[0])
            counts = np.sum(list(map(parse_numbers, group["confusion"])), 0).reshape(len(class_names), -1)
            axes = figure.add_subplot(
                row_count, column_count, index, title=column, xlabel="predicted", ylabel="true"
            )
            texts = np.where(counts, counts.astype(int).astype(str), "")
            plot_matrix(
                axes, counts / counts.sum(axis=1, keepdims=True).clip(1), texts, class_names, "Blues", 0
            )


def plot_curves(path: Path, title: str, runs: pd.DataFrame) -> None:
    """Plot each cell's history, averaged over the seeds that reached the epoch."""
    runs = runs.dropna(subset="epoch_loss")
    panels = {name: label for name, label in _CURVES.items() if name in runs and runs[name].notna().all()}
    keys = [axis for axis in ("row", "column") if runs[axis].nunique() > 1] or ["row"]
    colors, styles = list(runs[keys[0]].unique()), list(runs[keys[-1]].unique())
    with create_figure(path, title, 13, 3.8) as figure:
        for axes, (name, label) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
            for key, group in runs.groupby(keys, sort=False):
                mean = pd.DataFrame(map(parse_numbers, group[name])).mean()
                style = ("-", "--", ":", "-.")[styles.index(key[-1]) % 4 if len(keys) > 1 else 0]
                axes.plot(
                    mean.index + 1, mean, style, c=f"C{colors.index(key[0])}", lw=1, label=", ".join(key)
                )
            axes.set(xlabel="epoch", ylabel=label)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def plot_embeddings(path: Path, title: str, runs: pd.DataFrame) -> None:
    """Plot the t-SNE embedding of each cell's features, with the table's rows and columns transposed."""
    rows, columns = list(runs["row"].unique()), list(runs["column"].unique())
    with create_figure(path, title, 2.5 * len(rows) + 2, 2.4 * len(columns) + 0.6) as figure:
        for _, run in runs.iterrows():
            index = columns.index(run["column"]) * len(rows) + rows.index(run["row"]) + 1
            axes = figure.add_subplot(
                len(columns), len(rows), index, xticks=[], yticks=[], title=run["row"], ylabel=run["column"]
            )
            x, y, labels = parse_numbers(run["tsne"]).reshape(-1, 3).T
            for label, name in enumerate(_get_class_names(run)):
                axes.scatter(x[labels == label], y[labels == label], s=5, label=name)
            if run["row"] == rows[-1]:
                axes.legend(
                    axes.collections,
                    _get_class_names(run),
                    loc="center left",
                    bbox_to_anchor=(1, 0.5),
                    markerscale=2,
                )


def _get_class_names(run: pd.Series) -> Sequence[str]:
    return json.loads(run["classes"]) if isinstance(run.get("classes"), str) else CLASSES
