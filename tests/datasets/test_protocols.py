"""Each sample's value is its index, so a window shows where it came from."""

from itertools import combinations

import numpy as np
import pytest

from bearing_zoo.datasets.protocols import WINDOW_LAYOUTS, PaperProtocol, StrictProtocol
from bearing_zoo.signal.augmentation import Augmentation
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.recording import Recording

SAMPLE_COUNT = 112_640
RAMPS = {
    load: [Recording(np.arange(SAMPLE_COUNT, dtype="float32") + load * 1e6, 12_000)] * 2 for load in (0, 1)
}


def create_parts(protocol, test_load=0):
    train, validation = protocol.create_training_data(Noise(), Augmentation(), test_load)
    return (
        train.sample_epoch(np.random.default_rng(0)),
        validation,
        protocol.create_scoring_windows(Noise(), test_load, "test"),
    )


@pytest.mark.parametrize("seed", range(3))
def test_strict_parts_are_disjoint(seed):
    train, validation, test = create_parts(StrictProtocol(RAMPS, WINDOW_LAYOUTS["gmnr"], 0, seed))
    assert len(train) == 2 * 329
    assert train.x.max() < 0.6 * SAMPLE_COUNT <= validation.x.min().round()
    assert validation.x.max() < 0.8 * SAMPLE_COUNT <= test.x.min()
    assert test.x[1, 0, 0] - test.x[0, 0, 0] == 128


def test_strict_resamples_parts_separately_and_validates_at_the_training_load():
    signal = np.zeros(SAMPLE_COUNT, "float32")
    signal[SAMPLE_COUNT * 4 // 5 :] = 1e6
    protocol = StrictProtocol({0: [Recording(signal, 48_000)], 1: RAMPS[1]}, WINDOW_LAYOUTS["gcos"], 0, 0)
    train, validation, _ = create_parts(protocol, test_load=1)
    assert not train.x.any() and not validation.x.any()
    assert len(protocol.get_class_signals(0, "test")[0][0]) == SAMPLE_COUNT // 5 // 4


@pytest.mark.parametrize(
    ("layout", "test_load", "counts"),
    [
        ("gcos", 0, (60, 19, 20)),
        ("gcos", 1, (99, 33, 33)),
        ("gmnr", 0, (329, 0, 141)),
        ("gmnr", 1, (329, 0, 470)),
    ],
)
def test_paper_protocol_has_the_published_window_counts(layout, test_load, counts):
    split = create_parts(PaperProtocol(RAMPS, WINDOW_LAYOUTS[layout], 0, 0), test_load)
    starts = [set(part.x[part.y == 1, 0, 0]) for part in split]
    assert tuple(map(len, starts)) == counts
    assert not any(a & b for a, b in combinations(starts, 2))
    assert all(start % 1e6 % WINDOW_LAYOUTS[layout].hop == 0 for start in set.union(*starts))
    assert max(starts[0]) < 1e6 and min(starts[2]) >= test_load * 1e6


def test_design_windows_come_from_the_training_part():
    default, design = (
        create_parts(PaperProtocol(RAMPS, WINDOW_LAYOUTS["gmnr"], 0, 0, flag)) for flag in (False, True)
    )
    assert set(design[0].x[:, 0, 0]) | set(design[1].x[:, 0, 0]) == set(default[0].x[:, 0, 0])
    np.testing.assert_array_equal(design[2].x, default[2].x)


@pytest.mark.parametrize("protocol", [PaperProtocol, StrictProtocol])
def test_seed_determines_the_noise(protocol):
    a, b, c = (
        protocol(RAMPS, WINDOW_LAYOUTS["gcos"], 0, s)
        .create_scoring_windows(Noise("gaussian", 0), 0, "test")
        .x
        for s in (1, 1, 2)
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)
