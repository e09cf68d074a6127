"""The `finetune` kind: fine-tuned and from scratch, tested on bearings or conditions that training lacks."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ConfigDict, PositiveInt

from bearing_zoo.datasets.cwru import SAMPLE_RATE
from bearing_zoo.datasets.directory import MissingDatasetError
from bearing_zoo.datasets.holdout import split_dataset
from bearing_zoo.datasets.pretraining import PRETRAINING_DATASETS, load_pretraining_split
from bearing_zoo.datasets.registry import load_dataset
from bearing_zoo.datasets.splits import DataSplit
from bearing_zoo.datasets.user_data import UserDataset
from bearing_zoo.models.card import update_card
from bearing_zoo.models.registry import create_model, get_architecture
from bearing_zoo.presets import list_presets, load_card, load_model
from bearing_zoo.runner.experiment import Experiment, Measurements, Run, RunCount, RunOptions
from bearing_zoo.runner.recordings import compute_data_checksum
from bearing_zoo.runner.reports.figures import plot_accuracy
from bearing_zoo.runner.reports.tables import format_provenance, format_summary, select_cell, to_frame
from bearing_zoo.runner.store import Row, compute_digest
from bearing_zoo.training.config import FINETUNING_PLAN, SCRATCH_PLAN
from bearing_zoo.training.metrics import compute_scores
from bearing_zoo.utils.markdown import escape_markdown, format_markdown_table

if TYPE_CHECKING:
    import keras

_PLANS = {"fine-tuned": FINETUNING_PLAN, "from scratch": SCRATCH_PLAN}


@dataclass(frozen=True, kw_only=True)
class Column:
    """One test. `select` holds arguments of `Dataset.select`."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    label: str
    dataset: str
    hold_out: str = "auto"
    subset: str | None = None
    select: dict[str, list[str]] = field(default_factory=dict)
    test_values: list[str] | None = None
    max_test_samples: PositiveInt | None = None
    recordings_per_class: PositiveInt | None = None

    def create_split(self, data: str | Path | None, seed: int) -> DataSplit:
        """The seed selects the held-out fold, and the training recordings if their number is limited."""
        dataset = load_dataset(self.dataset, data, self.subset).select(**self.select)
        split = split_dataset(dataset, self.hold_out, seed=seed, test_values=self.test_values)
        by_class = defaultdict(list)
        items = list(dict.fromkeys(segment.parent for segment in split.parts["train"]))
        for index in np.random.default_rng(seed).permutation(len(items)):
            by_class[items[index].label].append(items[index])
        kept = {item for members in by_class.values() for item in members[: self.recordings_per_class]}
        parts = {part: [s for s in segments if s.parent in kept] for part, segments in split.parts.items()}
        parts["test"] = [
            replace(s, stop=min(s.stop, self.max_test_samples or s.stop)) for s in split.parts["test"]
        ]
        return replace(split, parts=parts)


