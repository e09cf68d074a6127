"""Grids with a user's builder and manifest, from a directory outside the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import soundfile

import bearing_zoo as bz
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.models.registry import REGISTRY
from bearing_zoo.runner import reproduction
from bearing_zoo.runner.experiment import RunOptions, parse_experiment, read_spec
from bearing_zoo.runner.kinds.grid import GridExperiment
from bearing_zoo.runner.reports.latex import convert_tables_to_latex
from bearing_zoo.runner.user_models import bundle_user_model
from bearing_zoo.runner.workers import run_jobs
from bearing_zoo.utils.markdown import format_markdown_table

pytestmark = pytest.mark.usefixtures("in_process_workers")

NETWORK = """
import keras
from my_constants import GAIN

class Amplitude(keras.layers.Layer):
    def call(self, x):
        return GAIN * keras.ops.mean(keras.ops.abs(x), axis=1)

def build(input_shape, num_classes):
    return keras.Sequential([keras.Input(input_shape), Amplitude(), keras.layers.Dense(num_classes)])

def build_plain(input_shape, num_classes):
    layers = [keras.layers.Conv1D(4, 16, 8, activation="relu"), keras.layers.GlobalMaxPooling1D()]
    return keras.Sequential([keras.Input(input_shape), *layers, keras.layers.Dense(num_classes)])

def build_wrong_shape(input_shape, num_classes):
    return build(input_shape, num_classes + 1)

def build_failing(input_shape, num_classes):
    raise RuntimeError("first line\\nsecond line")
