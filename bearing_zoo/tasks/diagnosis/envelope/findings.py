"""From a recording at a stated speed to the findings of an `envelope` model."""

import math
from collections.abc import Sequence

import keras
import numpy as np
from scipy.special import expit

from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import FAULTS, FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import Speed, SpeedProfile
from bearing_zoo.tasks.diagnosis.envelope.analysis import SegmentAnalysis, analyze_segments, count_revolutions
from bearing_zoo.tasks.diagnosis.envelope.evidence import extract_evidence, get_envelope_spectrum
from bearing_zoo.tasks.diagnosis.envelope.verdict import (
    LIKELY_PROBABILITY,
    UNLIKELY_PROBABILITY,
    select_faults,
)
from bearing_zoo.tasks.diagnosis.result import Curve, Findings
from bearing_zoo.tasks.diagnosis.verdict import explain_uncertainty

_MIN_RPM = 0.94 * 300
_MAX_SAMPLE_RATE = 128_000
_MIN_SPEED_SUPPORT = 0.5  # Below this, the shaft harmonics say little about the speed.


def collect_findings(
    model: keras.Model, recording: Recording, speed: Speed, bearings: Sequence[FaultOrders]
) -> Findings:
    """Analyze `recording` in segments, and take the evidence from the one with the likeliest fault."""
    if not isinstance(speed, float) or speed < _MIN_RPM or len(bearings) > 1:
        raise InputError(
            f"{recording.source}: an envelope model needs one speed of at least 300 rpm, and the bearing's "
            "orders. Omit --model (model=) to use the default model."
        )
    orders, profile = bearings[0], SpeedProfile.from_constant(speed, 0, recording.seconds)
    sample_rate = recording.sample_rate / math.ceil(recording.sample_rate / _MAX_SAMPLE_RATE)
    recording = recording if sample_rate == recording.sample_rate else recording.resample(sample_rate)
    logits, speed_points = [], []
    best_segments: dict[str, SegmentAnalysis] = {}
    for analysis in analyze_segments(model, recording, speed, orders):
        logits.append(analysis.logits)
        speed_points += [
            (x / sample_rate, speed * analysis.speed) for x in (analysis.segment.start, analysis.segment.stop)
        ]
        for index, fault in enumerate(FAULTS):
            if fault not in best_segments or analysis.logits[index] > best_segments[fault].logits[index]:
                best_segments[fault] = analysis
    if not np.isfinite(logits).all():
        raise InputError(f"{recording.source}: its values overflow the model. Export it in another unit.")

    by_segment = expit(np.array(logits, np.float64))
    probabilities = dict(zip(FAULTS, by_segment.mean(axis=0).tolist(), strict=True))
    fractions = dict(zip(FAULTS, (by_segment >= LIKELY_PROBABILITY).mean(axis=0).tolist(), strict=True))
    top_fault = max(FAULTS, key=probabilities.__getitem__)
    # An intermittent fault has a low mean probability, but its segment is the one to show.
    if probabilities[top_fault] <= UNLIKELY_PROBABILITY and any(fractions.values()):
        top_fault = max(FAULTS, key=fractions.__getitem__)
    analysis = best_segments[top_fault]
    rpm = speed * float(analysis.speed)
    evidence = {f: extract_evidence(analysis, f, probabilities[f], orders, sample_rate, rpm) for f in FAULTS}
    faults, conflict = select_faults(evidence)
    top_fault = faults[0] if faults else top_fault
    return Findings(
        evidence,
        faults,
        uncertainty=conflict or explain_uncertainty(evidence, fractions, UNLIKELY_PROBABILITY),
        top_fault=top_fault,
        envelope=get_envelope_spectrum(analysis, top_fault),
        evidence_seconds=(analysis.segment.start / sample_rate, analysis.segment.stop / sample_rate),
        segment_count=len(by_segment),
        revolutions=count_revolutions(recording, speed),
        orders=orders,
        rpm=rpm,
        speed_basis=_describe_speed_basis(analysis),
        speed_curve=Curve(*np.transpose(speed_points)),
        profiles=[profile],
    )


def _describe_speed_basis(analysis: SegmentAnalysis) -> str:
    if analysis.support >= _MIN_SPEED_SUPPORT:
        return "from shaft harmonics"
    if math.isclose(analysis.speed, 1, abs_tol=1e-4):
        return "as stated, with no shaft harmonics to refine it"
    return "a best fit, with no clear shaft harmonics"
