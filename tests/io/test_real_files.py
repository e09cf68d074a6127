import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat, wavfile

from bearing_zoo import inspect
from bearing_zoo.datasets import cwru
from bearing_zoo.io.formats import cwru_catalog


def test_cwru_files_use_catalog_rate_and_sensor(rig, assert_reads):
    paths = list(rig("cwru").glob("*.mat"))
    assert paths
    for path in paths:
        number, variables = int(path.stem), loadmat(path)
        sensor = "FE" if 270 <= number <= 318 else "DE"
        name = max(name for name in variables if name.endswith(f"{sensor}_time"))
        assert_reads(path, variables[name].ravel(), 48_000 if number <= 100 else 12_000, sample_rate=7)


def test_cwru_renamed_file_reads_requested_sensor(rig, tmp_path, assert_reads):
    path = shutil.copy(rig("cwru") / "105.mat", tmp_path / "IR007_0")
    assert_reads(path, loadmat(rig("cwru") / "105.mat")["X105_FE_time"].ravel(), 12_000, channel="fe")


def test_cwru_file_99_excludes_copy_of_98(tmp_path, signals, assert_reads):
    names = ("X098_DE_time", "X099_DE_time", "X099_FE_time")
    savemat(tmp_path / "normal.mat", dict(zip(names, signals.T, strict=True)))
    assert_reads(tmp_path / "normal.mat", signals[:, 1], 48_000)
    assert_reads(tmp_path / "normal.mat", signals[:, 1], 48_000, channel="DE")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (("X109_DE_time", "X109_FE_time"), "X109_DE_time"),
        (("X173_DE_time", "X173_FE_time"), "X173_DE_time"),
        (("X217_DE_time", "X175_DE_time", "X217"), "X175_DE_time"),
        (("X215_DE_time", "X217_DE_time", "X217_FE_time"), "X217_DE_time"),
    ],
)
def test_cwru_48khz_file_selects_own_variable(tmp_path, signals, assert_reads, variables, expected):
    contents = dict(zip(variables, signals.T, strict=False))
    savemat(tmp_path / "renamed.mat", contents)
    assert_reads(tmp_path / "renamed.mat", contents[expected], 48_000)
    assert {c["name"][:4] for c in inspect(tmp_path / "renamed.mat")["channels"]} == {expected[:4]}


def test_cwru_experiments_exclude_48khz_fault_files():
    assert (len(cwru_catalog.CATALOG), len(cwru.FILES)) == (161, 109)
    assert [number for number, file in cwru.FILES.items() if file.sample_rate == 48_000] == [97, 98, 99, 100]


def test_hust_shaft_frequency_is_not_sample_rate(rig, assert_reads, assert_rejects):
    path = rig("hust") / "B600.mat"
    assert_reads(path, loadmat(path)["data"].ravel(), 51_200, sample_rate=51_200, channel="data")
    assert_rejects(path, "24.85 Hz is implausible.*--sample-rate", channel="data")


@pytest.mark.parametrize("name", ["N09_M07_F10_K001_1", "N15_M07_F10_KA15_1"])
def test_paderborn_reads_channel_by_name(rig, assert_reads, name):
    path = rig("paderborn") / f"{name}.mat"
    series = {element["Name"]: element["Data"] for element in loadmat(path, simplify_cells=True)[name]["Y"]}
    assert_reads(path, series["vibration_1"], 64_000, channel="vibration_1")
    assert_reads(path, series["speed"], 4000, channel="speed")


def test_mfpt_files_match_reference_readers(rig, assert_reads):
    paths = [*rig("mfpt").glob("*.mat"), *rig("mfpt").glob("*.csv")]
    assert len(paths) == 20
    for path in paths:
        if path.suffix == ".csv":
            assert_reads(path, pd.read_csv(path, header=None)[0], 97_656, sample_rate=97_656)
        else:
            bearing = loadmat(path)["bearing"][0, 0]
            assert_reads(path, bearing["gs"].ravel(), bearing["sr"].item())


def test_ims_files_match_pandas(rig, assert_reads, assert_rejects):
    paths = sorted(rig("ims").glob("2004.*"))
    assert_rejects(paths[0], "has 4 channels", sample_rate=20_480)
    for index, path in enumerate(paths):
        assert_reads(
            path, pd.read_table(path, header=None)[index % 4], 20_480, sample_rate=20_480, channel=index % 4
        )


@pytest.fixture
def format_directory(rig):
    for module in ("lvm_read", "nptdms", "pyuff"):
        pytest.importorskip(module)
    return rig("formats")


@pytest.mark.parametrize(
    ("name", "channels", "count", "rate"),
    [
        ("lvm/long_single_header_multi_ch.lvm", 3, 16_384, 1 / 0.000977),
        ("lvm/multi_time_column.lvm", 2, 3, 51_200),
        ("lvm/short.lvm", 2, 10, 25_600),
        ("tdms/big_endian.tdms", 2, 3500, 1000),
        ("tdms/raw1.tdms", 7, 2000, 50_000),
        ("tdms/raw_timestamps.tdms", 1, 128, 1000),
        ("uff/Sample_UFF58_ascii.uff", 1, 79_292, 65_536),
        ("uff/Sample_UFF58b_bin.uff", 1, 79_292, 65_536),
        ("uff/binary8byte.uff", 1, 250, 100),
        ("uff/time-history-not-all-columns-filled.uff", 1, 13, 20_000),
    ],
)
def test_inspect_describes_vendor_file(format_directory, name, channels, count, rate):
    description = inspect(format_directory / name)
    assert description["sample_rate"] == pytest.approx(rate, rel=1e-5)
    assert [(c["samples"], c["problem"]) for c in description["channels"]] == [(count, None)] * channels


def test_lvm_values_match_pandas(format_directory, assert_reads):
    path = format_directory / "lvm/short.lvm"
    assert_reads(
        path, pd.read_table(path, skiprows=23, header=None, decimal=",")[2], 25_600, channel="response"
    )


def test_uff_values_match_file_text(format_directory, assert_reads):
    path = format_directory / "uff/time-history-not-all-columns-filled.uff"
    assert_reads(
        path,
        [float(value) for line in path.read_bytes().splitlines()[13:16] for value in line.split()],
        20_000,
    )


def test_read_recording_rejects_spectrum_and_irregular_log(format_directory, assert_rejects):
    assert_rejects(format_directory / "uff/sample_dataset58_psd.uff", "spectrum")
    assert_rejects(format_directory / "lvm/with_comments.lvm", "has a gap", channel=0)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_wav_values_match_scipy(rig, assert_reads):
    paths = list(rig("formats").glob("wav/*.wav"))
    assert paths
    for path in paths:
        rate, frames = wavfile.read(path)
        scale = -np.iinfo(frames.dtype).min if frames.dtype.kind == "i" else 1
        assert_reads(path, frames.reshape(len(frames), -1)[:, 0] / scale, rate, channel=0)
