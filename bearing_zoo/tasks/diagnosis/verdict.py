"""From a model's findings to a verdict with its reason, after the checks that need no model."""

from collections.abc import Mapping
from dataclasses import replace

from bearing_zoo.signal.quality import find_signal_problem
from bearing_zoo.signal.recording import Recording
from bearing_zoo.tasks.diagnosis.health_guards import find_health_objection
from bearing_zoo.tasks.diagnosis.result import (
    FAULT_NAMES,
    HEALTHY,
    LINE_DB,
    MIN_REVOLUTIONS,
    UNCERTAIN,
    Evidence,
    Findings,
)

MIN_SAMPLE_RATE = 10_000
_SPORADIC_FRACTION = 0.1  # A fault in a smaller fraction of the segments is ignored unless it has a line.
_MAX_TRACKED_SAMPLES = 2**21  # Bounds the memory for resampling the signal to a constant speed.


def decide_verdict(findings: Findings, recording: Recording) -> tuple[str, str]:
    """Return the verdict and its reason. Only a prominent fault signature overrides a signal problem."""
    if findings.revolutions < MIN_REVOLUTIONS:
        return UNCERTAIN, (
            f"Too few revolutions: {findings.revolutions:.1f}, and {MIN_REVOLUTIONS} are needed. "
            "Record for longer."
        )
    if not (findings.faults and findings.evidence[findings.faults[0]].is_prominent):
        seconds = findings.profiles[0].times[0], findings.profiles[-1].times[-1]  # Without any standstill.
        signal = recording.signal[slice(*(round(x * recording.sample_rate) for x in seconds))]
        if problem := find_signal_problem(replace(recording, signal=signal)):
            return UNCERTAIN, problem
    if findings.faults:
        return findings.faults[0], _describe_faults(findings)
    if objection := findings.uncertainty or _find_objection(findings, recording) or findings.reservation:
        return UNCERTAIN, objection
    return HEALTHY, "No race or ball signature was found."


def explain_uncertainty(
    evidence: Mapping[str, Evidence], segment_fractions: Mapping[str, float], max_probability: float
) -> str | None:
    """Return why a fault that is not named cannot be ruled out, or None.

    `segment_fractions` has the fraction of the segments in which each fault is likely.
    """
    for fault, item in sorted(evidence.items(), key=lambda entry: -entry[1].probability):
        name, fraction = FAULT_NAMES[fault], segment_fractions[fault]
        if item.lookalike:
            return f"The {name} order ({item.expected_order:.3f}) can't be told from {item.lookalike}."
        if 0 < fraction < 1 and (fraction >= _SPORADIC_FRACTION or max(item.harmonics_db) >= LINE_DB):
            percentage = f"{fraction:.0%}" if fraction >= 0.01 else f"{fraction:.1%}"
            return f"Conflicting evidence: the {name} signature shows in only {percentage} of the recording."
        if item.probability >= max_probability:
            return f"The {name} signature is too weak to name. Record for longer, or nearer to the bearing."
    return None


def _find_objection(findings: Findings, recording: Recording) -> str | None:
    if recording.sample_rate < MIN_SAMPLE_RATE * 0.999:  # A rate read from time stamps is a little off.
        return (
            f"No signature was found, but {recording.sample_rate:g} Hz may miss the resonances that a fault "
            f"excites. Record at {MIN_SAMPLE_RATE} Hz or more."
        )
    max_seconds = _MAX_TRACKED_SAMPLES / recording.sample_rate
    parts = (part for profile in findings.profiles for part in profile.split(max_seconds))
    objections = (find_health_objection(part.resample_recording(recording), part.mean_rpm) for part in parts)
    return next(filter(None, objections), None)


def _describe_faults(findings: Findings) -> str:
    fault, *others = findings.faults
    evidence = findings.evidence[fault]
    if fault == "ball" and evidence.depth is not None and evidence.harmonics_db[0] < LINE_DB:
        reason = (
            "Strong impacts come with cage harmonics or a smear at the ball order, as from a damaged ball."
        )
    else:
        reason = (
            f"Impacts repeat at the {FAULT_NAMES[fault]} order ({evidence.found_order:.2f} found, "
            f"{evidence.expected_order:.2f} expected), {max(evidence.harmonics_db):.0f} dB above the floor "
            f"in the band {evidence.band_hz[0]:.0f}-{evidence.band_hz[1]:.0f} Hz."
        )
    return reason + "".join(f" A weaker {FAULT_NAMES[other]} signature shows too." for other in others)
