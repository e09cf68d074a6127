"""Checks the manual against the product: examples, docstrings, the API reference and headline figures."""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import soundfile

import bearing_zoo as bz
from bearing_zoo import layers, schedules
from bearing_zoo.cli import app
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.simulation.sources import BackgroundNoise, Resonance, create_bearing_fault, simulate_signal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DOCTEST_MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "bearing_zoo").rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def find_examples(page):
    """Return each block's language and code, except the make commands, which are what runs this test."""
    blocks = CODE_BLOCK.findall(page.read_text("utf-8"))
    return [(language, code) for language, code in blocks if not code.startswith("make")]


def write_example_inputs(directory, code, rig):
    """Write the recordings that the examples name and do not create themselves."""
    fault = create_bearing_fault("outer", BEARINGS["6205"], 0.2, (Resonance(4000),))
    signal = simulate_signal([fault, BackgroundNoise(0.1)], 1480, 4, 24_000, 0)
    soundfile.write(directory / "pump.wav", signal, 24_000, "FLOAT")
    if "my-recordings" in code:
        for label in ("healthy", "outer_007"):
            (directory / "my-recordings" / label).mkdir(parents=True)
            signal = simulate_rig_recording(label, 0).signal[:24_000]
            soundfile.write(directory / "my-recordings" / label / "0.wav", signal, 12_000, "FLOAT")
    if "mfpt" in code:
        for label, prefix in (("healthy", "baseline"), ("inner", "Inner"), ("outer", "Outer")):
            (directory / "mfpt" / label).mkdir(parents=True)
            for path in rig("mfpt").glob(f"{prefix}*"):
                shutil.copy(path, directory / "mfpt" / label)


@pytest.mark.parametrize("page", [page for page in PAGES if find_examples(page)], ids=lambda page: page.name)
def test_page_examples_run(page, rig, tmp_path, monkeypatch, in_process_workers):
    examples = find_examples(page)
    write_example_inputs(tmp_path, "".join(code for _, code in examples), rig)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in examples:
        if language == "python":
            exec(code, namespace)
            continue
        for command in re.split(r"(?m)^(bearing-zoo .*)$", code.replace("\\\n", "")):
            if command.startswith("bearing-zoo"):  # In this process, which has imported TensorFlow.
                assert not app(shlex.split(command, comments=True)[1:], standalone_mode=False), command
            else:
                subprocess.run(["bash", "-ec", command], check=True)


def test_documented_make_targets_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    targets = set(re.findall(r"(?m)(?:^|`)make ([a-z][a-z0-9-]*[a-z0-9])\b(?!-)", text))
    assert {"demo", "test", "reproduce-table6"} <= targets
    plan = subprocess.run(["make", "-n", *targets], cwd=ROOT, capture_output=True, text=True, check=True)
    for experiment in re.findall(r"bearing-zoo reproduce (\S+)", plan.stdout):
        assert (ROOT / "experiments" / f"{experiment}.toml").is_file(), experiment


@pytest.mark.parametrize("module_name", DOCTEST_MODULES)
def test_docstring_examples_run(module_name, tmp_path, monkeypatch, in_process_workers):
    monkeypatch.chdir(tmp_path)
    failed_count, attempted_count = doctest.testmod(import_module(module_name))
    assert attempted_count > 0 and failed_count == 0


@pytest.mark.parametrize("name", bz.__all__)
def test_public_name_is_documented(name):
    public_object = getattr(bz, name)
    assert ">>>" in public_object.__doc__
    if inspect.isfunction(public_object):
        for parameter in inspect.signature(public_object).parameters:
            assert re.search(rf"(?m)^\s+\**{parameter}( \(.*\))?:", public_object.__doc__), parameter
    assert f"::: {public_object.__module__}.{name}\n" in (ROOT / "docs" / "reference.md").read_text("utf-8")


@pytest.mark.parametrize("name", [*layers.__all__, "GCOS"])
def test_keras_object_has_example(name):
    assert ">>>" in getattr(schedules if name == "GCOS" else layers, name).__doc__


def compute_mean_accuracy(experiment, row, *columns):
    runs = pd.read_csv(ROOT / "docs" / "results" / experiment / "runs.csv")
    selected = runs[(runs["row"] == row) & runs["column"].str.strip().isin(columns)]
    return f"{100 * selected['accuracy'].mean():.1f} %"


LOADS = ("1 hp", "2 hp", "3 hp")
NOISE_ROWS = ("spectral, augmented", "wdcnn, augmented", "wdcnn")
HEADLINES = {
    "`cyclic`, fine-tuned, on a new HUST": [
        ("finetune", f"{model}, fine-tuned", "HUST") for model in ("cyclic", "gcos")
    ],
    "`cyclic`, fine-tuned, on new Paderborn": [
        ("finetune", row, "Paderborn") for row in ("cyclic, fine-tuned", "spectral, from scratch")
    ],
    "`gcos` on clean data": [
        ("gcos-table5", "gcos", "clean"),
        ("gcos-table5", "gcos, attention over time", "clean"),
    ],
    "`gcos` at -5 dB": [("gcos-table6", row, "-5 dB") for row in ("gcos", "gcos, attention over time")],
    "`gmnr` on clean data": [("gmnr-table3", "gmnr", "clean")],
    "`spectral` at -5 dB": [("strict-noise", row, "-5 dB") for row in NOISE_ROWS],
    "`spectral` at -10 dB": [("strict-noise", row, "-10 dB") for row in NOISE_ROWS],
    "`spectral` at three other loads": [
        ("strict-load", row, *LOADS) for row in ("spectral, augmented", "gcos, augmented")
    ],
}


def read_table_row(path, prefix):
    """Return the cells of the first Markdown table row whose first cell starts with `prefix`."""
    line = next(line for line in path.read_text("utf-8").splitlines() if line.startswith(f"| {prefix}"))
    return [cell.strip() for cell in line.strip("|").split("|")]


@pytest.mark.parametrize("headline", HEADLINES)
def test_readme_headline_matches_committed_runs(headline):
    text = " ".join(read_table_row(ROOT / "README.md", headline))
    for cell in HEADLINES[headline]:
        assert compute_mean_accuracy(*cell) in text


def test_readme_diagnosis_headline_matches_committed_table():
    table = ROOT / "docs" / "results" / "cross-rig-diagnosis" / "table.md"
    readme_cells = read_table_row(ROOT / "README.md", "`diagnose` on seven rigs")[1:]
    for method, text in zip(("narrowband", "forest"), readme_cells, strict=True):
        _, correct, _, false_alarms, wrong, _ = (cell.split()[0] for cell in read_table_row(table, method))
        pattern = rf"{correct}( of 173)? correct, {false_alarms} false alarms, {wrong} wrong"
        assert re.match(pattern, text.replace("no wrong", "0 wrong"))


def test_readme_monitoring_headline_matches_committed_table():
    table = ROOT / "docs" / "results" / "monitoring" / "table.md"
    _, ours, rule = read_table_row(ROOT / "README.md", "`monitor` on runs")
    _, warned, false_warnings, *_ = read_table_row(table, "monitor")
    assert (
        ours.replace("no false", "0 false") == f"{warned} failures warned of, {false_warnings} false warning"
    )
    assert rule.startswith(read_table_row(table, r"RMS \> 1.2 x baseline")[1])
