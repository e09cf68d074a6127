import numpy as np
import pytest
from scipy import constants

from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.units import Unit, convert_to_g, find_unit


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["g", "G", "[g]"], Unit(constants.g)),
        (["mg"], Unit(constants.g / 1000)),
        (["m/s2", "m/s²", "m/s^2", "m s⁻²", "M/S/S", "m/sec**2"], Unit(1)),
        (["mm/s", "mm/sec"], Unit(0.001, is_velocity=True)),
        (["ips", "in/s"], Unit(constants.inch, is_velocity=True)),
        (["V", "mV", "counts", "µm", "mm", "ms"], None),
    ],
)
def test_find_unit(names, expected):
    for name in names:
        assert find_unit(name) == (expected and pytest.approx(expected)), name


@pytest.mark.parametrize("frequency", [24.7, 900.3])
def test_convert_to_g_differentiates_velocity(frequency):
    phase = 2 * np.pi * frequency * np.arange(2560) / 2560 + 1
    actual = convert_to_g(Recording(np.sin(phase).astype(np.float32), 2560), find_unit("m/s")).signal
    amplitude = 2 * np.pi * frequency / constants.g
    np.testing.assert_allclose(actual[50:-50], amplitude * np.cos(phase)[50:-50], atol=0.02 * amplitude)
