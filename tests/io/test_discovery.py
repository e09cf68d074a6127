import numpy as np
import pytest
from scipy.io import wavfile

from bearing_zoo import InputError, Recording
from bearing_zoo.io import load_recording, read_labeled_recordings
from bearing_zoo.io.batch import list_sources
from bearing_zoo.io.reading import RecordingSource


def test_read_labeled_recordings_skips_ignored_files_and_keeps_rates(data_directory):
    recordings, failures = read_labeled_recordings(data_directory, sample_rate=500)
    actual = [(item.label, item.recording.sample_rate) for item in recordings]
    assert actual == [("healthy", 500), ("healthy", 48_000), ("healthy", 8000), ("inner", 8000)]
    assert failures == {}


def test_read_labeled_recordings_continues_after_invalid_file(float32_signals, data_directory):
    (data_directory / "inner/b.wav").write_bytes((data_directory / "inner/a.wav").read_bytes()[:3000])
    wavfile.write(data_directory / "loose.wav", 8000, float32_signals[:, 0])
    recordings, failures = read_labeled_recordings(data_directory)
    assert len(recordings) == 3
    causes = ["10.42.39: states no sample rate", "b.wav: is truncated", "loose.wav: has no label"]
    assert all(cause in failure for cause, failure in zip(causes, failures, strict=True))


def test_list_sources_expands_directories_in_natural_order(data_directory):
    sources = list_sources(data_directory / "README") + list_sources(data_directory / "healthy")
    assert [s.path.name for s in sources] == ["README", "2004.02.12.10.42.39", "run2.wav", "run10.wav"]
    (data_directory / "empty").mkdir()
    with pytest.raises(InputError, match="empty: contains no recordings"):
        list_sources(data_directory / "empty")


def test_load_recording_accepts_every_input_type(float32_signals, data_directory):
    path, signal = data_directory / "inner/a.wav", float32_signals[:, 1]
    recordings = [
        load_recording(x, 8000) for x in (path, str(path), RecordingSource(path), signal, signal[None])
    ]
    recordings += [
        load_recording(Recording(signal, 8000), 500),
        load_recording(float32_signals.astype(float), 8000, 1),
    ]
    for recording in recordings:
        np.testing.assert_array_equal(recording.signal, signal, strict=True)
        assert recording.sample_rate == 8000


def test_load_recording_validates_arrays_and_recordings(float32_signals):
    with pytest.raises(InputError, match="array: states no sample rate"):
        load_recording(float32_signals[:, 0])
    with pytest.raises(InputError, match=r"pump: .* is constant"):
        load_recording(Recording(np.ones(2000, np.float32), 8000, source="pump"))


def test_list_sources_keeps_recordings_named_like_documents(tmp_path):
    expected = ["copying machine.wav", "labels.wav", "license.wav", "note.csv", "note.wav", "notes.mat"]
    for name in (*expected, "notes.txt", "note.txt", "NOTES", "labels.csv", "README first.txt"):
        (tmp_path / name).touch()
    assert [source.path.name for source in list_sources(tmp_path)] == expected
