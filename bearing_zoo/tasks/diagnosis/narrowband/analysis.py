"""From a recording and what is known of its speed and bearing to the findings of a `narrowband` model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from bearing_zoo.signal.demodulation import BINS_PER_CYCLE, WEIGHTED_VIEW
from bearing_zoo.signal.fault_features import FEATURE_NAMES
from bearing_zoo.signal.fault_orders import FAULTS, RPM_RANGE, FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import Speed, SpeedProfile
from bearing_zoo.tasks.diagnosis.health_guards import MAX_SPEED_CHANGE, estimate_speed_change
from bearing_zoo.tasks.diagnosis.narrowband import search
from bearing_zoo.tasks.diagnosis.narrowband.evidence import extract_evidence, get_envelope_spectrum
from bearing_zoo.tasks.diagnosis.narrowband.segments import Segment, analyze_segments, demodulate_recording
from bearing_zoo.tasks.diagnosis.narrowband.stages import Stages
from bearing_zoo.tasks.diagnosis.result import FAULT_NAMES, Curve, Findings
from bearing_zoo.tasks.diagnosis.verdict import explain_uncertainty

_NOISE_SIGNIFICANCE = 1.0  # The best comb in Gaussian noise seldom has a greater `significance` feature.
_MIN_TRACE_PROBABILITY = 0.3
_MIN_SHAFT_SCORE = 3.0
_MIN_SHAFT_IMPACT_POWER = 0.02  # A modulation depth of about 30 %.
_SPAN_SECONDS, _SPAN_REVOLUTIONS = 15, 40  # A longer recording is searched in spans of at least both.


def analyze_recording(
    stages: Stages, recording: Recording, speed: Speed, bearings: Sequence[FaultOrders]
) -> Findings:
    """Analyze `recording` at a stated speed or profile, or within a range. `bearings` are the candidates."""
    findings = _collect_findings(stages, recording, speed, bearings)
    if findings.faults or isinstance(speed, tuple):
        return findings
    # A changing speed that was not stated, or a trace that lags the vibration, smears a fault's lines.
    if isinstance(speed, SpeedProfile):
        change, rpm_range = speed.variation, (0.7 * speed.mean_rpm, 1.1 * speed.rpm.max())
    else:
        change, rpm_range = estimate_speed_change(recording, speed), (0.85 * speed, 1.3 * speed)
    if change > MAX_SPEED_CHANGE:
        tracked = _collect_findings(stages, recording, rpm_range, bearings)
        return tracked if tracked.faults else findings
    return findings


@dataclass
class _Accumulator:
    """What the verdict needs of all segments. It keeps the spectra of only one segment for each fault."""

    probabilities: list[np.ndarray] = field(default_factory=list)
    best_segments: dict[str, Segment] = field(default_factory=dict)
    speed_points: list[np.ndarray] = field(default_factory=list)
    revolutions: float = 0.0

    def add_segment(self, segment: Segment, profile: SpeedProfile) -> None:
        self.probabilities.append(segment.probabilities)
        self.revolutions += segment.revolutions
        times = np.linspace(*segment.excerpt.seconds, 20 if profile.variation else 2)
        self.speed_points.append(
            np.array([times, np.interp(times, profile.times, profile.rpm) * segment.speed_factor])
        )
        for index, fault in enumerate(FAULTS):
            best = self.best_segments.setdefault(fault, segment)
            if segment.probabilities[index] > best.probabilities[index]:
                self.best_segments[fault] = segment


def _collect_findings(
    stages: Stages, recording: Recording, speed: Speed, bearings: Sequence[FaultOrders]
) -> Findings:
    accumulator, profiles, ambiguities = _Accumulator(), [], []
    for profile, ambiguity, segments in _resolve_spans(stages, recording, speed, bearings):
        profiles.append(profile)
        ambiguities.append(ambiguity)
        for segment in segments:
            accumulator.add_segment(segment, profile)

    thresholds, by_segment = stages.thresholds, np.array(accumulator.probabilities, float)
    probabilities = dict(zip(FAULTS, by_segment.mean(axis=0).tolist(), strict=True))
    fractions = dict(zip(FAULTS, (by_segment >= thresholds.fault).mean(axis=0).tolist(), strict=True))
    ranked = sorted(FAULTS, key=lambda f: (fractions[f] > 0, probabilities[f]), reverse=True)
    segment = accumulator.best_segments[ranked[0]]
    evidence = {
        fault: extract_evidence(segment, fault, p, recording.sample_rate, p >= thresholds.healthy)
        for fault, p in probabilities.items()
    }
    faults = [f for f in ranked if probabilities[f] >= thresholds.fault and not evidence[f].lookalike]
    findings = Findings(
        evidence,
        faults=tuple(faults) if ranked[0] in faults else (),
        uncertainty=explain_uncertainty(evidence, fractions, thresholds.healthy),
        reservation=_explain_resonance(segment, thresholds.concentration),
        top_fault=ranked[0],
        envelope=get_envelope_spectrum(segment, ranked[0]),
        evidence_seconds=segment.excerpt.seconds,
        segment_count=len(by_segment),
        revolutions=accumulator.revolutions,
        orders=segment.orders,
        rpm=segment.rpm,
        speed_basis=_describe_speed_basis(segment, speed, any(p.variation for p in profiles)),
        speed_curve=Curve(*np.concatenate(accumulator.speed_points, axis=1)),
        profiles=profiles,
    )
    if 2 * sum(map(bool, ambiguities)) > len(ambiguities):
        return replace(findings, faults=(), uncertainty=next(filter(None, ambiguities)))
    # A wrong stated speed can put one fault's comb at another's order.
    if (
        findings.faults
        and not isinstance(speed, tuple)
        and (rival := search.find_better_speed(stages, segment))
    ):
        return replace(findings, faults=(), uncertainty=_describe_ambiguity(stages, segment, rival))
    return findings


def _resolve_spans(
    stages: Stages, recording: Recording, speed: Speed, bearings: Sequence[FaultOrders]
) -> Iterator[tuple[SpeedProfile, str | None, Iterator[Segment]]]:
    """Yield each span's speed profile, any ambiguity of its search, and its segments."""
    if isinstance(speed, tuple):
        rpm_range = (max(speed[0], RPM_RANGE[0]), max(speed[1], RPM_RANGE[0]))
        count = math.ceil(recording.seconds / max(_SPAN_SECONDS, _SPAN_REVOLUTIONS * 60 / rpm_range[0]))
        for start, stop in pairwise(np.linspace(0, recording.seconds, count + 1).tolist()):
            frames = demodulate_recording(stages, recording, start, stop, bearings[0].inner * speed[1] / 60)
            result = search.search_speed_range(stages, frames, stop, rpm_range, bearings)
            segments = analyze_segments(stages, recording, result.profile, result.best.orders, frames)
            yield result.profile, _describe_ambiguity(stages, result.best, result.rival), segments
        return
    profile = (
        speed if isinstance(speed, SpeedProfile) else SpeedProfile.from_constant(speed, 0, recording.seconds)
    )
    orders, ambiguity = bearings[0], None
    if len(bearings) > 1:
        result = search.search_bearings(stages, recording, profile, bearings)
        orders, ambiguity = result.best.orders, _describe_ambiguity(stages, result.best, result.rival)
    yield profile, ambiguity, analyze_segments(stages, recording, profile, orders)


