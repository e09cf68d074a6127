import numpy as np
import pytest
from scipy.io import wavfile

from bearing_zoo import InputError, read_recording


@pytest.fixture
def signals():
    """Three channels of 1,500 samples, with few enough digits to survive any format unchanged."""
    return np.random.default_rng(0).normal(size=(1500, 3)).round(4)


@pytest.fixture
def assert_reads():
    """Assert that a file gives these samples at this rate."""

    def check_file(path, signal, rate, **options):
        recording = read_recording(path, **options)
        np.testing.assert_array_equal(recording.signal, np.asarray(signal, np.float32), strict=True)
        assert recording.sample_rate == rate

    return check_file


@pytest.fixture
def assert_rejects():
    """Assert that a file is rejected in one line that names it and the cause."""

    def check_file(path, cause, **options):
        with pytest.raises(InputError, match=cause) as error_info:
            read_recording(path, **options)
        assert str(error_info.value).startswith(f"{path}: ")
        assert "\n" not in str(error_info.value)

    return check_file


@pytest.fixture
def data_directory(tmp_path, float32_signals):
    """Two classes at three rates, with files that must be ignored."""
    for name in ("healthy/day 2", "inner", ".git"):
        (tmp_path / name).mkdir(parents=True)
    wavfile.write(tmp_path / "healthy/run10.wav", 8000, float32_signals[:, 0])
    wavfile.write(tmp_path / "healthy/run2.wav", 48_000, float32_signals[:, 0])
    np.savetxt(tmp_path / "healthy/day 2/2004.02.12.10.42.39", float32_signals[:, 0])
    wavfile.write(tmp_path / "inner/a.wav", 8000, float32_signals[:, 1])
    for name in (
        "README",
        "license.txt",
        ".git/HEAD",
        "inner/.DS_Store",
        "inner/._a.wav",
        "inner/ReadMe.txt",
    ):
        (tmp_path / name).write_text("ignored")
    return tmp_path


@pytest.fixture
def float32_signals():
    return np.random.default_rng(0).normal(size=(2000, 2)).astype(np.float32)
