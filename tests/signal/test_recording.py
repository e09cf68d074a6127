import numpy as np
import pytest

from bearing_zoo import InputError, Recording


def test_resample_rejects_extreme_ratio():
    with pytest.raises(InputError, match=r"pump: a sample rate of 0.02 Hz is too far"):
        Recording(np.ones(2000), 0.02, source="pump").resample(12_000)
