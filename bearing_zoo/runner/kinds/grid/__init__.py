"""The default kind of experiment: a grid of rows and columns, whose cells are run with several seeds."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.runner.experiment import Experiment, Measurements, Run, RunCount, RunOptions
from bearing_zoo.runner.kinds.grid.data import DataLoader, RunData
from bearing_zoo.runner.kinds.grid.illustrations import ILLUSTRATIONS
from bearing_zoo.runner.kinds.grid.jobs import check_model, train_and_score, train_and_score_stack
from bearing_zoo.runner.kinds.grid.report import GridReport
from bearing_zoo.runner.kinds.grid.schema import AxisEntry, GridRun, filter_runs, parse_settings
from bearing_zoo.runner.recordings import SIMULATED, read_loads
from bearing_zoo.runner.settings import SKLEARN_BASELINES, Settings
from bearing_zoo.runner.store import ResultStore, Row, compute_digest
from bearing_zoo.runner.user_models import UserModel, bundle_user_model
from bearing_zoo.runner.workers import run_jobs
from bearing_zoo.signal.windowing import WINDOW_LENGTH
from bearing_zoo.utils.optional_imports import import_extra

_STORED_SETTINGS = (
    *("protocol", "model", "noise", "snr_db", "impulse_probability", "impulse_strength"),
    *("train_load", "test_load", "seed", "schedule", "augmentation"),
)


@dataclass(frozen=True, kw_only=True)
class GridExperiment(Experiment):
    """docs/experiments.md describes each key."""

    key_columns = ("row", "column", "data", "protocol", "seed")
    supported_options = ("--runs", "--protocol", "--precision", "--only", "--stack", "--data simulated")

    rows: list[AxisEntry]
    columns: list[AxisEntry] = field(default_factory=lambda: [AxisEntry("clean")])
    settings: dict[str, Any] = field(default_factory=dict)
    runs: RunCount = 1
    note: str = ""
    metrics: tuple[Literal["accuracy", "precision", "recall", "f1", "train_seconds"], ...] = ("accuracy",)
    confusion: tuple[str, ...] = ()
    figures: tuple[Literal["curves", "signals", "features", "tsne"], ...] = ()
    paired: bool = False
    directory: Path = Path()  # The file's directory, where builders and manifests are searched for.

    def __post_init__(self) -> None:
        for axis in (self.rows, self.columns):
            if not axis or len({entry.label.strip() for entry in axis} - {""}) < len(axis):
                raise ValueError("each row and each column needs a unique `label`")
        value_count = len(self.columns) * len(self.metrics)
        for row in self.rows:
            if len(row.published) not in (0, value_count):
                raise ValueError(
                    f"`published` of {row.label!r} needs {value_count} values; use nan for a gap"
                )

    @cached_property
    def _user_models(self) -> dict[str, UserModel | None]:
        """The builders as first read, so that editing one while the experiment runs has no effect."""
        return {}

    def _parse_cell(self, values: dict[str, Any], source: str) -> Settings:
        settings = parse_settings(values, source)
        if settings.model not in (*SKLEARN_BASELINES, *self._user_models):
            with prefix_errors_with_source(source):
                self._user_models[settings.model] = bundle_user_model(settings.model, self.directory)
        user_model = self._user_models.get(settings.model)
        return replace(settings, builder_digest=user_model.digest if user_model else None)

    def expand_runs(self, runs: int | None = None, **overrides: Any) -> Iterator[GridRun]:
        """Yield all cells with seed 0, then all with seed 1, so that a complete table exists early."""
        cells = [(row, column) for row in self.rows for column in self.columns[: 1 if row.footnote else None]]
        overrides = {name: value for name, value in overrides.items() if value}
        cell_settings = [
            self._parse_cell(
                self.settings | r.settings | c.settings | overrides, f"{self.name}, {r.label}, {c.label}"
            )
            for r, c in cells
        ]
        for seed in range(runs or self.runs):
            for (row, column), cell in zip(cells, cell_settings, strict=True):
                is_network = cell.model not in SKLEARN_BASELINES
                outputs: dict[str, Any] = {
                    "keep_model": is_network and cell.keep_model,
                    "embeds_features": is_network and seed == 0 and "tsne" in self.figures,
                }
                if row.runs is None or seed < row.runs:
                    yield GridRun(row.label, column.label, replace(cell, seed=seed, **outputs))

    def list_runs(self, options: RunOptions) -> list[Run]:
        expanded = self.expand_runs(options.runs, protocol=options.protocol, precision=options.precision)
        grid_runs = filter_runs(list(expanded), options.only)
        if options.stack:
            import_extra("jax", "stack")
            if any(run.settings.keep_model or run.settings.embeds_features for run in grid_runs):
                raise InputError(f"{self.name}: --stack supports neither keep_model nor tsne. Remove it.")
        loader = DataLoader(options.data, self.directory)

        def create_run(run: GridRun) -> Run:
            settings = run.settings
            with (
                prefix_errors_with_source(f"{self.name}, {run.row}, {run.column}")
                if settings.dataset
                else nullcontext()
            ):
                data = loader.load_run_data(settings)
            model_id = compute_digest([settings.compute_training_id(), data.checksum])
            columns = {
                "row": run.row,
                "column": run.column,
                **data.columns,
                **{name: getattr(settings, name) for name in _STORED_SETTINGS},
                "options": json.dumps(settings.options) if settings.options else "",
                "classes": json.dumps(data.class_names) if settings.dataset else "",
                "model_file": f"models/{model_id}.keras" if settings.keep_model else "",
                "data_id": settings.compute_data_id(),
            }
            return Run(columns, settings.compute_id(), data.checksum, (settings, data))

        return list(map(create_run, grid_runs))

    def has_outputs(self, run: Run, rows: list[Row], directory: Path) -> bool:
        settings, model_file = run.arguments[0], run.columns["model_file"]
        has_model = not settings.keep_model or (directory / model_file).is_file()
        return has_model and (not settings.embeds_features or bool(rows[0].get("tsne")))

    def select_checks(self, runs: list[Run]) -> list[Callable[[], object]]:
        """Build each model that is a user's, or has options or another input shape."""
        checks = {}
        for settings, data in (run.arguments for run in runs):
            if (
                settings.builder_digest
                or settings.options
                or (settings.window_length, data.num_channels) != (WINDOW_LENGTH, 1)
            ):
                key = [
                    settings.model,
                    settings.options,
                    settings.window_length,
                    data.num_channels,
                    data.class_names,
                ]
                checks[compute_digest(key)] = partial(self._check_model, settings, data)
        return list(checks.values())

    def _install_model(self, settings: Settings) -> None:
        if user_model := self._user_models.get(settings.model):
            user_model.install()

    def _check_model(self, settings: Settings, data: RunData) -> None:
        with prefix_errors_with_source(self.name):
            self._install_model(settings)
            check_model(settings, data)

    def group_runs(self, runs: list[Run], options: RunOptions) -> list[list[Run]]:
        """A job has the runs that share a trained model, or those of up to `options.stack` similar models."""
        if not options.stack:
            return _group_by(runs, Settings.compute_training_id)
        jobs = []
        for similar_runs in _group_by(runs, Settings.compute_stack_key):
            models = _group_by(similar_runs, Settings.compute_training_id)
            job_count = -(-len(models) // options.stack)
            jobs += [list(chain(*models[index::job_count])) for index in range(job_count)]
        return jobs

    def execute_run(self, settings: Settings, data: RunData) -> Measurements:
        return train_and_score([settings], data)

    def execute_job(self, runs: list[Run], options: RunOptions) -> list[Measurements]:
        self._install_model(runs[0].arguments[0])
        recordings = {load: signals for run in runs for load, signals in run.arguments[1].recordings.items()}
        groups = [
            ([run.arguments[0] for run in group], replace(group[0].arguments[1], recordings=recordings))
            for group in _group_by(runs, Settings.compute_training_id)
        ]
        rows = train_and_score_stack(groups) if options.stack else train_and_score(*groups[0])
        for run, row in zip(runs, rows, strict=True):
            row["files"] = {run.columns["model_file"]: row.pop("model_bytes")} if "model_bytes" in row else {}
        return [[row] for row in rows]

    def select_rows(self, store: ResultStore, rows: list[Row], options: RunOptions) -> list[Row]:
        """Include the finished runs that `--only` or `--runs` did not request, unless their data changed."""
        checksums = {row["data_id"]: row["data_checksum"] for row in rows if row.get("data_id")}
        data = SIMULATED if options.data == SIMULATED else "cwru"
        current = select_current_rows(
            store, self, data, protocol=options.protocol, precision=options.precision
        )
        return [
            row for row in current if checksums.get(row.get("data_id", "")) in (None, row["data_checksum"])
        ]

    def format_report(self, rows: list[Row]) -> str:
        return GridReport(self, rows).format_markdown()

    def draw_figures(self, rows: list[Row], directory: Path, options: RunOptions) -> None:
        GridReport(self, rows).draw_figures(directory)
        load = min(int(row["train_load"]) for row in rows)
        for name in ILLUSTRATIONS.keys() & self.figures:
            job = (
                directory / f"{name}.png",
                read_loads([load], options.data)[load].recordings,
                SIMULATED if options.data == SIMULATED else "cwru",
            )
            list(run_jobs(ILLUSTRATIONS[name], [job], on_jax=bool(options.stack)))


def select_current_rows(
    store: ResultStore, experiment: GridExperiment, data: str, **overrides: Any
) -> list[Row]:
    """Return the stored rows that match the experiment's current settings, in its order, with any seed."""
    seed_count = max((int(row["seed"]) + 1 for row in store.rows), default=1)
    stored = {
        (r["row"].strip(), r["column"].strip(), r["settings_id"]): r
        for r in store.rows
        if r["data"] == data or r.get("split")
    }
    runs = experiment.expand_runs(seed_count, **overrides)
    keys = ((run.row.strip(), run.column.strip(), run.settings.compute_id()) for run in runs)
    return [stored[key] for key in keys if key in stored]


def _group_by(runs: list[Run], compute_key: Callable[[Settings], str]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[compute_key(run.arguments[0])].append(run)
    return list(groups.values())


EXPERIMENT_CLASS = GridExperiment
