"""Advice for an out-of-distribution recording, or one whose class changes over time."""

import math
from itertools import permutations

import numpy as np

from bearing_zoo.models.card import ModelCard

UNITS_PER_G = {"g": 1.0, "m/s²": 9.80665, "in/s²": 386.089, "mg": 1000.0, "mm/s²": 9806.65}
_UNIT_TOLERANCE_DB = 5.0  # A machine's level varies this much with its load.
_FINETUNE_ADVICE = "fine-tune the model on labeled recordings of this machine (bearing-zoo finetune)"
UNKNOWN_CLASS_ADVICE = (
    "It resembles none of the classes that the model was trained on. "
    f"Use bearing-zoo diagnose, or {_FINETUNE_ADVICE}."
)


def describe_level_mismatch(gain_db: float, card: ModelCard, scale: float) -> str:
    """For a familiar spectrum that is `gain_db` too high after it was multiplied by `scale`."""
    gain = 10 ** (gain_db / 20)
    size = f"{gain:.3g} times higher" if gain > 1 else f"{1 / gain:.3g} times lower"
    cause = f"Its spectrum is familiar, but its level is {size} than in training."
    model_unit = (card.unit or "").replace("^2", "²").replace("s2", "s²")
    # If the card has no unit, assume that either the model or the recording is in g.
    errors_db = {
        (actual, expected): abs(20 * math.log10(gain / scale * UNITS_PER_G[expected] / UNITS_PER_G[actual]))
        for actual, expected in permutations(UNITS_PER_G, 2)
        if expected == model_unit or (not model_unit and "g" in (actual, expected))
    }
    if errors_db and min(errors_db.values()) <= _UNIT_TOLERANCE_DB:
        actual, expected = min(errors_db, key=errors_db.__getitem__)
        return (
            f"{cause} The unit looks like {actual} where the model expects {expected}: "
            f"if so, pass --scale {UNITS_PER_G[expected] / UNITS_PER_G[actual]:.4g}."
        )
    return (
        f"{cause} Check the sensor's gain, and convert to {card.unit or 'the unit used in training'} "
        f"with --scale. If the level is right, {_FINETUNE_ADVICE}."
    )


def describe_assumed_speed(metadata: dict) -> str | None:
    """For a recording without a speed, if the model needs one and its training speeds span more than 5 %."""
    low, high = metadata["rpm_range"] or (1, 1)
    if metadata["reference_rpm"] and high > 1.05 * low:
        return f"No speed was given, so {metadata['reference_rpm']:.0f} rpm was assumed. Pass --rpm."
    return None


def describe_intermittent(name: str, top_name: str, start_seconds: np.ndarray, window_count: int) -> str:
    """For a recording of class `top_name` on average, whose windows at `start_seconds` are mostly `name`."""
    return (
        f"On average it is {top_name}, but {len(start_seconds):,} of {window_count:,} windows, from "
        f"{start_seconds[0]:.1f} s to {start_seconds[-1]:.1f} s, are not: most of those are {name}. "
        "Use --per-window to locate them."
    )


def describe_spectrum_mismatch(sample_rate: float, card: ModelCard) -> str:
    """For a spectrum that no gain would make familiar, recorded at `sample_rate`."""
    cause = "Its spectrum is unlike those the model was trained on."
    if card.sample_rate and sample_rate < 0.9 * card.sample_rate:
        cause += f" At {sample_rate:g} Hz it lacks the top of the band of a {card.sample_rate:g} Hz model."
    return (
        f"{cause} Check the channel and the sample rate. Then {_FINETUNE_ADVICE}, "
        "or use bearing-zoo diagnose, which needs none."
    )
