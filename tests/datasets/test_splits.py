import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import soundfile

from bearing_zoo.datasets.provenance import count_seen_samples, create_provenance_entry, get_trained_groups
from bearing_zoo.datasets.splits import split_recordings
from bearing_zoo.datasets.user_data import UserDataset, read_user_dataset
from bearing_zoo.errors import InputError
from bearing_zoo.signal.recording import LabeledRecording, Recording

SAMPLE_RATE = 12_000
rng = np.random.default_rng(0)


def create_item(label, windows=10, group=None):
    return LabeledRecording(
        Recording(rng.standard_normal(1024 * windows, "float32"), SAMPLE_RATE), label, group
    )


def create_split(items, seed=0, seen=None):
    return split_recordings(items, seen or [0] * len(items), SAMPLE_RATE, seed)


@pytest.mark.parametrize("seed", range(40))
def test_parts_share_no_sample_and_each_has_every_class(seed):
    case_rng = np.random.default_rng(seed)
    items = [
        create_item(
            label, case_rng.integers(6, 12), case_rng.choice([None, "p", "q", "r"]) if seed % 2 else None
        )
        for label in "abc"
        for _ in range(case_rng.integers(1, 7))
    ]
    data_split = create_split(items, seed)
    for a, b in combinations([s for part in data_split.parts.values() for s in part], 2):
        assert a.parent is not b.parent or a.stop <= b.start or b.stop <= a.start
    assert all({s.parent.label for s in part} == set("abc") for part in data_split.parts.values())
    if data_split.tests_new_bearings:
        trained = {s.parent.group for part in ("train", "validation") for s in data_split.parts[part]} - {
            None
        }
        assert trained.isdisjoint(s.parent.group for s in data_split.parts["test"])


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([create_item(label, group=group) for label in "ab" for group in "pq"], "by group"),
        ([create_item(label) for label in "aaabbb"], "by whole recording. The test bearings may be"),
        ([create_item(label) for label in "aaaaabb"], "in time"),
        ([create_item("a", 5), *(create_item("b", 1) for _ in range(3))], "in time"),
    ],
)
def test_split_uses_the_strictest_possible_method(items, expected):
    assert expected in create_split(items).description


def collect_groups(data_split, parts, label):
    return {s.parent.group for part in parts for s in data_split.parts[part] if s.parent.label == label}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("count", "method"), [(1, "in time, 60/20/20"), (4, "by whole recording")])
def test_single_group_class_keeps_other_classes_grouped(seed, count, method):
    items = [create_item(label, group=f"{label}{index % 3}") for label in "ab" for index in range(9)]
    data_split = create_split(items + [create_item("c", group="c0") for _ in range(count)], seed)
    for label in "ab":
        tested = collect_groups(data_split, ["test"], label)
        assert tested and tested.isdisjoint(collect_groups(data_split, ["train", "validation"], label))
    assert f"by group, for a, b. Split {method}, for c, as it has only one group" in data_split.description
    assert ("fewer than three" in data_split.description) == (count < 3)


def test_trained_groups_are_not_test_groups():
    items = [
        create_item(label, group=group) for label in "ab" for group in ("Pump 1", "Pump 2") for _ in range(2)
    ]
    first = create_split(items)
    trained_groups = get_trained_groups(first.create_records())
    for seed in range(5):
        second = split_recordings(items, [0] * 8, SAMPLE_RATE, seed, trained_groups)
        assert collect_groups(second, ["test"], "a") == collect_groups(first, ["test"], "a")
    description = split_recordings(items, [0] * 8, SAMPLE_RATE, 0, {"pump 1", "pump 2"}).description
    assert (
        "by whole recording, as each class has only groups that the model was already trained" in description
    )


@pytest.mark.parametrize("file_count", [2, 4])
def test_channels_and_copies_of_one_file_stay_in_one_part(tmp_path, file_count):
    rows = ["file,label,channel,rate"]
    for label in "ab":
        for name in (f"{label}{index}" for index in range(file_count)):
            samples = rng.normal(0, 0.1, (10_240, 2))
            soundfile.write(tmp_path / f"{name}.wav", samples, SAMPLE_RATE, "PCM_16")
            np.savetxt(tmp_path / f"{name}.csv", 9.81 * samples, "%.3f", ",")
            rows += [
                f"{name}.{suffix},{label},{channel},{SAMPLE_RATE}"
                for suffix, channel in (("wav", 0), ("csv", 0), ("csv", 1))
            ]
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    dataset = read_user_dataset(tmp_path / "manifest.csv")
    dataset.drop_unusable(SAMPLE_RATE)
    for seed in range(5):
        data_split = create_split(dataset.recordings, seed)
        assert ("in time" in data_split.description) == (file_count < 3)
        for a in data_split.parts["test"]:
            for b in data_split.get_seen_segments():
                assert a.parent.recording.source[:-4] != b.parent.recording.source[:-4] or a.start >= b.stop


def test_overlapping_excerpts_are_cut_on_one_time_axis():
    original = create_item("a", 60)
    starts = {
        replace(
            original, recording=Recording(2 * original.recording.signal[start : start + 30_000], SAMPLE_RATE)
        ): start
        for start in (20_000, 0, 31_440)
    }
    data_split = create_split([*starts, create_item("b")])
    training_stop = max(
        starts[s.parent] + s.stop for s in data_split.get_seen_segments() if s.parent in starts
    )
    test_start = min(starts[s.parent] + s.start for s in data_split.parts["test"] if s.parent in starts)
    assert training_stop == test_start == 0.8 * 60 * 1024


