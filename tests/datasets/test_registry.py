"""The registry and the official layouts, on small generated files."""

import pickle
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from scipy.io import savemat

from bearing_zoo.datasets import base, registry
from bearing_zoo.datasets.base import DatasetEntry
from bearing_zoo.datasets.directory import MissingDatasetError
from bearing_zoo.datasets.registry import REAL_DATASETS, list_datasets, load_dataset, register_dataset
from bearing_zoo.datasets.user_data import read_user_dataset
from bearing_zoo.errors import InputError
from bearing_zoo.signal.recording import LabeledRecording, Recording

COLUMNS = np.random.default_rng(0).normal(size=(300, 8)).round(3)
SIGNAL = COLUMNS[:, 0]
CHANNELS = np.array(
    [("force", COLUMNS[:, 1], 1), ("vibration_1", SIGNAL, 1)], [("Name", "O"), ("Data", "O"), ("XIndex", "O")]
)
XJTU_HEADER = "Horizontal_vibration_signals,Vertical_vibration_signals"
# The contents of a file, and its expected label, group, condition, rpm, BPFO and sample rate.
LAYOUTS = {
    "cwru/48k/OR007@3_1.mat": (
        {"X149_DE_time": SIGNAL[:, None], "X149_FE_time": COLUMNS[:, 1:2]},
        ("outer_007", "drive_outer7", "1hp", 1772, 3.585, 48_000),
    ),
    "mfpt/train_data/InnerRaceFault_vload_2.mat": (
        {"bearing": {"gs": SIGNAL, "sr": 48_828, "rate": 25}},
        ("inner", "inner", "50lb", 1500, 3.245, 48_828),
    ),
    "hust/HUST bearing dataset/IB702.mat": (
        {"data": SIGNAL[:, None], "fs": 23.5, "ru": COLUMNS[:, 1:2]},
        ("inner+ball", "IB7", "200W", 1410, 3.575, 51_200),
    ),
    "paderborn/KI21/N15_M01_F10_KI21_20.mat": (
        {"N15_M01_F10_KI21_20": {"X": {"Data": np.arange(300) / 64_000}, "Y": CHANNELS}},
        ("inner", "KI21", "N15_M01_F10", 1500, 3.054, 64_000),
    ),
    "jnu/JNU-Bearing-Dataset/TB800_2.CSV": ({"X": SIGNAL}, ("ball", "tb", "800rpm", 800, 5.403, 50_000)),
    "xjtu/XJTU-SY_Bearing_Datasets/40Hz10kN/Bearing3_3/12.csv": (
        {"X": COLUMNS[:, :2], "delimiter": ",", "header": XJTU_HEADER, "comments": ""},
        (None, "Bearing3_3", "40Hz10kN", 2400, 3.083, 25_600),
    ),
    "ims/3rd_test/4th_test/txt/2004.04.01.00.01.57": (
        {"X": COLUMNS[:, :4], "delimiter": "\t"},
        (None, "test3_bearing1", "2000rpm", 2000, 7.09, 20_480),
    ),
}


@pytest.fixture(autouse=True)
def restore_registry(monkeypatch):
    monkeypatch.setattr(registry, "REGISTRY", dict(registry.REGISTRY))


def write_file(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, contents) if path.suffix == ".mat" else np.savetxt(path, fmt="%.3f", **contents)


@pytest.mark.parametrize("file", LAYOUTS)
def test_load_dataset_reads_the_official_layout_lazily(file, tmp_path, monkeypatch):
    contents, expected = LAYOUTS[file]
    write_file(tmp_path / file, contents)
    with monkeypatch.context() as patch:
        patch.setattr(base, "load_recording", lambda *_: pytest.fail("a signal was read"))
        dataset = load_dataset(file.partition("/")[0], tmp_path).select(group=expected[1])
    [entry] = pickle.loads(pickle.dumps(dataset))
    actual = (entry.label, entry.group, entry.condition, entry.rpm, round(entry.orders.outer, 3))
    assert (*actual, entry.recording.sample_rate) == expected
    np.testing.assert_allclose(entry.recording.signal, SIGNAL, atol=1e-6)


@pytest.mark.parametrize("name", REAL_DATASETS)
def test_missing_dataset_error_names_source_and_directory(name, tmp_path):
    info = registry.REGISTRY[name]
    assert info.citation and info.license
    with pytest.raises(MissingDatasetError, match=f"{info.source} into .*{name}"):
        load_dataset(name, tmp_path)


