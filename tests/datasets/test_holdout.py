from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from bearing_zoo.datasets.base import Dataset, DatasetEntry, DatasetInfo
from bearing_zoo.datasets.holdout import split_dataset
from bearing_zoo.errors import InputError
from bearing_zoo.signal.recording import Recording


def create_dataset(sizes="123", conditions="xyz", labels=("inner_7", "outer_7"), seed=0):
    """Each label has one bearing of each size, recorded in each condition. A source is `size condition`."""
    rng = np.random.default_rng(seed)
    entries = []
    for label, size, condition in product(labels, sizes, conditions):
        recording = Recording(rng.standard_normal(6000, "float32"), 12_000, source=size + condition)
        entries.append(
            DatasetEntry(recording.source, recording, label, label + size, condition, bearing_model=size)
        )
    return Dataset(DatasetInfo("rig", list), tuple(entries))


def collect_sources(split, index, *parts):
    return {segment.parent.recording.source[index] for part in parts for segment in split.parts[part]}


@pytest.mark.parametrize(("hold_out", "index"), [("bearing", 0), ("bearing_model", 0), ("condition", 1)])
def test_seeds_rotate_through_values_that_training_lacks(hold_out, index):
    dataset, tested = create_dataset(), set()
    for seed in range(3):
        split = split_dataset(dataset, hold_out, seed=seed)
        [value] = collect_sources(split, index, "test")
        assert value not in collect_sources(split, index, "train", "validation")
        assert ("test bearings are training bearings" in split.description) == (hold_out == "condition")
        tested.add(value)
    assert len(tested) == 3


@pytest.mark.parametrize(
    ("sizes", "conditions", "expected"),
    [
        ("12", "xy", "by bearing"),
        ("1", "xy", "by condition"),
        ("1", "xxx", "by whole"),
        ("1", "x", "in time"),
    ],
)
def test_auto_selects_the_strictest_split_with_disjoint_complete_parts(sizes, conditions, expected):
    split = split_dataset(create_dataset(sizes, conditions))
    assert split.description.startswith(f"Split {expected}")
    assert all(len({segment.parent.label for segment in part}) == 2 for part in split.parts.values())
    for a, b in combinations([segment for part in split.parts.values() for segment in part], 2):
        assert a.parent is not b.parent or a.stop <= b.start or b.stop <= a.start


def test_auto_holds_out_bearings_of_the_classes_that_have_several():
    dataset = create_dataset()
    dataset = replace(dataset, entries=dataset.entries + create_dataset("1", "x", ["healthy"], 1).entries)
    assert "by group, for inner_7, outer_7" in split_dataset(dataset).description
    with pytest.raises(InputError, match=r"rig: .* leaves the class 'healthy' without training data"):
        split_dataset(dataset, "bearing")


def test_time_split_and_test_values_are_applied():
    dataset = create_dataset("12")
    assert {(s.start, s.stop) for s in split_dataset(dataset, "time").parts["test"]} == {(4800, 6000)}
    assert collect_sources(split_dataset(dataset, "condition", test_values=["y", "z"]), 1, "train") == {"x"}


def test_test_dataset_is_mapped_by_fault_location():
    split = split_dataset(create_dataset("1"), test_dataset=create_dataset("9", "x", ["IR"], seed=1))
    assert [(s.parent.label, s.start, s.stop) for s in split.parts["test"]] == [("inner", 0, 6000)]
    assert {segment.parent.label for segment in split.parts["train"]} == {"inner", "outer"}
    assert "fault locations" in split.description and "has no outer" in split.description


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_dataset": create_dataset("1", "x")}, "shares its file or its samples"),
        ({"test_dataset": create_dataset("1", "x", ["ball"], 1)}, "'ball' matches none"),
        ({"hold_out": "condition"}, "no condition of x"),
        ({"hold_out": "condition", "test_values": ["y"]}, "must be among x"),
        ({"hold_out": "load"}, "must be one of"),
        ({"test_values": ["x"]}, "requires hold_out"),
        ({"hold_out": "time", "window_length": 2048}, "0 unseen"),
    ],
)
def test_impossible_split_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        split_dataset(create_dataset("1", "x"), **options)