"""
SETTINGS = {
    "dataset": "rig.csv",
    "window_length": 256,
    "epochs": 1,
    "epoch_windows": 64,
    "precision": "float32",
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory, lines = tmp_path_factory.mktemp("template"), ["file,label,group"]
    for label in ("healthy", "inner_007"):
        for load in range(2):
            signal = simulate_rig_recording(label, load).signal[:8000]
            soundfile.write(directory / f"{label}-{load}.wav", signal, 12_000, "FLOAT")
            lines.append(f"{label}-{load}.wav,{label},{label} {load}")
    (directory / "rig.csv").write_text("\n".join(lines))
    (directory / "my_network.py").write_text(NETWORK)
    (directory / "my_constants.py").write_text("GAIN = 1")
    return directory


@pytest.fixture
def directory(template, tmp_path, monkeypatch):
    monkeypatch.setattr(GridExperiment, "draw_figures", lambda *arguments: None)
    return shutil.copytree(template, tmp_path / "project")


def write_experiment(directory, header="", **settings):
    values = "\n".join(
        f"{k} = {json.dumps(v).replace(': ', ' = ')}" for k, v in (SETTINGS | settings).items()
    )
    (directory / "mine.toml").write_text(
        f'title = "Mine"\nrows = [{{ label = "mine" }}]\n{header}\n[settings]\n{values}'
    )
    return directory / "mine.toml"


def reproduce(directory, header="", runs=1, **settings):
    table = bz.reproduce(write_experiment(directory, header, **settings), runs=runs, out=directory)
    return table.read_text("utf-8"), pd.read_csv(table.with_name("runs.csv"))


def list_runs(directory, **settings):
    experiment = parse_experiment(read_spec(write_experiment(directory, model="lda", **settings)))
    return experiment.list_runs(RunOptions(runs=2))


def test_reproduce_trains_a_users_builder_and_keeps_its_model(template, tmp_path):
    directory = shutil.copytree(template, tmp_path / "project")
    settings = {"model": "my_network:build_plain", "keep_model": True}
    text, runs = reproduce(directory, 'figures = ["tsne", "curves"]\nconfusion = ["clean"]', 5, **settings)
    assert list(runs.seed) == [0, 1, 2, 3, 4] and "rig.csv recordings, split by bearing" in text
    assert rf"{100 * runs.accuracy.mean():.2f} $\pm$" in (directory / "mine/table.tex").read_text("utf-8")
    assert {path.stem for path in directory.glob("mine/*.png")} == {"accuracy", "confusion", "curves", "tsne"}
    model = bz.load_model(directory / "mine" / runs.model_file[0])
    card = bz.model_card(model)
    assert (card.class_names, card.window_length, len(card.trained_on)) == (["healthy", "inner_007"], 256, 2)
    assert list(bz.predict(model, directory / "healthy-0.wav").probabilities) == card.class_names


def test_reproduce_repeats_a_run_only_if_its_code_changed_or_an_output_is_missing(directory, capsys):
    _, first = reproduce(directory, model="my_network:build")
    reproduce(directory, model="my_network:build")
    assert "for 0 of 1 runs" in capsys.readouterr().err
    (directory / "my_constants.py").write_text("GAIN = 0")
    _, second = reproduce(directory, model="my_network:build")
    assert second.settings_id[0] != first.settings_id[0]
    assert second.epoch_loss[0] == pytest.approx(0.693, abs=0.003) != first.epoch_loss[0]  # log(2): no input.
    _, third = reproduce(directory, model="my_network:build", keep_model=True)
    assert (
        third.settings_id[0] == second.settings_id[0] and (directory / "mine" / third.model_file[0]).exists()
    )


def test_table_omits_unrequested_runs_on_outdated_data(directory):
    assert "(2)" in reproduce(directory, runs=2, model="lda")[0]
    assert "(2)" in reproduce(directory, runs=1, model="lda")[0]
    (directory / "rig.csv").write_text((directory / "rig.csv").read_text().replace(",healthy,", ",normal,"))
    assert "(1)" in reproduce(directory, runs=1, model="lda")[0]


def test_dataset_runs_hold_out_other_bearings_for_each_seed(directory):
    splits = [run.arguments[1].split.parts for run in list_runs(directory)]
    groups = [
        {part: {s.parent.group for s in segments} for part, segments in split.items()} for split in splits
    ]
    assert all(len(g["test"]) == 2 and g["test"].isdisjoint(g["train"] | g["validation"]) for g in groups)
    assert groups[0]["test"] != groups[1]["test"]
    assert list_runs(directory, hold_out="time")[0].columns["split"].startswith("Split in time")


def test_test_dataset_maps_classes_by_location(directory):
    select = {"label": ["healthy", "inner_014", "outer_014"], "condition": "3hp"}
    text, runs = reproduce(directory, model="lda", dataset="simulated", select=select, test_dataset="rig.csv")
    assert json.loads(runs.classes[0]) == ["healthy", "inner", "outer"]
    assert "SIMULATED to rig.csv recordings, split by data set" in text


def test_window_length_applies_to_the_default_data(tmp_path, directory):
    (tmp_path / "long.toml").write_text(
        'title = "Long"\nrows = [{ label = "a", model = "lda", window_length = 128 }]'
    )
    table = bz.reproduce(tmp_path / "long.toml", data="simulated", out=tmp_path)
    test_length = len(simulate_rig_recording("inner_007", 0).signal) // 5
    confusion = list(map(int, pd.read_csv(table.with_name("runs.csv")).confusion[0].split()))
    assert sum(confusion[10:20]) == test_length // 128


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "absent_module:build"}, "no absent_module.py"),
        ({"model": "my_network:absent"}, "absent"),
        ({"model": "my_network:build_failing"}, "RuntimeError: first line second line"),
        ({"model": "my_network:build_wrong_shape"}, "shape"),
        ({"model": "bp", "options": {"seed": 1}}, "cannot set 'seed'"),
        ({"model": "cyclic"}, "`model` must be"),
        ({"dataset": "absent.csv"}, "neither a manifest"),
        ({"dataset": "jnu"}, "no recordings are present"),
        ({"test_dataset": "simulated", "test_select": {"label": "ball_007"}}, "'ball_007' matches none"),
        ({"hold_out": "condition"}, "has no condition"),
        ({"protocol": "paper"}, "split strictly"),
        ({"window_length": 100_000}, "window"),
    ],
)
def test_bad_input_gives_one_line_before_training(directory, monkeypatch, capsys, settings, message):
    monkeypatch.setattr(reproduction, "_execute_job", None)
    with pytest.raises(bz.InputError, match=message) as error:
        bz.reproduce(write_experiment(directory, **settings), data=directory, out=directory)
    assert "\n" not in str(error.value) and capsys.readouterr().err == ""


def test_registered_builder_reaches_a_cluster_worker_without_its_files(directory, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (directory / "my_sizes.py").write_text("from my_constants import GAIN\ndef build(): return GAIN")
    bundles = []
    with monkeypatch.context() as context:
        context.syspath_prepend(directory)
        import my_sizes

        context.setitem(REGISTRY, "mine", None)
        bz.register_model("mine", lambda: my_sizes.build() + 10)
        for gain in (1, 2):
            (directory / "my_constants.py").write_text(f"GAIN = {gain}")
            bundles.append(bundle_user_model("mine", Path()))
    shutil.rmtree(directory)

    def call_builder(bundle):
        from bearing_zoo.models.registry import REGISTRY

        bundle.install()
        return REGISTRY["mine"].builder()

    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **addresses) as cluster:
        results = [list(run_jobs(call_builder, [(b,)], cluster=cluster.scheduler_address)) for b in bundles]
    assert results == [[(0, 11)], [(0, 12)]] and bundles[0].digest != bundles[1].digest


SCRIPT = """
from pathlib import Path
import bearing_zoo as bz
from bearing_zoo.runner.user_models import bundle_user_model

for padding, width, value in ((0, 8, 1), (3, 8, 1), (0, 9, 1), (0, 8, 2)):
    exec("\\n" * padding + f'''
class Block(dict):
    def get(self): return super().get({value})
WIDTH = {width}
def build(shape, count): return Block(), WIDTH
''')
    bz.register_model("mine", build)
    print(bundle_user_model("mine", Path()).digest)
"""


def test_digest_of_a_scripts_builder_follows_its_code_in_any_process():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    )
    assert first == second and first[0] == first[1] and len(set(first)) == 3


def test_latex_table_escapes_labels():
    table = format_markdown_table(["", "a|b"], [["[x] 5% & y_1 \\input", "1 ± 2"]])
    latex = convert_tables_to_latex(f"# Title\n\nIn %.\n\n{table}\n")
    assert r"\caption{In \%.}" in latex and r" & a$|$b \\" in latex
    assert r"{[}x{]} 5\% \& y\_1 \textbackslash{}input & 1 $\pm$ 2 \\" in latex
