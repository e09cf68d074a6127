import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import bearing_zoo as bz
from bearing_zoo.cli import app
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.models.card import update_card
from bearing_zoo.models.familiarity import fit_familiarity
from bearing_zoo.signal.windowing import frame_signal

NAMES = ["[bold]worn", "[/sound]"]
HEAVY_MODULES = ["tensorflow", "keras", "onnx", "pandas", "matplotlib", "sklearn", "scipy.signal"]


@pytest.fixture(scope="module")
def recording_directory(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("predict")
    signal = simulate_rig_recording("outer_021", 0).signal[:12_000]
    model = bz.create_model("bp", class_names=NAMES, seed=0)
    model.get_layer("head").bias.assign([5, 0])  # Otherwise the windows can disagree, and give `mixed`.
    update_card(model, sample_rate=12_000, familiarity=fit_familiarity(frame_signal(signal), np.zeros(11)))
    bz.save_model(model, tmp_path / "m.keras")
    soundfile.write(tmp_path / "[red]pump.wav", signal, 12_000, "FLOAT")
    np.save(tmp_path / "loud.npy", signal * 9.81)
    with contextlib.chdir(tmp_path):
        yield


def test_predict_prints_literal_names_rate_channel_and_advice(recording_directory):
    arguments = ["m.keras", "[red]pump.wav", "loud.npy", "--sample-rate", "12000", "--per-window"]
    result = CliRunner().invoke(app, ["predict", *arguments])
    lines = result.stdout.splitlines()
    assert (result.exit_code, len(lines)) == (0, 25)
    assert lines[0].startswith(tuple(f"[red]pump.wav: {name} (probability" for name in NAMES))
    assert lines[0].endswith("11 windows, 12000 Hz, channel 0)")
    assert lines[12].startswith("loud.npy: unfamiliar")
    assert "m/s²" in lines[13]


def test_predict_reports_an_invalid_file_and_continues(recording_directory):
    bz.predict("m.keras", "[red]pump.wav")  # Fills the cache, after which no heavy import is needed.
    program = (
        f"import sys; sys.modules |= dict.fromkeys({HEAVY_MODULES}); import bearing_zoo.cli as c; c.main()"
    )
    arguments = ["predict", "m.keras", "loud.npy", "[red]pump.wav", "--json"]
    run = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    (result,) = map(json.loads, run.stdout.splitlines())
    (error,) = run.stderr.splitlines()
    assert (run.returncode, result["file"], list(result["probabilities"])) == (2, "[red]pump.wav", NAMES)
    assert error.startswith("error: loud.npy: states no sample rate")


@pytest.mark.parametrize(
    "arguments", ["predict m.keras", "predict absent a.wav", "export absent --out m", "predict m.keras a.wav"]
)
def test_errors_without_tensorflow_are_one_line(tmp_path, arguments):
    shutil.copy(Path(__file__).parents[1] / "stored/format1/gmnr.keras", tmp_path / "m.keras")
    program = (
        f"import sys; sys.modules |= dict.fromkeys({HEAVY_MODULES}); from bearing_zoo.cli import main; main()"
    )
    command = [sys.executable, "-c", program, *arguments.split()]
    environment = os.environ | {"BEARING_ZOO_CACHE": str(tmp_path)}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr[:7], run.stderr.count("\n")) == (2, "error: ", 1)
