"""The tables under docs/results against their stored runs and today's experiment files."""

import shutil
from pathlib import Path

import pytest

import bearing_zoo as bz
from bearing_zoo.runner import reproduction
from bearing_zoo.runner.experiment import parse_experiment, read_spec
from bearing_zoo.runner.kinds.grid import GridExperiment, select_current_rows
from bearing_zoo.runner.store import ResultStore

RESULTS = Path(__file__).parents[2] / "docs" / "results"
NAMES = sorted(path.parent.name for path in RESULTS.glob("*/runs.csv"))
# The finished part of each experiment whose committed results are incomplete.
FINISHED_RUNS = {"gmnr-readings": {"runs": 1}}


@pytest.mark.parametrize("name", NAMES)
def test_committed_table_matches_its_runs(name):
    experiment, store = parse_experiment(read_spec(name)), ResultStore(RESULTS / name)
    rows = store.rows
    if isinstance(experiment, GridExperiment):
        rows = select_current_rows(store, experiment, "cwru")
        assert len(rows) == len(store.rows), "Some runs are simulated, or have an outdated settings_id."
    assert (RESULTS / name / "table.md").read_text("utf-8") == experiment.format_report(rows)


@pytest.mark.parametrize("name", [n for n in NAMES if "kind" not in read_spec(n)])
def test_reproduce_trains_nothing_on_committed_results(name, rig, tmp_path, monkeypatch):
    def run_no_jobs(function, jobs, *arguments):
        assert [run.columns for _, runs, _ in jobs for run in runs] == []
        yield from ()

    for column in read_spec(name).get("columns", [{}]):
        data = rig(column.get("dataset", "cwru")).parent
    monkeypatch.setattr(reproduction, "run_jobs", run_no_jobs)
    monkeypatch.setattr(GridExperiment, "draw_figures", lambda *arguments: None)
    shutil.copytree(RESULTS / name, tmp_path / name)
    bz.reproduce(name, data=data, out=tmp_path, **FINISHED_RUNS.get(name, {}))
    for file_name in ("runs.csv", "table.md"):
        assert (tmp_path / name / file_name).read_bytes() == (RESULTS / name / file_name).read_bytes()


def test_user_table_names_no_make_target():
    experiment = parse_experiment(read_spec("gmnr-table3") | {"name": "mine"})
    text = experiment.format_report(ResultStore(RESULTS / "gmnr-table3").rows)
    assert "--protocol strict" in text and "make " not in text
