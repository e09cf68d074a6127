"""Each option of `reproduce` takes effect or is refused."""

import pytest

import bearing_zoo as bz
from bearing_zoo.datasets.cwru import CLASSES
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.runner import reproduction
from bearing_zoo.runner.experiment import Run, parse_experiment
from bearing_zoo.runner.kinds import finetune
from bearing_zoo.runner.kinds.grid.data import RunData
from bearing_zoo.runner.kinds.grid.jobs import train_and_score


@pytest.mark.parametrize(
    ("experiment", "options", "expected"),
    [
        ("finetune", {"workers": 3}, (3, None)),
        ("finetune", {"cluster": "a"}, (None, "a")),
        ("gcos-table7", {}, (1, None)),
    ],
)
def test_reproduce_passes_workers_and_cluster_to_the_pool(
    monkeypatch, tmp_path, experiment, options, expected
):
    def run_jobs(function, jobs, workers, cluster, on_jax):
        if not jobs:
            return []
        raise InterruptedError(workers, cluster)

    monkeypatch.setattr(
        finetune.FinetuneExperiment, "list_runs", lambda *_: [Run({}, "0", "0", ("bp", None))]
    )
    monkeypatch.setattr(reproduction, "run_jobs", run_jobs)
    with pytest.raises(InterruptedError) as error:
        bz.reproduce(experiment, out=tmp_path, **options)
    assert error.value.args == expected


@pytest.mark.parametrize(
    ("experiment", "option", "value"),
    [
        ("gcos-table7", "cluster", "a"),
        ("unseen-bearing", "runs", 0),
        ("gcos-table7", "workers", 2),
        ("gcos-table7", "runs", 2),
        ("finetune", "workers", 0),
        ("finetune", "protocol", "paper"),
    ],
)
def test_reproduce_names_an_unsupported_option(tmp_path, experiment, option, value):
    with pytest.raises(bz.InputError, match=f"--{option}"):
        bz.reproduce(experiment, out=tmp_path, **{option: value})


def create_experiment(**settings):
    row = {"label": "a", "model": "lda", "score_validation": True, "test_load": 1, **settings}
    return parse_experiment({"name": "mine", "title": "Mine", "rows": [row]})


def test_score_validation_is_refused_where_the_load_has_only_test_windows():
    with pytest.raises(bz.InputError, match=r"score_validation.*strict"):
        list(create_experiment(protocol="paper", windows="gmnr").expand_runs())


@pytest.mark.parametrize(("protocol", "windows"), [("paper", "gcos"), ("strict", "gcos"), ("strict", "gmnr")])
def test_score_validation_at_another_load_has_windows_and_is_labeled(protocol, windows):
    experiment = create_experiment(protocol=protocol, windows=windows)
    [run] = experiment.expand_runs()
    recordings = {load: [simulate_rig_recording(label, load) for label in CLASSES] for load in (0, 1)}
    [row] = train_and_score([run.settings], RunData(recordings))
    assert row["accuracy"] > 0.5
    stored = {"row": "a", "column": "clean", "data": "simulated", "protocol": protocol, "accuracy": "1"}
    assert "Validation accuracy" in experiment.format_report([stored])
