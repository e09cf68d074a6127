"""Loads and splits the data of a grid's runs, in the parent process, so that bad input fails early."""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from bearing_zoo.datasets import cwru
from bearing_zoo.datasets.base import Dataset
from bearing_zoo.datasets.holdout import split_dataset
from bearing_zoo.datasets.labels import get_fault_location
from bearing_zoo.datasets.registry import REAL_DATASETS, load_dataset
from bearing_zoo.datasets.splits import DataSplit
from bearing_zoo.errors import InputError
from bearing_zoo.runner.recordings import SIMULATED, read_loads
from bearing_zoo.runner.settings import Settings
from bearing_zoo.runner.store import compute_digest
from bearing_zoo.signal.recording import Recording


@dataclass(frozen=True, eq=False)
class RunData:
    """The input of a run: the `split` of a `dataset`, or else a recording of each CWRU class by load."""

    recordings: dict[int, list[Recording]] = field(default_factory=dict)
    split: DataSplit | None = None
    sample_rate: float = cwru.SAMPLE_RATE
    checksum: str = ""
    columns: dict[str, Any] = field(default_factory=dict)

    @property
    def class_names(self) -> list[str]:
        return sorted({s.parent.label for s in self.split.parts["train"]}) if self.split else [*cwru.CLASSES]

    @property
    def num_channels(self) -> int:
        return self.split.parts["train"][0].parent.recording.num_channels if self.split else 1


class DataLoader:
    """Reads each file, and computes each split, once. A manifest's path is relative to `directory`."""

    def __init__(self, data: str | Path | None, directory: Path) -> None:
        self.data, self.directory = data, directory
        self._read_load = cache(lambda load: read_loads([load], data)[load])
        self._datasets: dict[str, tuple[Dataset, Dataset | None, str]] = {}
        self._splits: dict[str, RunData] = {}

    def load_run_data(self, settings: Settings) -> RunData:
        if not settings.dataset:
            loads = {load: self._read_load(load) for load in settings.loads}
            unofficial_files = "; ".join(chain(*(rig.unofficial for rig in loads.values())))
            return RunData(
                {load: rig.recordings for load, rig in loads.items()},
                checksum=compute_digest([rig.checksum for rig in loads.values()]),
                columns={
                    "data": SIMULATED if self.data == SIMULATED else "cwru",
                    "unofficial_files": unofficial_files,
                },
            )
        data_id = settings.compute_data_id()
        if data_id not in self._datasets:
            self._datasets[data_id] = self._read_datasets(settings)
        dataset, test_dataset, checksum = self._datasets[data_id]
        lowest_rate = min(entry.recording.sample_rate for entry in [*dataset, *(test_dataset or [])])
        arguments: dict[str, Any] = {
            "hold_out": settings.hold_out,
            "sample_rate": settings.sample_rate or min(lowest_rate, cwru.SAMPLE_RATE),
            "seed": settings.seed,
            "test_values": settings.test_values,
            "window_length": settings.window_length,
        }
        if (key := compute_digest([data_id, arguments])) not in self._splits:
            split = split_dataset(dataset, test_dataset=test_dataset, **arguments)
            name = " to ".join(filter(None, (settings.dataset, settings.test_dataset)))
            columns = {"data": name, "split": split.description, "sample_rate": arguments["sample_rate"]}
            self._splits[key] = RunData({}, split, arguments["sample_rate"], checksum, columns)
        return self._splits[key]

    def _read_datasets(self, settings: Settings) -> tuple[Dataset, Dataset | None, str]:
        train = self._read_dataset(str(settings.dataset), settings.select, settings)
        test = (
            self._read_dataset(settings.test_dataset, settings.test_select, settings)
            if settings.test_dataset
            else None
        )
        entries = [*train, *(test or [])]
        if len(channel_counts := {entry.recording.num_channels for entry in entries}) > 1:
            raise InputError(
                f"{train.name}: recordings have {sorted(channel_counts)} channels. Use one count."
            )
        contents = [
            [
                e.recording.compute_checksum(),
                e.recording.sample_rate,
                *map(str, (e.label, e.group, e.condition, e.bearing_model)),
            ]
            for e in entries
        ]
        return train, test, compute_digest([len(train), contents])

    def _read_dataset(self, name: str, filters: dict[str, Any], settings: Settings) -> Dataset:
        """Return the selected, labeled entries with their signals in memory."""
        if self.data == SIMULATED and name in REAL_DATASETS:
            raise InputError(f"--data {SIMULATED} cannot replace dataset={name!r}. Remove the option.")
        is_manifest = (self.directory / name).is_file() and name not in REAL_DATASETS
        source = self.directory / name if is_manifest else name
        dataset = load_dataset(source, self.data, None if is_manifest else settings.subset, download=True)
        entries = [entry for entry in dataset if entry.label is not None]
        if not entries:
            raise InputError(f"{name}: no recording has a label. Add a `label` to each.")
        if settings.classes == "location":
            entries = [replace(e, label=get_fault_location(str(e.label)) or e.label) for e in entries]
        selected = replace(dataset, entries=tuple(entries)).select(**filters)
        return replace(
            dataset, entries=tuple(replace(e, source=e.recording, max_samples=None) for e in selected)
        )
