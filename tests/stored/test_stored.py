"""Files that released versions wrote, from simulated recordings. They must open with the same outputs.

To keep them small, the weights were rounded before saving, and the archives deflated after.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.runner.experiment import parse_experiment, read_spec
from bearing_zoo.runner.kinds.grid import select_current_rows
from bearing_zoo.runner.store import ResultStore

FOLDER = Path(__file__).parent / "format1"
OUTPUTS = json.loads((FOLDER / "outputs.json").read_text())
T = np.arange(1024)
X = np.float32([0.1 * np.sin(f * T) * (1 + np.sin(0.05 * T)) + 0.05 * np.sin(T * T) for f in (0.4, 1.4, 2.2)])


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_stored_classifier_gives_the_same_outputs(name):
    model = bz.load_model(FOLDER / f"{name}.keras")
    card = bz.model_card(model)
    assert (card.class_names, card.sample_rate, len(card.trained_on)) == (
        ["healthy", "inner_007", "outer_021"],
        12e3,
        3,
    )
    np.testing.assert_allclose(model(X[:, :, None]), OUTPUTS[name]["probabilities"], atol=1e-4)
    familiarity = bz.predict(model, X[:, :, None], sample_rate=12_000).familiarity
    assert familiarity == pytest.approx(OUTPUTS[name]["familiarity"], abs=1e-4)


def test_stored_runs_keep_their_identity():
    rows = select_current_rows(
        ResultStore(FOLDER), parse_experiment(read_spec(FOLDER / "experiment.toml")), "simulated"
    )
    assert [(row["model"], row["snr_db"]) for row in rows] == [("bp", ""), ("bp", "-5")]
    assert all(len(row["confusion"].split()) == 100 and len(row["epoch_loss"].split()) == 2 for row in rows)


def test_a_stored_envelope_model_gives_the_same_outputs():
    t = np.arange(24_000) / 12_000
    signal = np.sin(t * t * 1e6) + 0.6 * np.sin(2e4 * t) * np.exp(-600 * (t % (1 / 89.6)))
    result = bz.diagnose(signal, 1500, "6205", sample_rate=12_000, model=FOLDER / "envelope.keras")
    assert list(result.probabilities.values()) == pytest.approx([0.0457, 0.0433, 0.0151], abs=1e-3)


FORMAT_2 = FOLDER.with_name("format2")
FORMAT_2_OUTPUTS = json.loads((FORMAT_2 / "outputs.json").read_text())


@pytest.mark.parametrize(("name", "input_shape"), [("spectral", (768, 2)), ("sequential", (512, 1))])
def test_stored_format_2_classifier_gives_the_same_outputs(name, input_shape):
    """`sequential` is a plain Keras model that returned logits."""
    model, expected = bz.load_model(FORMAT_2 / f"{name}.keras"), FORMAT_2_OUTPUTS[name]
    card = bz.model_card(model)
    assert (card.class_names, card.sample_rate) == (["healthy", "inner_007", "outer_021"], 12e3)
    assert (card.task, card.input_shape, len(card.trained_on)) == ("classification", input_shape, 3)
    result = bz.predict(model, X.T[:, : card.num_channels], sample_rate=12_000)
    np.testing.assert_allclose(list(result.probabilities.values()), expected["probabilities"], atol=1e-4)
    assert result.familiarity == pytest.approx(expected["familiarity"], abs=1e-4)


def test_stored_cyclic_and_narrowband_models_give_the_same_outputs():
    """Both are copies of the presets, so real recordings trained them too."""
    t = np.arange(24_000) / 12_000
    signal = np.random.RandomState(0).normal(size=len(t)) + 3 * np.sin(2e4 * t) * np.exp(
        -600 * (t % (1 / 89.6))
    )
    cyclic, narrowband = (bz.load_model(FORMAT_2 / f"{name}.keras") for name in ("cyclic", "narrowband"))
    result = bz.predict(cyclic, signal, 12_000, rpm=1500)
    assert list(result.probabilities.values()) == pytest.approx([0.7359, 0.0266, 0.2049, 0.0326], abs=1e-3)
    result = bz.diagnose(signal, 1500, "6205", sample_rate=12_000, model=narrowband)
    assert list(result.probabilities.values()) == pytest.approx([0.0, 0.0518, 0.0005], abs=1e-3)