def test_converted_copy_is_dropped_or_refused():
    original = create_item("a", 30)
    excerpt = Recording(3 - 50 * original.recording.signal[4321:20_000], SAMPLE_RATE).resample(44_100)
    dataset = UserDataset([LabeledRecording(excerpt, "a"), original])
    dataset.drop_unusable(SAMPLE_RATE)
    assert dataset.recordings == [original]
    with pytest.raises(InputError, match="two labels"):
        UserDataset([LabeledRecording(excerpt, "b"), original]).drop_unusable(SAMPLE_RATE)


def test_fault_injected_into_a_recording_is_not_a_copy():
    healthy = create_item("healthy")
    signal = healthy.recording.signal + np.sin(2.0 * np.arange(10_240), dtype="float32")
    dataset = UserDataset([healthy, LabeledRecording(Recording(signal, SAMPLE_RATE), "faulty")])
    dataset.drop_unusable(SAMPLE_RATE)
    assert len(dataset.recordings) == 2


def test_card_size_is_bounded(monkeypatch):
    monkeypatch.setattr("bearing_zoo.datasets.provenance._LANDMARK_BUDGET", 8)
    records = create_split([create_item("a", 200), create_item("b", 200)]).create_records()
    assert len(json.dumps(records)) < 2 * 350


@pytest.mark.parametrize("label", [None, np.nan, "nan", ""])
def test_missing_label_is_refused(label):
    with pytest.raises(InputError, match="array 1: has no label"):
        read_user_dataset((rng.standard_normal((2, 2048)), ["a", label]), SAMPLE_RATE)


@pytest.mark.parametrize("group", [None, np.nan, " "])
def test_partly_filled_groups_are_refused(group):
    with pytest.raises(InputError, match="has no group"):
        read_user_dataset([create_item("a", group="p"), create_item("a", group=group)])


def test_group_spellings_are_unified():
    dataset = read_user_dataset([create_item("a", group=group) for group in ("Pump 1", "pump  1 ", 0)])
    assert [item.group for item in dataset.recordings] == ["Pump 1", "Pump 1", "0"]


def test_seen_samples_are_never_test_data():
    items = [create_item(label) for label in "aaaabbbb"]
    seen = [10_240, 10_240, 10_240, 0] * 2
    for seed in range(5):
        assert {s.parent for s in create_split(items, seed, seen).parts["test"]} == {items[3], items[7]}
    with pytest.raises(InputError, match="0 unseen test windows"):
        create_split(items, seen=[10_240] * 8)


def test_error_names_a_class_that_is_too_short():
    with pytest.raises(InputError, match="Class 'b' has 0 unseen"):
        create_split([create_item("a"), create_item("b", 3)])


def test_fingerprint_matches_truncated_copies_but_not_shared_silence():
    first, other = (
        np.concatenate([np.zeros(5000, "float32"), create_item("a").recording.signal]) for _ in range(2)
    )
    trained_on = [create_provenance_entry(Recording(first[:12_000], SAMPLE_RATE), 11_000)]
    copies = [Recording(signal, SAMPLE_RATE) for signal in (first, first[:10_000], other)]
    assert count_seen_samples(copies, trained_on) == [11_000, 10_000, 0]


def test_drop_unusable_reports_duplicates_and_short_recordings():
    a, b = create_item("a"), create_item("b")
    short = LabeledRecording(Recording(np.arange(500, dtype="float32"), SAMPLE_RATE, source="short.wav"), "a")
    dataset = UserDataset([a, b, LabeledRecording(a.recording, "a"), short])
    dataset.drop_unusable(SAMPLE_RATE)
    assert dataset.recordings == [a, b]
    assert "repeats" in dataset.notes[0] and next(iter(dataset.errors)).startswith(
        "short.wav: is shorter than one window"
    )
    with pytest.raises(InputError, match="two labels"):
        UserDataset([a, LabeledRecording(a.recording, "b")]).drop_unusable(SAMPLE_RATE)


def test_read_user_dataset_accepts_a_pair_or_a_mapping():
    x = rng.standard_normal((4, 1024, 1))
    for data in ((x, np.array([0, 0, 1, 1])), {0: [x[0], x[1]], 1: [x[2], x[3]]}):
        assert [item.label for item in read_user_dataset(data, SAMPLE_RATE).recordings] == list("0011")
    with pytest.raises(InputError, match="one label for each"):
        read_user_dataset((x, [0, 1]), SAMPLE_RATE)


def test_split_resolves_the_sample_rate_from_each_speed():
    items = [replace(create_item(label), rpm=rpm) for label, rpm in (("a", 1200), ("b", 2400))]
    test_part = split_recordings(items, [0, 0], lambda rpm: 10 * rpm, 0, window_length=512).parts["test"]
    assert [len(segment.resample_signal(lambda rpm: 10 * rpm)) for segment in test_part] == [2048, 4096]


@pytest.mark.parametrize(
    ("count", "length", "test_length"), [(1, 2100, 1027), (1, 10_240, 2048), (2, 1024, 1024)]
)
def test_split_without_validation_needs_only_two_windows(count, length, test_length):
    signals = rng.standard_normal((2 * count, length), "float32")
    items = [
        LabeledRecording(Recording(signal, SAMPLE_RATE), "ab"[i % 2]) for i, signal in enumerate(signals)
    ]
    parts = split_recordings(items, [0] * len(items), SAMPLE_RATE, 0, needs_validation=False).parts
    lengths = {part: [s.stop - s.start for s in segments] for part, segments in parts.items()}
    assert lengths == {
        "train": [count * length - test_length] * 2,
        "validation": [],
        "test": [test_length] * 2,
    }


def test_drop_unusable_keeps_a_recording_of_exactly_one_window():
    dataset = read_user_dataset({"a": np.random.default_rng(0).normal(size=1000)}, 48_828)
    dataset.drop_unusable(48_828, 1000)
    assert not dataset.errors
