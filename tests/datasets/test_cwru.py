import shutil

import numpy as np
import pytest
from scipy.io import savemat

from bearing_zoo.datasets import cwru


@pytest.fixture(autouse=True)
def forbid_downloads(monkeypatch):
    monkeypatch.setattr(cwru, "download_file", lambda url, *_: pytest.fail(f"unexpected download: {url}"))


def test_get_class_files_matches_the_papers():
    expected = np.array([97, 105, 169, 209, 118, 185, 222, 130, 197, 234])
    for load in (0, 2):
        assert [file.number for file in cwru.get_class_files(load)] == list(expected + load)


def test_renamed_file_99_is_located_and_read_by_variable_name(tmp_path):
    (tmp_path / "normal").mkdir()
    variables = {"X098_DE_time": np.zeros((200_000, 1)), "X099_DE_time": np.arange(200_000.0)[:, None]}
    savemat(tmp_path / "normal" / "Normal_2.mat", variables)
    recording = cwru.read_cwru_file(cwru.locate_cwru_files([cwru.FILES[99]], tmp_path)[99], cwru.FILES[99])
    np.testing.assert_array_equal(recording.signal, np.arange(112_640))
    assert recording.sample_rate == 48_000


def test_modified_file_is_read_and_reported_as_unofficial(rig, tmp_path):
    for file in cwru.get_class_files(0):
        shutil.copy(rig("cwru") / f"{file.number}.mat", tmp_path)
    (tmp_path / "105.mat").unlink()
    savemat(tmp_path / "IR007_0.mat", {"X105_DE_time": np.ones((120_000, 1))})
    paths = cwru.locate_cwru_files(cwru.get_class_files(0), tmp_path)
    unofficial = [path.name for n, path in paths.items() if not cwru.is_official_file(path, cwru.FILES[n])]
    assert unofficial == ["IR007_0.mat"]
    assert (cwru.read_cwru_file(paths[105], cwru.FILES[105]).signal == 1).all()
