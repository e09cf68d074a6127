import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import savemat

TONE = np.sin(np.arange(4000) * np.pi / 4)


def test_inspect_prints_json(tmp_path, run_cli):
    np.save(tmp_path / "pump.npy", np.column_stack([TONE, np.full(4000, np.nan)]))
    code, out, _ = run_cli("inspect", tmp_path / "pump.npy", "--json")
    (description,) = map(json.loads, out.splitlines())
    assert (code, description["sample_rate"]) == (0, None)
    actual = [(channel["name"], channel["samples"], channel["rms"]) for channel in description["channels"]]
    assert actual == [("0", 4000, pytest.approx(0.5**0.5)), ("1", 4000, None)]


def test_inspect_prints_problems_and_required_options(tmp_path, run_cli):
    savemat(tmp_path / "pump.mat", {"drive": TONE, "fan": np.ones(4000), "fs": 8000})
    code, out, _ = run_cli("inspect", tmp_path / "pump.mat")
    drive, fan, advice = (" ".join(line.split()) for line in out.splitlines()[2:])
    assert code == 0
    assert drive == "0 drive 4,000 8000 0.500 0.7071"
    assert fan.endswith("is constant.")
    assert "--channel" in advice


def test_inspect_exits_2_with_one_line_for_a_missing_file(tmp_path, run_cli):
    path = tmp_path / "absent.wav"
    assert run_cli("inspect", path) == (2, "", f"error: {path}: no such file. Check the path.\n")


def test_inspect_imports_no_slow_module(tmp_path):
    savemat(tmp_path / "pump.mat", {"x": TONE})
    program = "import sys; from bearing_zoo.cli.inspect import inspect_recording as run; run('pump.mat')"
    program += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert "scipy.io" in modules
    assert not {"tensorflow", "keras", "pandas", "matplotlib", "sklearn", "scipy.signal"} & set(modules)
