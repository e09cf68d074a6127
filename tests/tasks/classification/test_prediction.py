from dataclasses import replace

import numpy as np
import pytest
import soundfile

import bearing_zoo as bz
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.models.card import update_card
from bearing_zoo.signal.windowing import frame_signal
from bearing_zoo.tasks.classification import serving


@pytest.fixture(scope="module")
def model(create_model_with_card):
    """Untrained. Its bias makes a fault the likeliest class, so that the mean decides the verdict."""
    model = create_model_with_card("bp")
    model.get_layer("head").bias.assign([0, 0.4, 0])
    return model


@pytest.fixture(scope="module")
def recording():
    """From another load than the model's description."""
    return bz.Recording(simulate_rig_recording("inner_007", 2).signal[:12_000], 12_000)


def test_predict_averages_all_windows(model, recording):
    result = bz.predict(model, recording.signal, sample_rate=12_000, per_window=True)
    expected, names = model(frame_signal(recording.signal)).numpy(), bz.model_card(model).class_names
    assert result.probabilities == pytest.approx(
        dict(zip(names, expected.mean(axis=0), strict=True)), abs=1e-5
    )
    assert (result.verdict, result.advice) == (names[expected.mean(axis=0).argmax()], None)
    assert result.window_count == 11
    assert [window.verdict for window in result.windows] == [names[i] for i in expected.argmax(axis=1)]
    assert result.agreement == np.mean([window.verdict == result.verdict for window in result.windows])
    assert result.windows[3].start == pytest.approx(0.256)


def test_predict_accepts_lists_windows_and_multichannel_arrays(model, recording):
    expected = bz.predict(model, recording)
    assert expected.windows is None
    two_channels = np.column_stack([np.random.default_rng(0).normal(size=12_000), recording.signal])
    for signal, channel in [
        (recording.signal.tolist(), None),
        (frame_signal(recording.signal), None),
        (two_channels, 1),
    ]:
        assert bz.predict(model, signal, 12_000, channel).probabilities == expected.probabilities


def test_predict_resamples_to_the_model_rate(model, recording):
    result = bz.predict(model, recording.resample(48_000))
    assert (result.sample_rate, result.window_count, result.advice) == (48_000, 11, None)
    assert result.probabilities == pytest.approx(bz.predict(model, recording).probabilities, abs=0.02)


def test_predict_advises_a_scale_that_corrects_the_unit(model, recording):
    metric = recording.signal * 9.81
    result = bz.predict(model, metric, 12_000)
    assert result.verdict == "unfamiliar"
    assert "--scale 0.102" in result.advice
    assert bz.predict(model, metric, 12_000, scale=0.102).verdict == bz.predict(model, recording).verdict


def test_predict_returns_unfamiliar_with_advice_for_noise(model):
    result = bz.predict(model, np.random.default_rng(99).normal(0, 0.1, 5000), 12_000)
    assert (result.verdict, result.familiarity < 0.5) == ("unfamiliar", True)
    assert "finetune" in result.advice


def test_predict_scores_familiarity_over_the_whole_recording(model, recording):
    signal = np.resize(recording.signal[: 11 * 1024], 1100 * 1024)
    signal[: 400 * 1024] *= 1000
    result = bz.predict(model, signal, 12_000, per_window=True)
    assert (result.window_count, result.familiarity >= 0.5) == (1100, True)
    assert [window.verdict == "unfamiliar" for window in result.windows] == [True] * 400 + [False] * 700
    assert bz.predict(model, signal * 1e-3, 12_000).verdict == "unfamiliar"


