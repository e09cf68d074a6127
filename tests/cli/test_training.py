import json
import sys

import pytest
import soundfile

import bearing_zoo as bz
from bearing_zoo.datasets.simulated import simulate_rig_recording


@pytest.fixture
def run_command(monkeypatch, run_cli, tmp_path):
    """Run a command line in a directory that has labeled recordings under data/."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for label in ("healthy", "outer_007"):
        (tmp_path / "data" / label).mkdir(parents=True)
        soundfile.write(f"data/{label}/a.wav", simulate_rig_recording(label, 0).signal, 12_000, "FLOAT")
    return lambda line: run_cli(*line.split())


def test_train_and_evaluate_report_the_same_accuracy(run_command, tmp_path):
    code, text, _ = run_command("train bp data --out m.keras --epochs 2")
    assert code == 0 and "Split in time" in text and "a.wav: healthy, 12000 Hz" in text
    code, line, _ = run_command("evaluate m.keras data --json")
    assert code == 0 and f"accuracy {json.loads(line)['accuracy']:.1%}, macro F1" in text
    (tmp_path / "data" / "healthy" / "empty.wav").touch()
    code, line, _ = run_command("evaluate m.keras data --json")
    assert code == 2 and "empty.wav" in json.loads(line)["errors"][0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train nothing data --out m.keras", "no architecture 'nothing'"),
        ("train bp data --out m.h5", "must end in .keras"),
        ("train bp nowhere --out m.keras", "nowhere"),
        ("finetune nothing data --out m.keras", "no such file or preset"),
        ("finetune spectral.cwru data --out m.keras --precision half", "precision must be"),
        ("train gmnr data --out m.keras --window-length 2048", "its paper fixes window_length=1024"),
        ("train bp data --out m.keras --option depth", "NAME=VALUE"),
        ("train bp data --out m.keras --learning-rate 0", "`learning_rate` must be positive"),
        ("finetune envelope.simulated data --out m.keras --batch-size 8", "takes no `batch_size`"),
        ("finetune spectral.cwru data --out m.keras --rpm 1800", "takes no speed"),
        ("--import absent_module models", "No module named 'absent_module'"),
        ("reproduce nothing", "gcos-table6"),
        ("reproduce gcos-table6 --runs 0", "--runs must be"),
        ("reproduce gcos-table6 --protocol lax", "`protocol`"),
        ("reproduce gcos-table6 --data nowhere", "nowhere"),
    ],
)
def test_bad_input_exits_with_one_error_line(run_command, line, cause):
    code, output, errors = run_command(line)
    assert (code, output) == (2, "") and cause in errors.splitlines()[-1] and "Traceback" not in errors


def test_train_accepts_a_builder_with_options_from_the_working_directory(run_command, tmp_path):
    pytest.importorskip("tensorboard")
    (tmp_path / "own_network.py").write_text(
        "from keras import Sequential, layers\n"
        "def build(input_shape, num_classes, use_bias=True):\n"
        "    return Sequential([layers.Flatten(), layers.Dense(num_classes, use_bias=use_bias)])\n"
    )
    options = "--window-length 300 --learning-rate 0.01 --option use_bias=False --tensorboard logs"
    assert run_command(f"train own_network:build data --out m.keras --epochs 1 {options}")[0] == 0
    model = bz.load_model("m.keras")
    assert [weight.shape for weight in model.weights] == [(300, 2)]
    assert bz.model_card(model).training["recipe"]["learning_rate"] == 0.01
    assert list((tmp_path / "logs" / "validation").glob("events.*"))


def test_version_option_prints_the_version(run_cli):
    assert run_cli("--version")[:2] == (0, f"bearing-zoo {bz.__version__}\n")


def test_models_lists_architectures_and_presets(run_command):
    code, text, _ = run_command("models")
    assert code == 0 and "wdcnn" in text and "spectral.cwru" in text