@dataclass(frozen=True, kw_only=True)
class FinetuneExperiment(Experiment):
    """A model starts from its CWRU preset, unless it has none or CWRU is the target.

    It is then pretrained, once for each target, on the other data sets of `pretraining`.
    """

    key_columns = ("row", "column", "seed")
    supported_options = ("--runs",)

    models: list[str]
    columns: list[Column]
    pretraining: tuple[str, ...] = PRETRAINING_DATASETS
    runs: RunCount = 1
    note: str = ""

    def list_runs(self, options: RunOptions) -> list[Run]:
        runs = []
        pretraining_splits: dict[tuple[str, ...], DataSplit] = {}
        for column, seed in product(self.columns, range(options.runs or self.runs)):
            try:
                split = column.create_split(options.data, seed)
                for name, mode in product(self.models, _PLANS):
                    is_pretrained = mode == "fine-tuned"
                    start = (
                        self._select_start(name, column, options, pretraining_splits)
                        if is_pretrained
                        else None
                    )
                    runs.append(_create_run(name, mode, start, column, split, seed))
            except MissingDatasetError as error:
                options.skipped.extend({str(error)} - set(options.skipped))
        return sorted(runs, key=lambda run: self.models.index(run.arguments[0]))

    def group_runs(self, runs: list[Run], options: RunOptions) -> list[list[Run]]:
        """Runs that need the same pretraining form one job."""
        jobs = defaultdict(list)
        for run in runs:
            name, start, *_ = run.arguments
            jobs[(name, id(start)) if isinstance(start, DataSplit) else run].append(run)
        return list(jobs.values())

    def execute_job(self, runs: list[Run], options: RunOptions) -> list[Measurements]:
        name, start, *_ = runs[0].arguments
        model = _pretrain_model(name, start) if isinstance(start, DataSplit) else start and load_model(start)
        return [self.execute_run(name, model, *run.arguments[2:]) for run in runs]

    def execute_run(self, name: str, pretrained: Any, split: DataSplit, seed: int) -> Measurements:
        from bearing_zoo.tasks.classification.evaluation import score_segments

        model, result = _train_model(name, pretrained, split, seed)
        confusion = np.array(score_segments(model, split.parts["test"], UserDataset([])).confusion)
        columns = {"split": split.description, "epochs": len(result.history["loss"])}
        columns |= {"dtype_policy": result.dtype_policy, "confusion": confusion.ravel().tolist()}
        return [compute_scores(confusion) | columns]

    def format_report(self, rows: list[Row]) -> str:
        runs, labels = to_frame(rows), [column.label for column in self.columns]
        lines = [
            [
                row,
                *(format_summary(select_cell(runs, row, label)["accuracy"]) or "not run" for label in labels),
            ]
            for row in self._list_rows()
        ]
        table = format_markdown_table(["", *labels], lines)
        heading, note = escape_markdown(self.title), escape_markdown(self.note)
        provenance = format_provenance([row | {"data_checksum": ""} for row in rows])  # One for each fold.
        return f"# {heading}\n\n{note}\n\n{table}\n\n{provenance}\n\n![accuracy](accuracy.png)\n"

    def draw_figures(self, rows: list[Row], directory: Path, options: RunOptions) -> None:
        series: dict = {row: [] for row in self._list_rows()}
        plot_accuracy(
            directory / "accuracy.png", self.title, to_frame(rows), series, [c.label for c in self.columns]
        )

    def _list_rows(self) -> list[str]:
        return [f"{name}, {mode}" for name, mode in product(self.models, _PLANS)]

    def _select_start(self, name: str, column: Column, options: RunOptions, splits: dict) -> str | DataSplit:
        """Return a preset, or the data to pretrain on. `splits` caches that data."""
        if f"{name}.cwru" in list_presets() and column.dataset != "cwru":
            return f"{name}.cwru"
        if (names := tuple(x for x in self.pretraining if x != column.dataset)) not in splits:
            splits[names] = load_pretraining_split(names, options.data)
        return splits[names]


def _create_run(
    name: str, mode: str, start: str | DataSplit | None, column: Column, split: DataSplit, seed: int
) -> Run:
    splits = [split, start] if isinstance(start, DataSplit) else [split]
    segments = [segment for x in splits for part in x.parts.values() for segment in part]
    checksum = compute_data_checksum(segment.to_labeled_recording().recording for segment in segments)
    # Not the hash of a preset's file, which also changes with the rest of its card.
    weights = load_card(start).training if isinstance(start, str) else None
    settings = [name, mode, seed, weights, get_architecture(name).recipe_version, asdict(_PLANS[mode])]
    columns = {"row": f"{name}, {mode}", "column": column.label, "data": column.dataset, "seed": seed}
    return Run(columns, compute_digest(settings), checksum, (name, start, split, seed))


def _pretrain_model(name: str, split: DataSplit) -> "keras.Model":
    from bearing_zoo.tasks.classification.cyclic_pretraining import pretrain_cyclic

    return pretrain_cyclic(split) if name == "cyclic" else _train_model(name, None, split, 0)[0]


def _train_model(name: str, pretrained: Any, split: DataSplit, seed: int) -> tuple["keras.Model", Any]:
    """Train as `finetune` does or, if `pretrained` is None, as `train` does."""
    from bearing_zoo.tasks.classification.training import import_trainer, train_classifier
    from bearing_zoo.tasks.classification.transfer import replace_head

    names = sorted({segment.parent.label for segment in split.parts["train"]})
    model = (
        replace_head(pretrained, names) if pretrained else create_model(name, class_names=names, seed=seed)
    )
    fields = {"sample_rate": SAMPLE_RATE}
    if trainer := import_trainer(name):  # It needs no validation part.
        split = replace(split, parts={"train": split.get_seen_segments(), "validation": []})
        fields = trainer.select_rates([segment.parent for segment in split.parts["train"]])
    update_card(model, **fields)
    plan = _PLANS["fine-tuned" if pretrained else "from scratch"]
    return model, train_classifier(model, split, plan, seed, "float32", is_finetuning=bool(pretrained))


EXPERIMENT_CLASS = FinetuneExperiment
