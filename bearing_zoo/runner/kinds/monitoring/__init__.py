"""The `monitoring` kind: when `monitor` and the published RMS rules warn of a bearing's failure."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from bearing_zoo.datasets.base import SERIES_SUBSET, DatasetEntry
from bearing_zoo.datasets.directory import MissingDatasetError
from bearing_zoo.datasets.registry import load_dataset
from bearing_zoo.io.reading import RecordingSource, load_recording
from bearing_zoo.runner.experiment import Experiment, Measurements, Run, RunOptions
from bearing_zoo.runner.kinds.monitoring import report
from bearing_zoo.runner.kinds.monitoring.scoring import FailureRun, score_methods
from bearing_zoo.runner.store import Row, compute_digest
from bearing_zoo.signal.recording import Recording
from bearing_zoo.tasks.monitoring.baseline import MIN_BASELINE_COUNT
from bearing_zoo.tasks.monitoring.limits import AlarmSettings

_METHOD_VERSION = 1  # Increment it when the features or the alarm logic change.


@dataclass(frozen=True, kw_only=True)
class MonitoringExperiment(Experiment):
    """`baselines` has each data set's baseline count, and `sensitivity` other values of `AlarmSettings`."""

    key_columns = ("run", "axis")

    baselines: dict[Literal["xjtu", "ims"], Annotated[int, Field(ge=MIN_BASELINE_COUNT)]]
    onsets: dict[str, float] = field(default_factory=dict)
    sensitivity: dict[str, list[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := self.sensitivity.keys() - {setting.name for setting in fields(AlarmSettings)}:
            raise ValueError(f"`sensitivity.{min(unknown)}` is not a field of AlarmSettings")

    def list_runs(self, options: RunOptions) -> list[Run]:
        """A run is one shaft's bearings on one axis of their sensors. IMS test 2 has one axis."""
        runs = []
        for name, baseline_count in self.baselines.items():
            shafts: dict[str, dict[str, list[DatasetEntry]]] = defaultdict(lambda: defaultdict(list))
            try:
                for entry in load_dataset(name, options.data, SERIES_SUBSET):
                    shafts[str(entry.group).partition("_bearing")[0]][str(entry.group)].append(entry)
            except MissingDatasetError as error:
                options.skipped.append(str(error))
            for shaft, bearings in shafts.items():
                axes = (1,) if shaft == "test2" else (1, 2)
                runs += [self._create_run(shaft, axis, bearings, baseline_count) for axis in axes]
        return runs

    def _create_run(
        self, shaft: str, axis: int, bearings: dict[str, list[DatasetEntry]], baseline_count: int
    ) -> Run:
        times = [entry.time for entry in next(iter(bearings.values())) if entry.time]
        minutes = [1 + (time - times[0]).total_seconds() / 60 for time in times]
        healthy_minutes = 0.9 * self.onsets[shaft] if shaft in self.onsets else minutes[-1] / 2
        run = FailureRun(
            {group: [_read_axis(entry, axis) for entry in entries] for group, entries in bearings.items()},
            {group for group, entries in bearings.items() if entries[0].failure},
            minutes,
            sum(minute < healthy_minutes for minute in minutes),
            baseline_count,
        )
        sensitivity = self.sensitivity if axis == 1 else {}
        settings = [_METHOD_VERSION, asdict(AlarmSettings()), sensitivity, baseline_count, run.healthy_count]
        checksums = [
            recording.compute_checksum() for series in run.recordings.values() for recording in series
        ]
        columns = {"run": shaft, "axis": axis}
        return Run(columns, compute_digest(settings), compute_digest(checksums), (run, sensitivity))

    def execute_run(self, run: FailureRun, sensitivity: dict[str, list[float]]) -> Measurements:
        return score_methods(run, sensitivity)

    def format_report(self, rows: list[Row]) -> str:
        return report.format_report(self.title, rows)

    def draw_figures(self, rows: list[Row], directory: Path, options: RunOptions) -> None:
        report.draw_trends(rows, directory / "trends.png")


def _read_axis(entry: DatasetEntry, axis: int) -> Recording:
    """An entry names the column of its sensor's first axis, and the second axis is the next column."""
    assert isinstance(entry.source, RecordingSource)
    return load_recording(replace(entry.source, channel=str(int(entry.source.channel or 0) + axis - 1)))


EXPERIMENT_CLASS = MonitoringExperiment
