"""The `cross-rig-diagnosis` kind: `diagnose` and its baselines, each fitted without the scored rig."""

from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from bearing_zoo.datasets.directory import MissingDatasetError
from bearing_zoo.datasets.registry import REAL_DATASETS
from bearing_zoo.runner.experiment import Experiment, Measurements, Run, RunCount, RunOptions
from bearing_zoo.runner.kinds.cross_rig_diagnosis import cases, report
from bearing_zoo.runner.recordings import compute_data_checksum
from bearing_zoo.runner.store import Row, compute_digest

Test = Literal[
    "reference", "bearing_wise", "late_ims", "range", "ramp", "element_count", "run_up", "severity"
]
_METHOD_VERSIONS = {"narrowband": 3}  # The others have 1. Increment one when a change alters its results.
_BASELINE_TESTS = ("reference", "bearing_wise", "late_ims")


@dataclass(frozen=True, kw_only=True)
class CrossRigDiagnosisExperiment(Experiment):
    """experiments/cross-rig-diagnosis.toml describes each key. A run is one method on one test."""

    key_columns = ("method", "test")
    supported_options = ("--runs",)

    tests: list[Test]
    methods: list[Literal["narrowband", "envelope", "kurtogram", "forest"]]
    training_rigs: list[str]
    simulated_machines: NonNegativeInt
    seed: NonNegativeInt = 0
    trees: PositiveInt = 300
    split_seeds: RunCount = 50
    onsets: dict[str, datetime] | None = None

    def list_runs(self, options: RunOptions) -> list[Run]:
        def load_available(test: str, rigs: tuple[str, ...]) -> list[cases.Case]:
            loaded = []
            for rig in rigs:
                try:
                    loaded += cases.load_cases(test, rig, options.data, self.onsets or {})
                except MissingDatasetError as error:
                    options.skipped.append(str(error))
            return loaded

        reference = load_available("reference", REAL_DATASETS)
        training_checksum = compute_data_checksum(case.recording for case in reference)
        has_training_data = {case.rig for case in reference} >= set(self.training_rigs)
        seed_count, runs = options.runs or self.split_seeds, []
        settings = asdict(self) | {"name": "", "title": "", "tests": "", "methods": "", "split_seeds": 0}
        for test in self.tests:
            scored = load_available(test, cases.TEST_RIGS[test]) if test in cases.TEST_RIGS else reference
            checksum = compute_digest([training_checksum, compute_data_checksum(x.recording for x in scored)])
            for method in self.methods if scored else ():
                # Only the envelope preset needs no other rig, so it can be scored on CWRU alone.
                is_possible = has_training_data or method == "envelope"
                if is_possible and (method == "narrowband" or test in _BASELINE_TESTS):
                    key = [
                        method,
                        test,
                        str(settings),
                        _METHOD_VERSIONS.get(method, 1),
                        test == "bearing_wise" and seed_count,
                    ]
                    arguments = (method, test, scored, reference, seed_count)
                    runs.append(
                        Run({"method": method, "test": test}, compute_digest(key), checksum, arguments)
                    )
        return runs

    def group_runs(self, runs: list[Run], options: RunOptions) -> list[list[Run]]:
        groups = ([run for run in runs if run.columns["method"] == method] for method in self.methods)
        return [group for group in groups if group]

    def execute_job(self, runs: list[Run], options: RunOptions) -> list[Measurements]:
        """Fit the method once for each held-out rig, and score it on the tests of all `runs`."""
        from bearing_zoo.runner.kinds.cross_rig_diagnosis import methods

        name, _, _, reference, _ = runs[0].arguments
        method = methods.create_method(name, reference, self)
        return [
            methods.score_test(method, test, scored, count)
            for _, test, scored, _, count in (x.arguments for x in runs)
        ]

    def execute_run(self, *arguments: object) -> Measurements:
        return self.execute_job([Run({}, "", "", arguments)], RunOptions())[0]

    def format_report(self, rows: list[Row]) -> str:
        return report.format_report(self.title, rows)

    def draw_figures(self, rows: list[Row], directory: Path, options: RunOptions) -> None:
        report.draw_verdicts(rows, directory / "verdicts.png")


EXPERIMENT_CLASS = CrossRigDiagnosisExperiment
