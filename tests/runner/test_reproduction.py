"""The runner from end to end, with the fastest models, on simulated recordings."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import bearing_zoo as bz
from bearing_zoo.runner.kinds import grid
from bearing_zoo.runner.store import lock_directory, read_rows

TOML = """
title = "Small <b>"
runs = 2
confusion = ["0 dB"]
figures = ["curves"]
paired = true
rows = [{ label = "=net", model = "bp", published = [12.34, 56.78] }, { label = "lda", model = "lda" }]
columns = [{ label = "clean" }, { label = "0 dB", noise = "gaussian", snr_db = 0 }]
[settings]
windows = "gcos"
epochs = 2
"""


def reproduce(directory, name="small", **arguments):
    return bz.reproduce(directory / f"{name}.toml", data="simulated", out=directory, **arguments)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, in_process_workers):
    directory = tmp_path_factory.mktemp("finished")
    (directory / "small.toml").write_text(TOML)
    reproduce(directory)
    return directory


@pytest.fixture
def directory(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.fixture
def trained_runs(monkeypatch):
    """Record the settings of each run instead of training it."""
    recorded = []

    def record_runs(runs, recordings):
        recorded.extend(runs)
        scores = dict.fromkeys(("accuracy", "precision", "recall", "f1", "train_seconds"), 0.5)
        return [scores | {"confusion": [1] * 100}] * len(runs)

    monkeypatch.setattr(grid, "train_and_score", record_runs)
    monkeypatch.setattr(grid.GridExperiment, "draw_figures", lambda *arguments: None)
    return recorded


def test_reproduce_writes_runs_table_and_figures(finished):
    runs = pd.read_csv(finished / "small" / "runs.csv")
    documented = (
        "protocol model noise snr_db test_load seed accuracy precision recall f1 train_windows epochs"
    )
    assert {*documented.split(), "train_seconds", "epoch_val_loss", "confusion", "format_version"} <= set(
        runs
    )
    assert len(runs) == 8 and runs[runs.model == "lda"].accuracy.min() > 0.9
    assert not runs.row.str.startswith("=").any()
    text = (finished / "small" / "table.md").read_text(encoding="utf-8")
    cell = runs[(runs.model == "bp") & (runs.snr_db == 0)].accuracy * 100
    assert f"{cell.mean():.2f} ± {cell.std():.2f} (2)" in text
    assert "SIMULATED" in text and "12.34" not in text and "<b>" not in text
    assert {path.stem for path in (finished / "small").glob("*.png")} == {"accuracy", "confusion", "curves"}


def test_reproduce_trains_only_missing_or_changed_runs(directory, trained_runs):
    reproduce(directory)
    assert trained_runs == []
    reproduce(directory, runs=3, only=["model=lda"])
    assert [(run.model, run.seed) for run in trained_runs] == [("lda", 2)] * 2
    before = read_rows(directory / "small" / "runs.csv")
    (directory / "small.toml").write_text(TOML.replace('"bp"', '"bp", epochs = 3'))
    reproduce(directory)
    assert [run.model for run in trained_runs[2:]] == ["bp"] * 4
    assert len(read_rows(directory / "small" / "runs.csv")) == len(before)
    (directory / "small.toml").write_text(TOML)
    reproduce(directory)
    accuracies = [
        sorted(row["accuracy"] for row in rows)
        for rows in (before, read_rows(directory / "small" / "runs.csv"))
    ]
    assert len(trained_runs) == 6 and accuracies[0] == accuracies[1]


def test_reproduce_copies_runs_from_a_sibling_experiment(directory, trained_runs):
    (directory / "other.toml").write_text(TOML.replace('label = "lda"', 'label = "renamed"'))
    assert "renamed" in reproduce(directory, "other").read_text(encoding="utf-8")
    assert trained_runs == []


@pytest.mark.parametrize("byte_count", [3, 40, 300])
def test_reproduce_retrains_a_truncated_row(directory, trained_runs, byte_count):
    path = directory / "small" / "runs.csv"
    path.write_bytes(path.read_bytes()[:-byte_count])
    reproduce(directory)
    assert len(trained_runs) == 1 and len(read_rows(path)) == 8


def test_reproduce_rejects_a_locked_directory(directory):
    with lock_directory(directory / "small"), pytest.raises(bz.InputError, match="in use by another run"):
        reproduce(directory)


def test_reproduce_rejects_a_newer_format(directory):
    path = directory / "small" / "runs.csv"
    pd.read_csv(path, dtype=str).assign(format_version=2).to_csv(path, index=False)
    with pytest.raises(bz.InputError, match="Upgrade"):
        reproduce(directory)


def test_reproduce_resumes_after_sigkill_with_equal_results(finished, tmp_path):
    command = [sys.executable, "-c", "from bearing_zoo.cli import main; main()", "reproduce"]
    command += [finished / "small.toml", "--data", "simulated", "--out", tmp_path, "--workers", "1"]
    path = tmp_path / "small" / "runs.csv"
    with subprocess.Popen(command) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.02)
        os.kill(process.pid, signal.SIGKILL)
    saved = len(read_rows(path))
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (
        result.stderr.splitlines()[0].endswith(f"for {8 - saved} of 8 runs") and "oneDNN" not in result.stderr
    )
    assert "confusion.png" in result.stdout

    def read_results(path):
        return {row["settings_id"]: (row["confusion"], row["epoch_loss"]) for row in read_rows(path)}

    assert read_results(path) == read_results(finished / "small" / "runs.csv")


def test_reproduce_draws_signal_and_feature_figures(directory):
    (directory / "small.toml").write_text(TOML.replace('["curves"]', '["signals", "features"]'))
    text = reproduce(directory).read_text("utf-8")
    for name in ("signals.png", "features.png"):
        assert name in text and (directory / "small" / name).stat().st_size > 10_000
