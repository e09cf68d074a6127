"""Which faults an `envelope` model's probabilities and evidence support."""

from collections.abc import Mapping

from bearing_zoo.tasks.diagnosis.result import FAULT_NAMES, Evidence

LIKELY_PROBABILITY, UNLIKELY_PROBABILITY = 0.8, 0.3
_LIKELY_IF_PROMINENT = 0.7  # The model underrates a comb of low depth, however prominent it is.
_DOMINANCE_RATIO = 3  # Of two likely faults, one is named if the other's 1 - p is this many times its own.
_MIN_FAULT_DB = 3  # A skidding ball's smeared line may be this low. Below it, no fault is named.


def select_faults(evidence: Mapping[str, Evidence]) -> tuple[tuple[str, ...], str | None]:
    """Return the likely faults in descending order, or none and the reason if two of them conflict."""
    ranked = sorted(evidence, key=lambda fault: -evidence[fault].probability)
    likely = tuple(fault for fault in ranked if _is_likely(evidence[fault]))
    if len(likely) > 1:
        first, second = (1 - evidence[fault].probability for fault in likely[:2])
        if second <= _DOMINANCE_RATIO * max(first, 0.003):  # Smaller values are not calibrated.
            names = " and ".join(FAULT_NAMES[fault] for fault in likely)
            return (), f"Conflicting evidence: {names} signatures show alike. There may be several faults."
    return likely, None


def _is_likely(evidence: Evidence) -> bool:
    threshold = _LIKELY_IF_PROMINENT if evidence.is_prominent else LIKELY_PROBABILITY
    has_line = max(evidence.harmonics_db) >= _MIN_FAULT_DB
    return evidence.probability >= threshold and has_line and not evidence.lookalike
