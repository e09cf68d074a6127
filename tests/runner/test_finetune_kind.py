from dataclasses import replace

import pandas as pd
import pytest

import bearing_zoo as bz
from bearing_zoo.datasets.pretraining import load_pretraining_split
from bearing_zoo.runner.experiment import RunOptions, parse_experiment, read_spec
from bearing_zoo.runner.kinds import finetune

SPEC = """
kind = "finetune"
title = "Few"
models = ["spectral"]
[[columns]]
label = "load"
dataset = "simulated"
select.label = ["healthy", "inner_007"]
recordings_per_class = 1
[[columns]]
label = "absent"
dataset = "hust"
"""


@pytest.mark.usefixtures("in_process_workers")
def test_report_marks_the_cells_of_a_missing_dataset(tmp_path, monkeypatch):
    for mode, plan in finetune._PLANS.items():
        monkeypatch.setitem(finetune._PLANS, mode, replace(plan, recipe=replace(plan.recipe, epochs=3)))
    (tmp_path / "few.toml").write_text(SPEC)
    text = bz.reproduce(tmp_path / "few.toml", data=tmp_path, out=tmp_path).read_text("utf-8")
    run, _ = pd.read_csv(tmp_path / "few/runs.csv").itertuples()
    assert (run.row, run.epochs) == ("spectral, fine-tuned", 3) and run.accuracy > 0.9
    assert text.count("not run") == 2 and text.count("Skipped:") == 1


def test_pretraining_and_training_exclude_the_test_bearings(rig):
    data, experiment = rig("hust").parent, parse_experiment(read_spec("finetune"))
    column = next(column for column in experiment.columns if column.label == "HUST, one")
    experiment = replace(experiment, models=["cyclic"], columns=[column], pretraining=("hust", "jnu"))
    _, pretraining, split, _ = experiment.list_runs(RunOptions(data, runs=1))[0].arguments
    assert {s.parent.group.partition("/")[0] for s in pretraining.parts["train"]} == {"jnu"}
    train, test = ({s.parent for s in split.parts[part]} for part in ("train", "test"))
    assert sorted(item.label for item in train) == ["ball", "healthy", "inner", "outer"]
    assert {item.group for item in train}.isdisjoint(item.group for item in test)


def test_pretraining_leaves_a_recording_of_each_bearing(rig):
    train, validation = load_pretraining_split(["jnu"], rig("jnu").parent).parts.values()
    assert (len(train), len(validation)) == (8, 4)
    assert all(segment.stop < len(segment.parent.recording.signal) for segment in train)
