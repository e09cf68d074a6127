import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest
import soundfile

import bearing_zoo as bz
from bearing_zoo.datasets.provenance import compute_fingerprint, create_provenance_entry
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.models.card import update_card
from bearing_zoo.signal.recording import LabeledRecording

LABELS = ("healthy", "inner_007", "outer_021")


def write_recording(directory, label, load):
    (directory / label).mkdir(parents=True, exist_ok=True)
    signal = simulate_rig_recording(label, load).signal[:30_000]
    soundfile.write(directory / label / f"{load}.wav", signal, 12_000, "FLOAT")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recordings")
    for label in LABELS:
        for load in range(3):
            write_recording(directory, label, load)
    return directory


@pytest.fixture(scope="module")
def model_path(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tuned.keras"
    bz.finetune("spectral.cwru", data, path, epochs=12, unit="g")
    return path


@pytest.fixture(scope="module")
def shared_model(model_path):
    return bz.load_model(model_path)


@pytest.fixture
def tuned(shared_model, monkeypatch):
    """The fine-tuned model, which is loaded and traced once. Its card is restored after each test."""
    monkeypatch.setattr(shared_model.layers[-1], "card", shared_model.layers[-1].card)
    return shared_model


def test_evaluate_matches_the_reported_scores_on_unseen_data(data, tuned):
    card = bz.model_card(tuned)
    reported, repeated = card.training["held_out"], bz.evaluate(tuned, data)
    assert (card.class_names, card.sample_rate, card.unit) == (list(LABELS), 12_000, "g")
    assert repeated.accuracy > 0.95 and repeated.confusion == reported["confusion"]
    assert np.sum(repeated.confusion) == 3 * (30_000 // 1024)
    assert "Left out as training data: 6 whole" in repeated.notes[0]
    assert "by whole recording" in reported["notes"][0]


def test_evaluate_refuses_renamed_training_data(data, tuned, tmp_path):
    source = bz.model_card(tuned).trained_on[-1]
    (tmp_path / "healthy").mkdir()
    for label in LABELS:
        recording = bz.read_recording(data / label / source["source"])
        if compute_fingerprint(recording) == source["checksum"]:
            np.save(tmp_path / "healthy" / "renamed.npy", recording.signal[:20_000])
    with pytest.raises(bz.InputError, match="trained on all of these"):
        bz.evaluate(tuned, tmp_path, sample_rate=12_000)


def test_evaluate_excludes_converted_and_shifted_copies(data, tuned):
    copies = {
        label: [
            np.round(1000 * bz.read_recording(path).signal[2048:])
            for path in sorted((data / label).iterdir())
        ]
        for label in LABELS
    }
    evaluation = bz.evaluate(tuned, copies, 12_000)
    assert np.sum(evaluation.confusion) == 3 * (30_000 // 1024 - 2)
    assert "Left out as training data: 6 whole" in evaluation.notes[0]


def test_evaluate_reports_trained_groups_and_other_channels(tuned):
    trained, other = (
        replace(simulate_rig_recording("healthy", load), source="a.wav", channel=str(load)) for load in (2, 3)
    )
    update_card(tuned, trained_on=[create_provenance_entry(trained, 10_000, "Pump 1")])
    notes = bz.evaluate(tuned, [LabeledRecording(other, "healthy", "pump 1")]).notes
    assert "trained on 1 of these 1 groups (pump 1)" in notes[0] and "other channels" in notes[1]
    assert not bz.evaluate(
        tuned, [LabeledRecording(replace(other, source="b.wav"), "healthy", "pump 2")]
    ).notes


def test_evaluate_reports_the_limit_of_a_checksum_only_card(tuned):
    recording = simulate_rig_recording("healthy", 3)
    update_card(
        tuned, trained_on=[{"source": "a", "checksum": compute_fingerprint(recording), "samples": 100_000}]
    )
    evaluation = bz.evaluate(tuned, {"healthy": recording})
    assert np.sum(evaluation.confusion) == (len(recording.signal) - 100_000) // 1024
    assert "only a checksum for 1" in evaluation.notes[-1]


def test_finetune_twice_tests_on_data_unseen_in_both_runs(data, tuned, tmp_path):
    extended = shutil.copytree(data, tmp_path / "extended")
    write_recording(extended, "healthy", 3)
    (extended / "healthy" / "broken.wav").write_bytes(b"RIFF")
    weights = tuned.get_weights()
    repeated = bz.finetune(tuned, extended, epochs=4, seed=1)
    held_out = bz.model_card(repeated).training["held_out"]
    assert bz.evaluate(repeated, extended).confusion == held_out["confusion"]
    assert "broken.wav" in held_out["errors"][0]
    assert all(map(np.array_equal, weights, tuned.get_weights()))


def test_finetune_gives_the_same_weights_with_a_logging_callback(data, tuned, tmp_path):
    logger = keras.callbacks.CSVLogger(tmp_path / "log.csv")
    model = bz.finetune("spectral.cwru", data, epochs=12, callbacks=[logger])
    assert all(map(np.array_equal, model.get_weights(), tuned.get_weights()))
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 1 + bz.model_card(model).training["epochs"]


def test_train_accepts_arrays_at_a_low_sample_rate():
    signals = {label: simulate_rig_recording(label, 0).resample(8000).signal for label in LABELS}
    options = {"epochs": np.int64(6), "seed": np.int64(0)}
    model = bz.train("spectral", signals, sample_rate=8000, **options)
    card = bz.model_card(model)
    assert (card.sample_rate, card.training["seed"]) == (8000, 0) and "in time" in card.training["split"]
    assert bz.evaluate(model, signals, 8000).confusion == card.training["held_out"]["confusion"]
    assert bz.predict(model, simulate_rig_recording("inner_007", 1)).verdict == "inner_007"


def test_finetune_refuses_a_class_without_a_usable_file(data, tmp_path):
    extended = shutil.copytree(data, tmp_path / "extended")
    (extended / "worn").mkdir()
    np.save(extended / "worn" / "no-rate.npy", simulate_rig_recording("ball_007", 0).signal)
    with pytest.raises(bz.InputError, match=r"Class 'worn'.*no-rate\.npy"):
        bz.finetune("spectral.cwru", extended)


def test_workflows_refuse_invalid_input_before_training(data, model_path, tuned):
    with pytest.raises(bz.InputError, match="exists"):
        bz.train("spectral", data, model_path)
    for name, value in {"seed": -1, "class_names": LABELS}.items():
        with pytest.raises(bz.InputError, match=f"`{name}`"):
            bz.train("spectral", data, **{name: value})
    with pytest.raises(bz.InputError, match="two classes"):
        bz.train("spectral", {"a": simulate_rig_recording("healthy", 0)})
    with pytest.raises(bz.InputError, match="'worn' matches none of the classes"):
        bz.evaluate(tuned, {"worn": simulate_rig_recording("healthy", 3)})


@pytest.mark.parametrize("fraction", [0, 0.5, 0.99])
def test_load_model_refuses_a_truncated_file(model_path, tmp_path, fraction):
    (tmp_path / "truncated.keras").write_bytes(
        model_path.read_bytes()[: int(fraction * model_path.stat().st_size)]
    )
    with pytest.raises(bz.InputError, match=r"truncated\.keras: not a complete"):
        bz.load_model(tmp_path / "truncated.keras")
