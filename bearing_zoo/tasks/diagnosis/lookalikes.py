"""Other sources whose lines can be mistaken for a fault's."""

from collections.abc import Callable

import numpy as np

from bearing_zoo.signal.quality import MAINS_FREQUENCIES_HZ
from bearing_zoo.tasks.diagnosis.result import LINE_DB

SIMILAR_HEIGHT_DB = 6
_MIN_ORDER = 0.25


def describe_shaft_harmonic(harmonic: int) -> str:
    return f"the shaft harmonic {harmonic}, which has a line (a longer recording may resolve them)"


def match_mains_hum(order: float, rpm: float, resolution: float) -> str | None:
    """Describe the mains frequency or its double that is within `resolution` of `order`, if there is one."""
    for hz in np.outer(MAINS_FREQUENCIES_HZ, (1, 2)).ravel():
        if abs(order - hz * 60 / rpm) < resolution:
            return f"electrical hum at {hz:g} Hz (another speed may resolve them)"
    return None


def match_lower_order(
    measure_height: Callable[[float], float], order: float, min_harmonic: int
) -> str | None:
    """Describe the comb of a lower order that contains the line at `order`, if there is one."""
    min_height = max(measure_height(order) - SIMILAR_HEIGHT_DB, LINE_DB)
    for harmonic in range(min_harmonic, int(order / _MIN_ORDER)):
        if all(measure_height(order * k / harmonic) > min_height for k in range(1, harmonic + 2)):
            return f"harmonic {harmonic} of something slower, at order {order / harmonic:.3f}"
    return None
