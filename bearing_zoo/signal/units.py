"""Units of acceleration and velocity, as people spell them."""

import re
import unicodedata
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from bearing_zoo.signal.recording import Recording

STANDARD_GRAVITY = 9.80665

_METERS = {
    "m": 1.0,
    "cm": 1e-2,
    "mm": 1e-3,
    "um": 1e-6,
    "μm": 1e-6,
    "in": 0.0254,
    "inch": 0.0254,
    "ft": 0.3048,
}
_ALIASES = {"ips": "in/s", "gal": "cm/s2"}
_GRAVITIES = {"g": 1.0, "gs": 1.0, "g's": 1.0, "gn": 1.0, "mg": 1e-3}


class Unit(NamedTuple):
    """`scale` converts to m/s if `is_velocity`, and otherwise to m/s²."""

    scale: float
    is_velocity: bool = False


def find_unit(name: str) -> Unit | None:
    """Parse a `name` such as `g`, `m/s²` or `mm/s`. Return None for any other quantity, such as `V`."""
    name = re.sub(r"[\s^*·()\[\]]", "", unicodedata.normalize("NFKC", name).casefold()).replace("\u2212", "-")
    if name in _GRAVITIES:
        return Unit(_GRAVITIES[name] * STANDARD_GRAVITY)
    match = re.fullmatch(r"(\w+?)(?:(/s|s-1)|/s2|/s/s|s-2)", _ALIASES.get(name, name).replace("sec", "s"))
    return Unit(_METERS[match[1]], bool(match[2])) if match and match[1] in _METERS else None


def convert_to_g(recording: Recording, unit: Unit) -> Recording:
    """Return the acceleration in g, from a recording in `unit`. A velocity is differentiated."""
    signal = recording.signal
    if unit.is_velocity:
        # A finite difference would attenuate high frequencies, and the FFT would add a step at the ends.
        angular_frequencies = np.arange(1, len(signal), dtype=np.float32) * (np.pi / recording.seconds)
        signal = -fft.idst(np.append(fft.dct(signal)[1:] * angular_frequencies, np.float32(0)))
    return replace(recording, signal=signal * np.float32(unit.scale / STANDARD_GRAVITY))
