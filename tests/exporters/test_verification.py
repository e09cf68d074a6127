import numpy as np
import pytest

from bearing_zoo.errors import InputError
from bearing_zoo.exporters.verification import compare_outputs

EXPECTED = {"probabilities": np.tile([0.75, 0.25], (100, 1))}


def flip_rows(count):
    return {"probabilities": np.where(np.arange(100)[:, None] < count, [0.25, 0.75], [0.75, 0.25])}


def test_compare_outputs_allows_changed_class_only_for_int8():
    assert compare_outputs(EXPECTED, flip_rows(1), tolerance=0.03, average_rows=True) == pytest.approx(0.005)
    with pytest.raises(InputError, match=r"by 0\.5,"):
        compare_outputs(EXPECTED, flip_rows(1), tolerance=1e-4)


@pytest.mark.parametrize(
    "actual",
    [flip_rows(20), {"probabilities": np.full((100, 2), np.nan)}, {"probabilities": np.ones((1, 2))}, {}],
)
def test_compare_outputs_rejects_invalid_outputs(actual):
    with pytest.raises(InputError):
        compare_outputs(EXPECTED, actual, tolerance=0.03, average_rows=True)
