"""Finding a fault in part of a recording, which the mean over all windows would hide."""

import re

import numpy as np

MIN_FRACTION = 0.3
BURST_LENGTH, MIN_BURST_COUNT = 10, 8
_HEALTHY_WORD = re.compile("healthy?|normal|baseline|ok(ay)?|good|nominal|undamaged|intact")
_NO_FAULT = re.compile(
    r"(no|non|not|without)(fault|defect|damage)(s|y|d|ive)?|(fault|defect|damage)(free|less)"
)
_NEUTRAL_WORDS = {"ball", "roller", "bearing", "bearings", "condition", "state", "data", "load", "hp", "rpm"}


def is_healthy_name(class_name: str) -> bool:
    """Return whether `class_name` says healthy and nothing else: `not_ok` and `inner_normal_load` do not."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", class_name).casefold())
    words = [word for word in words if word not in _NEUTRAL_WORDS]
    return bool(words and (all(map(_HEALTHY_WORD.fullmatch, words)) or _NO_FAULT.fullmatch("".join(words))))


def find_hidden_windows(window_classes: np.ndarray, top_class: int, class_names: list[str]) -> np.ndarray:
    """Return the indices of the windows that a verdict of `top_class` would wrongly pass as healthy.

    They count if they are `MIN_FRACTION` of the recording, or `MIN_BURST_COUNT` of `BURST_LENGTH` consecutive
    windows. If no class name says healthy, `top_class` may be the healthy one, so all other classes count.
    """
    healthy_classes = [i for i, name in enumerate(class_names) if is_healthy_name(name)] or [top_class]
    is_faulty = ~np.isin(window_classes, healthy_classes) & (top_class in healthy_classes)
    if is_faulty.sum() < max(2, MIN_FRACTION * len(is_faulty)):
        kernel = np.ones(BURST_LENGTH)
        is_burst_end = np.convolve(is_faulty, kernel) >= MIN_BURST_COUNT
        is_faulty &= np.convolve(is_burst_end, kernel, "valid") > 0
    return np.flatnonzero(is_faulty)
