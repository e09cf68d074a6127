import numpy as np
import pytest

from bearing_zoo.tasks.classification.intermittent import find_hidden_windows, is_healthy_name


@pytest.mark.parametrize("name", ["healthy", "Normal", "baseline_2", "OK", "NoFault", "ball_bearing_healthy"])
def test_healthy_names_are_recognized(name):
    assert is_healthy_name(name)


@pytest.mark.parametrize("name", ["abnormal", "not_ok", "unhealthy", "inner_normal_load", "ball", "0"])
def test_other_names_are_not_healthy(name):
    assert not is_healthy_name(name)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("class_names", [["ok", "worn"], ["a", "b"]])
def test_burst_is_found_among_scattered_errors(seed, class_names):
    window_classes = (np.random.default_rng(seed).random(3515) < 0.1).astype(int)
    assert not len(find_hidden_windows(window_classes, 0, class_names))
    window_classes[1000:1117] = 1
    assert (
        set(range(1000, 1117))
        <= set(find_hidden_windows(window_classes, 0, class_names))
        < set(range(990, 1127))
    )


@pytest.mark.parametrize(
    ("window_classes", "top_class", "expected"),
    [
        ([0], 0, []),
        ([0, 2, 0], 0, []),
        ([0, 1, 0, 1, 0], 0, []),
        ([0, 2, 0, 2, 0], 0, [1, 3]),
        ([2, 0, 2, 0, 2], 2, []),
    ],
)
def test_only_faulty_windows_under_a_healthy_verdict_count(window_classes, top_class, expected):
    class_names = ["normal_0hp", "normal_1hp", "inner"]
    assert find_hidden_windows(np.array(window_classes), top_class, class_names).tolist() == expected
