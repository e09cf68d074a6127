import numba
import numpy as np
import pytest

from bearing_zoo.backend.kernels.simd import LANES, compute_tanh, load_vector, multiply_add, store_vector


@pytest.mark.parametrize("row_count", [1, 3, 4, 10])
@pytest.mark.parametrize("accumulates", [False, True])
def test_multiply_add_matches_numpy_and_writes_only_its_rows(row_count, accumulates):
    rng = np.random.default_rng(row_count)
    a, b = rng.standard_normal((row_count, 7), np.float32), rng.standard_normal((7, 32), np.float32)
    buffer = rng.standard_normal((row_count + 4, 32), np.float32)
    addend = buffer[:row_count] if accumulates else buffer[-1:]
    expected = np.vstack([a.astype(float) @ b + addend, buffer[row_count:]])
    multiply_add(a, b, addend, buffer[:row_count])
    np.testing.assert_allclose(buffer, expected, atol=1e-5)


def test_tanh_is_accurate_and_propagates_nan():
    @numba.njit
    def apply_tanh(x):
        for i in range(0, len(x), LANES):
            store_vector(x, (i,), compute_tanh(load_vector(x, (i,))))

    x = np.float32([*np.linspace(-12, 12, 16_000 - 4), np.nan, np.inf, -np.inf, 1e30])
    expected = np.tanh(x.astype(float))
    apply_tanh(x)
    np.testing.assert_allclose(x, expected, atol=1e-6)
