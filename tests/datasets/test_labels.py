import pytest

from bearing_zoo.datasets.labels import get_fault_location, map_labels
from bearing_zoo.errors import InputError

LOCATIONS = {
    "healthy": ["Normal", "baseline_1", "no fault", "ball bearing good"],
    "inner": ["inner_007", "IR021", "InnerRaceFault"],
    "ball": ["roller", "rolling_element"],
    "outer+ball": ["ball+outer", "OR007 + ball"],
    None: ["pump", "not inner", "inner or outer", "inner?", "healthy outer"],
}


@pytest.mark.parametrize("expected", LOCATIONS)
def test_get_fault_location_parses_common_spellings(expected):
    assert {get_fault_location(label) for label in LOCATIONS[expected]} == {expected}


def test_map_labels_keeps_fault_sizes_if_all_labels_are_classes():
    assert map_labels(["inner_007"], ["inner_007", "inner_014"])[1]["inner_014"] == "inner_014"


def test_map_labels_keeps_a_shared_class_without_a_location():
    expected = {"IR": "inner", "unbalance": "unbalance"}
    assert map_labels(expected, ["inner_007", "unbalance"])[0] == expected


@pytest.mark.parametrize("label", ["ball", "inner+outer", "pump"])
def test_map_labels_rejects_an_unmatched_label(label):
    with pytest.raises(InputError, match=r"matches none of the classes \(inner_007, outer_007\)"):
        map_labels(["inner", label], ["inner_007", "outer_007"])
