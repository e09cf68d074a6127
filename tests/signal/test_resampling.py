import numpy as np
import pytest
from scipy.signal import resample_poly

from bearing_zoo.signal.resampling import resample_signal

RATIOS = [(1, 4), (2, 8), (3, 3), (15, 32), (40, 147), (475, 1933), (7, 2), (100, 1), (1, 2000), (1999, 2000)]


@pytest.mark.parametrize("shape", [(1,), (37,), (10_001,), (600, 3)])
@pytest.mark.parametrize(("up", "down"), RATIOS)
def test_resample_signal_matches_scipy(up, down, shape):
    signal = np.random.default_rng(0).normal(3, 1, shape).astype(np.float32)
    actual = resample_signal(signal, up, down)
    assert actual.dtype == np.float32
    expected = resample_poly(signal.astype(np.float64), up, down, padtype="mean")
    np.testing.assert_allclose(actual, expected, atol=5e-6)