def _describe_ambiguity(stages: Stages, best: Segment, rival: Segment | None) -> str | None:
    if rival is None:
        return None
    first, second = (
        f"{f'a fault of the {FAULT_NAMES[fault]}' if fault else 'no fault'} at {segment.rpm:.0f} rpm"
        for segment in (best, rival)
        for fault in [search.get_named_fault(stages, segment)]
    )
    if best.orders != rival.orders:
        return (
            f"The geometry cannot be settled: the lines fit {first}, or {second}. Give the bearing's orders."
        )
    return f"The speed cannot be settled: the lines fit {first}, or {second}. Check --rpm, or narrow it."


def is_resonant(features: np.ndarray, probabilities: np.ndarray, max_concentration: float) -> np.ndarray:
    """Whether one resonance dominates, with a trace of a fault. Both arrays may have a leading batch axis."""
    concentration, significance = (
        features[..., FEATURE_NAMES.index(x)].max(axis=-1) for x in ("concentration", "significance")
    )
    has_trace = (significance > _NOISE_SIGNIFICANCE) | (probabilities.max(axis=-1) > _MIN_TRACE_PROBABILITY)
    return (concentration > max_concentration) & has_trace


def _explain_resonance(segment: Segment, max_concentration: float) -> str | None:
    concentration = float(segment.get_feature("concentration")[0])
    shaft_bins = np.rint(BINS_PER_CYCLE * segment.revolutions * np.array([1, 2])).astype(int)
    if segment.excerpt.spectra["line_power"][0, shaft_bins, WEIGHTED_VIEW].max() > _MIN_SHAFT_IMPACT_POWER:
        return None  # Impacts at the shaft's rate explain the resonance.
    if is_resonant(segment.features, segment.probabilities, max_concentration):
        return (
            f"One resonance holds {concentration:.0%} of the broadband vibration, more than in any healthy "
            "training recording, and there are traces of a fault. Compare with an earlier recording."
        )
    return None


def _describe_speed_basis(segment: Segment, speed: Speed, is_varying: bool) -> str:
    if isinstance(speed, SpeedProfile):
        return "order-tracked with the given speed"
    if isinstance(speed, tuple) and is_varying:
        return "order-tracked from the signal"
    if segment.shaft_score >= _MIN_SHAFT_SCORE:
        return "from shaft harmonics"
    if not isinstance(speed, tuple) and math.isclose(segment.speed_factor, 1, abs_tol=1e-4):
        return "as stated, with no shaft harmonics to refine it"
    return "a best fit, with no clear shaft harmonics"
