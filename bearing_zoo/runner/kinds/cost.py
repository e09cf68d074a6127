"""The `cost` kind: the size and speed of each model, on one core."""

import timeit
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bearing_zoo.datasets.protocols import WINDOW_LAYOUTS
from bearing_zoo.models.registry import REGISTRY, create_model
from bearing_zoo.runner.experiment import Experiment, Measurements, Run, RunOptions
from bearing_zoo.runner.reports.tables import format_provenance
from bearing_zoo.runner.settings import list_grid_models
from bearing_zoo.runner.store import Row, compute_digest
from bearing_zoo.signal.windowing import WINDOW_LENGTH, LabeledWindows
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.utils.hardware import describe_environment
from bearing_zoo.utils.markdown import escape_markdown, format_markdown_table

# The heading of each column, and the factor that converts the paper's unit to the column's.
_COLUMNS = {
    "weights": ("weights", 1e6),
    "mflop": ("MFLOP a window", 1e3),
    "latency_ms": ("ms for one window", 1),
    "windows_per_second": ("windows a second", 1),
    "train_seconds": ("seconds for 100 epochs", 60),
}
_TIMED_EPOCHS = 4


@dataclass(frozen=True, kw_only=True)
class CostExperiment(Experiment):
    """`published` maps each model to the paper's value for each of `_COLUMNS`, or to an empty list."""

    key_columns = ("model",)
    is_parallel = False

    published: dict[str, list[float]]

    def __post_init__(self) -> None:
        for name, values in self.published.items():
            if name not in list_grid_models() or len(values) not in (0, len(_COLUMNS)):
                raise ValueError(
                    f"`published.{name}` must name a classifier, with 0 or {len(_COLUMNS)} values"
                )

    def list_runs(self, options: RunOptions) -> list[Run]:
        """The environment replaces the data in the checksum, so another machine or version measures again."""
        checksum = compute_digest(describe_environment())
        return [
            Run({"model": name}, compute_digest([name, REGISTRY[name].recipe_version]), checksum, (name,))
            for name in self.published
        ]

    def execute_run(self, name: str) -> Measurements:
        from bearing_zoo.backend.flops import count_flops
        from bearing_zoo.backend.forward import predict_probabilities
        from bearing_zoo.training.trainer import fit_model

        model, rng = create_model(name, seed=0), np.random.default_rng(0)
        train, validation = (
            LabeledWindows(
                rng.standard_normal((10 * n, WINDOW_LENGTH, 1), np.float32), np.arange(10 * n) % 10
            )
            for n in WINDOW_LAYOUTS["gcos"].counts[:2]
        )
        for epochs in (1, _TIMED_EPOCHS):  # The first call compiles.
            result = fit_model(model, train, validation, TrainingConfig(epochs), precision="float32")
        row = {
            "weights": model.count_params(),
            "mflop": count_flops(model) / 1e6,
            "latency_ms": 1000 * _measure_seconds(lambda: predict_probabilities(model, train.x[:1]), 100),
            "windows_per_second": 576
            / _measure_seconds(lambda: predict_probabilities(model, train.x[:576]), 3),
            "train_seconds": result.seconds * 100 / _TIMED_EPOCHS,
        }
        return [row]

    def format_report(self, rows: list[Row]) -> str:
        lines = []
        for row in rows:
            lines.append([row["model"], *(_format_number(float(row[name])) for name in _COLUMNS)])
            if published := self.published[row["model"]]:
                values = np.multiply(published, [factor for _, factor in _COLUMNS.values()])
                lines.append(["… as published", *map(_format_number, values)])
        table = format_markdown_table(["", *(heading for heading, _ in _COLUMNS.values())], lines)
        method = (
            "In float32 on one core, with random windows. FLOPs are twice the multiply-adds of all matrix "
            f"products and convolutions. Training is {_TIMED_EPOCHS} epochs of 600 + 190 windows, scaled to "
            "100. The paper's times are from its own hardware, which includes a GPU."
        )
        return f"# {escape_markdown(self.title)}\n\n{method}\n\n{table}\n\n{format_provenance(rows)}\n"


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _measure_seconds(function: Callable[[], object], repeat_count: int) -> float:
    """Return the median duration of a call, after one warm-up call."""
    return float(np.median(timeit.repeat(function, number=1, repeat=repeat_count + 1)[1:]))


EXPERIMENT_CLASS = CostExperiment
