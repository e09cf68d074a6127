import sys

import numpy as np
import pytest

from bearing_zoo.errors import InputError
from bearing_zoo.io.reading import RecordingSource, load_channels, load_for_model


@pytest.fixture
def npz_path(tmp_path, signals):
    np.savez(
        tmp_path / "pump.npz", fs=500, **dict(zip(("drive_x", "drive_y", "fan"), signals.T, strict=True))
    )
    return tmp_path / "pump.npz"


@pytest.mark.parametrize("channel", [1, "1", "drive_y", "DRIVE_Y", "y"])
def test_read_recording_selects_channel_by_index_name_or_word(npz_path, signals, assert_reads, channel):
    assert_reads(npz_path, signals[:, 1], 500, channel=channel)


@pytest.mark.parametrize("channel", [None, 3, -1, "3", "drive", "fa"])
def test_read_recording_rejects_ambiguous_or_unknown_channel(npz_path, assert_rejects, channel):
    assert_rejects(npz_path, r"--channel: 0 \(drive_x\), 1 \(drive_y\), 2 \(fan\)", channel=channel)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full(2000, 0.5), r"is constant \(0.5\)"),
        (np.array([0.3, -0.2, np.nan, 0.1]), "NaN.* at sample 2"),
        (np.array([0.3, -1e300, 0.1]), "infinite.* at sample 1"),
        (np.arange(2000) / 500, "only a time or counter column"),
        (np.fft.rfft(np.sin(np.arange(2000))), "spectrum"),
        (np.zeros(0), "no numeric signal"),
        (np.zeros((4, 5, 6)), r"Received: float64 of shape \(4, 5, 6\)"),
        (np.array(["a", "b"]), "expected numbers"),
    ],
)
def test_read_recording_rejects_invalid_array(tmp_path, assert_rejects, array, cause):
    np.save(tmp_path / "pump.npy", array)
    assert_rejects(tmp_path / "pump.npy", cause, sample_rate=500)


@pytest.mark.parametrize("rate", [0, -1, np.nan, np.inf])
def test_read_recording_rejects_invalid_sample_rate(npz_path, assert_rejects, rate):
    assert_rejects(npz_path, "positive number of Hz", sample_rate=rate, channel=0)


def test_read_recording_rejects_sample_count_over_limit(tmp_path, assert_rejects):
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.int8, (200_000_001,))
    assert_rejects(tmp_path / "long.npy", "the limit is 200,000,000", sample_rate=500)


def test_read_recording_rejects_missing_path_and_directory(tmp_path, assert_rejects):
    assert_rejects(tmp_path / "absent.wav", "no such file")
    assert_rejects(tmp_path, "is a directory")


def test_read_recording_reports_install_command_for_missing_extra(tmp_path, monkeypatch, assert_rejects):
    monkeypatch.setitem(sys.modules, "nptdms", None)
    (tmp_path / "pump.tdms").write_bytes(b"TDSm")
    assert_rejects(tmp_path / "pump.tdms", r"pip install .*\[formats\]")


@pytest.mark.parametrize(
    ("channel", "columns"), [(None, [0, 1, 2]), ("ALL", [0, 1, 2]), ("fan, x", [2, 0]), ([1, "fan"], [1, 2])]
)
def test_load_for_model_stacks_channels_in_the_requested_order(npz_path, signals, channel, columns):
    recording = load_for_model(npz_path, None, channel, len(columns))
    np.testing.assert_allclose(recording.signal, signals[:, columns], rtol=1e-6)


def test_load_for_model_takes_channels_from_a_manifest_row_or_an_unnamed_array(npz_path, signals):
    assert load_for_model(RecordingSource(npz_path, channel="fan,y"), None, None, 2).channel == "fan,drive_y"
    assert load_for_model(signals[:, :2], 500, ["fan", "drive_y"], 2).channel == "0,1"


@pytest.mark.parametrize(("channel", "message"), [(None, "takes 2"), ("fan", "takes 2"), ("fan,2", "repeat")])
def test_load_for_model_refuses_other_channels(npz_path, channel, message):
    with pytest.raises(InputError, match=message):
        load_for_model(npz_path, None, channel, 2)


def test_load_channels_keeps_an_increasing_speed_column(tmp_path):
    time = np.arange(2000) / 12_000
    rpm = np.linspace(1000, 1500, len(time))
    columns = np.column_stack([time, np.sin(9000 * time), rpm])
    np.savetxt(tmp_path / "run-up.csv", columns, delimiter=",", header="time,vibration,RPM", comments="")
    (recording,), speed = load_channels(tmp_path / "run-up.csv", None, None, "rpm")
    assert (recording.channel, recording.sample_rate) == ("vibration", 12_000)
    np.testing.assert_allclose(speed.signal, rpm, rtol=1e-6)