@pytest.mark.parametrize(
    ("window_count", "faulty", "class_names", "expected"),
    [
        (100, np.flatnonzero(np.arange(100) % 5 < 2), None, "inner_007"),
        (3515, np.arange(2000, 2117), None, "inner_007"),  # 10 s in 300 s.
        (3515, np.arange(0, 3515, 20), None, "healthy"),
        (100, np.arange(40), ["Normal", "worn", "cracked"], "worn"),
        (100, np.arange(40), ["0", "1", "2"], "mixed"),
        (100, np.arange(60), None, "inner_007"),
    ],
)
def test_predict_reports_an_intermittent_fault(
    model, rig_windows, monkeypatch, window_count, faulty, class_names, expected
):
    """The classifier is a stub, which tells the two windows apart by their first sample."""
    healthy_window, faulty_window = rig_windows.x[0], rig_windows.x[20]
    original = serving.create_inference_model(model)

    def run_stub(windows):
        classes = (windows[:, 0, 0] != healthy_window[0, 0]).astype(int)
        return original.run(windows) | {"probabilities": np.eye(3)[classes]}

    metadata = original.metadata | ({"class_names": class_names} if class_names else {})
    monkeypatch.setattr(
        serving, "create_inference_model", lambda _: replace(original, metadata=metadata, run=run_stub)
    )
    windows = np.tile(healthy_window, (window_count, 1, 1))
    windows[faulty] = faulty_window
    result = bz.predict(model, windows, 12_000)
    assert result.verdict == expected
    if expected != "healthy" and len(faulty) < window_count / 2:
        assert f"{len(faulty)} of {window_count:,} windows" in result.advice
        windows[faulty] *= 1000
        assert bz.predict(model, windows, 12_000).verdict == "unfamiliar"


def test_predict_continues_a_batch_after_invalid_files(tmp_path, model, recording):
    (tmp_path / "day").mkdir()
    (tmp_path / "empty").mkdir()
    soundfile.write(tmp_path / "day/a.wav", recording.signal[:500], 12_000)
    soundfile.write(tmp_path / "day/b.wav", recording.signal, 12_000, "FLOAT")
    np.save(tmp_path / "c.npy", recording.signal)
    (tmp_path / "list.csv").write_text("file,rate\nabsent.npy,12000\nc.npy,12000\n")
    assert len(bz.predict(model, tmp_path / "day")) == 2
    results = bz.predict(model, [tmp_path / "empty", tmp_path / "day"], manifest=tmp_path / "list.csv")
    names = ["empty", "day/a.wav", "day/b.wav", "absent.npy", "c.npy"]
    assert [result.file for result in results] == [str(tmp_path / name) for name in names]
    assert [result.verdict is None for result in results] == [True, True, False, True, False]
    assert all(result.error.startswith(result.file) for result in results if not result.verdict)
    with pytest.raises(bz.InputError, match="less than one window"):
        bz.predict(model, tmp_path / "day/a.wav")


def test_predict_uses_window_length_and_channels_of_the_card():
    model = bz.create_model("bp", 2, window_length=300, num_channels=2)
    update_card(model, sample_rate=1000, channels=[2, 0])
    signal = np.random.default_rng(0).standard_normal((1000, 3), np.float32)
    windows = frame_signal(signal[:, [2, 0]], window_length=300)
    for recording in (signal, windows):
        result = bz.predict(model, recording, 1000, per_window=True)
        assert [window.start for window in result.windows] == [0, 0.3, 0.6]
        assert list(result.probabilities.values()) == pytest.approx(np.mean(model(windows), 0), abs=1e-5)
    with pytest.raises(bz.InputError, match="takes 2"):
        bz.predict(model, signal, 1000, channel=1)


def test_predict_resamples_by_speed_and_reports_an_assumed_one(recording):
    model = bz.create_model("bp", 2)
    update_card(model, sample_rate=12_000, reference_rpm=1800, training={"rpm_range": [900, 2700]})
    assert "1800 rpm was assumed" in bz.predict(model, recording).advice
    result = bz.predict(model, recording, rpm=900)
    assert (result.window_count, "assumed" in str(result.advice)) == (5, False)


def test_predict_refuses_invalid_input(model, recording):
    with pytest.raises(bz.InputError, match="has not trained it"):
        bz.predict(bz.create_model("bp"), recording)
    with pytest.raises(bz.InputError, match="bearing-zoo diagnose"):
        bz.predict(bz.create_model("envelope"), recording)
    with pytest.raises(bz.InputError, match="states no sample rate"):
        bz.predict(model, recording.signal)
    with pytest.raises(bz.InputError, match="framed windows"):
        bz.predict(model, frame_signal(recording.signal), 48_000)
    with pytest.raises(bz.InputError, match="scale"):
        bz.predict(model, recording, scale=0)
    with pytest.raises(bz.InputError, match="rpm"):
        bz.predict(model, recording, rpm=0)