def test_subset_is_truncated_and_complete_while_the_full_set_is_not_truncated(tmp_path, monkeypatch):
    info = registry.REGISTRY["jnu"]
    subsets = {"one": base.Subset(["n600"], {"n600": 100})}
    monkeypatch.setitem(registry.REGISTRY, "jnu", replace(info, subsets={**info.subsets, **subsets}))
    for name in ("n600_3_2.csv", "ib600_2.csv", "copy/ib600_2.csv"):
        write_file(tmp_path / "jnu" / name, {"X": SIGNAL})
    assert [len(entry.recording.signal) for entry in load_dataset("jnu", tmp_path)] == [300, 300]
    assert [len(entry.recording.signal) for entry in load_dataset("jnu", tmp_path, "one")] == [100]
    with pytest.raises(MissingDatasetError, match="lacks n800, n1000, ib800 and 7 more"):
        load_dataset("jnu", tmp_path, "reference")


def test_ims_entries_have_times_failures_and_one_column_for_each_bearing(tmp_path):
    for name in ("2003.11.25.12.37.32", "2003.10.22.12.06.24"):
        write_file(tmp_path / "ims/1st_test" / name, {"X": COLUMNS, "delimiter": "\t"})
    dataset = load_dataset("ims", tmp_path)
    first, last = dataset.select(failure="ball")
    assert (first.time, first.label, last.label) == (datetime(2003, 10, 22, 12, 6, 24), None, "ball")
    np.testing.assert_allclose(last.recording.signal, COLUMNS[:, 6], atol=1e-6)
    assert (len(dataset), [item.label for item in dataset.read()]) == (8, ["inner", "ball"])


def test_reference_subsets_have_194_recordings_of_68_bearings(rig):
    entries = [(n, e) for n in REAL_DATASETS for e in load_dataset(n, rig(n).parent, "reference")]
    assert len(entries) == 194 and len({(name, entry.group) for name, entry in entries}) == 68
    assert sum("+" in entry.label for _, entry in entries) == 21


def test_register_dataset_accepts_a_manifest_or_a_function(tmp_path):
    write_file(tmp_path / "a.csv", {"X": SIGNAL})
    (tmp_path / "list.csv").write_text(
        "file,label,rate,group,bearing,condition\na.csv,inner,8000,p,6205,idle\n"
    )
    register_dataset("rig", tmp_path / "list.csv", citation="Our paper")
    register_dataset("arrays", lambda: [LabeledRecording(Recording(SIGNAL, 8000), "inner", "p")])
    assert list_datasets()[-2:] == ["rig", "arrays"] and load_dataset("rig").info.citation == "Our paper"
    assert load_dataset("rig")[0].condition == "idle"
    for name in ("rig", "arrays", tmp_path / "list.csv"):
        [item] = load_dataset(name).read()
        assert (item.label, item.group, item.recording.sample_rate) == ("inner", "p", 8000)


def test_entries_are_read_with_several_channels_and_the_given_rate(tmp_path):
    np.savez(tmp_path / "a.npz", x=SIGNAL, y=SIGNAL**2, z=SIGNAL**3)
    (tmp_path / "list.csv").write_text('file,label,channel\na.npz,inner,"x,y"\n')
    dataset = load_dataset(tmp_path / "list.csv")
    for data, channel, expected in ((dataset, None, "x,y"), (list(dataset), "z", "z")):
        [item] = read_user_dataset(data, 8000, channel).recordings
        assert (item.recording.channel, item.recording.sample_rate) == (expected, 8000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load_dataset("hsut"), r"neither a manifest nor a registered data set \(cwru, "),
        (lambda: load_dataset("simulated", subset="series"), "has no subset 'series'"),
        (lambda: load_dataset("simulated").select(load=0), "no field 'load'"),
        (lambda: load_dataset("simulated").select(condition=["0hp", "9hp"]), "'9hp'. The values are 0hp"),
        (lambda: load_dataset("simulated").select(condition="0hp", rpm=1730), "matches all"),
        (lambda: register_dataset("cwru", list), "reserved"),
        (lambda: register_dataset("rig", "missing.csv"), "manifest file or a function"),
        (
            lambda: register_dataset("rig", lambda: [1]) or load_dataset("rig"),
            "DatasetEntry objects, not int",
        ),
        (lambda: DatasetEntry("a", "a.wav").read(), "has no label"),
    ],
)
def test_invalid_arguments_are_rejected(call, message):
    with pytest.raises(InputError, match=message):
        call()
