import pytest

import bearing_zoo as bz
from bearing_zoo.backend.flops import count_flops


@pytest.mark.parametrize(
    ("name", "multiply_adds"),
    [
        ("bp", 1024 * 256 + 256 * 128 + 128 * 10),
        ("lstm", 32 * (32 + 64) * 4 * 64 + 64 * 10),
        ("cnn1d", 1024 * 7 * 128 + 256 * 5 * 128 * (128 + 64) + 64 * 128 + 128 * 10),
    ],
)
def test_count_flops_matches_analytic_count(name, multiply_adds):
    assert count_flops(bz.create_model(name)) == 2 * multiply_adds
