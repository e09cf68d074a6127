"""Searching for the speed within a range, and for the orders of a bearing of unknown geometry."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bearing_zoo.signal.demodulation import ANGLE_COUNT, BAND_COUNT, MAX_SEGMENT_IMPACTS
from bearing_zoo.signal.fault_orders import FAULTS, FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import SpeedProfile
from bearing_zoo.signal.speed_tracking import estimate_relative_speed
from bearing_zoo.tasks.diagnosis.narrowband.segments import (
    Frames,
    Segment,
    compute_spectra,
    demodulate_recording,
    evaluate_hypothesis,
)
from bearing_zoo.tasks.diagnosis.narrowband.stages import Stages
from bearing_zoo.tasks.diagnosis.result import MIN_REVOLUTIONS

_LOG_SPEED_STEP = 0.115  # The evidence stage searches 6 % to either side.
_MAX_EXCERPT_RATIO = 8  # Speeds within this ratio are compared on one excerpt.
_BALL_WEIGHT = 0.75  # The ball order has the widest tolerance, so it fits a race's comb by chance most often.
_TRACKING_POINTS_PER_IMPACT = 6
_MIN_TRACKED_FRACTION = 0.4
_CONCLUSIVE_SHAFT_SCORE = 15
_MIN_VARIATION = 0.01


class SearchResult(NamedTuple):
    """The best speed profile and orders. `rival` is a segment that explains as much with another verdict."""

    profile: SpeedProfile
    best: Segment
    rival: Segment | None


def search_speed_range(
    stages: Stages,
    frames: Frames,
    stop: float,
    rpm_range: tuple[float, float],
    bearings: Sequence[FaultOrders],
) -> SearchResult:
    """Search `rpm_range` at a constant speed and at a tracked one, up to `stop` seconds."""
    high, impact_order = rpm_range[1], bearings[0].inner
    profiles = [SpeedProfile.from_constant(high, frames.start, stop)]
    tracked = _track_speed(frames, high, impact_order)
    if tracked.variation > _MIN_VARIATION:
        profiles.append(tracked)
    results = [
        _select_hypothesis(stages, p, list(_scan_speeds(stages, frames, p, rpm_range, bearings)))
        for p in profiles
    ]
    # Tracking sharpens noise a little, so it must explain clearly more than a constant speed does.
    return results[-1] if _rank(results[-1].best) > 1.1 * _rank(results[0].best) + 1 else results[0]


def search_bearings(
    stages: Stages, recording: Recording, profile: SpeedProfile, bearings: Sequence[FaultOrders]
) -> SearchResult:
    """Search `bearings` at the stated speed `profile`."""
    times, revolutions = _select_excerpt(profile, bearings[0].inner)
    frames = demodulate_recording(
        stages, recording, times[0], times[-1], bearings[0].inner * profile.rpm.max() / 60
    )
    excerpt = compute_spectra(stages, frames, times)
    candidates = [evaluate_hypothesis(stages, excerpt, revolutions, x) for x in bearings]
    return _select_hypothesis(stages, profile, candidates)


def find_better_speed(stages: Stages, segment: Segment) -> Segment | None:
    """Return a reading from 0.6 to 1.7 times the stated speed that names another fault and fits better."""
    # At a wrong speed, cage harmonics can pass for the shaft's and a race's comb for a ball's.
    if segment.shaft_score > _CONCLUSIVE_SHAFT_SCORE and get_named_fault(stages, segment) != "ball":
        return None
    for step in (-1, 1, -2, 2, -3, 3, -4, 4):
        revolutions = segment.revolutions / segment.speed_factor * math.exp(_LOG_SPEED_STEP * step)
        other = evaluate_hypothesis(stages, segment.excerpt, revolutions, segment.orders, confidence=0)
        cage_multiple = other.revolutions / segment.revolutions / segment.orders.cage
        if (
            _rank(other) > 1.15 * _rank(segment)
            and other.shaft_score > 1.3 * segment.shaft_score + 1
            and abs(cage_multiple / round(cage_multiple) - 1)
            > 0.02  # Cage harmonics can pass for the shaft's.
            and get_named_fault(stages, other) not in (None, get_named_fault(stages, segment))
        ):
            return other
    return None


def get_named_fault(stages: Stages, segment: Segment) -> str | None:
    """Return the likeliest fault of `segment` if its probability reaches the threshold."""
    is_named = segment.probabilities.max() >= stages.thresholds.fault
    return FAULTS[segment.probabilities.argmax()] if is_named else None


def _track_speed(frames: Frames, max_rpm: float, impact_order: float) -> SpeedProfile:
    """Return the profile around the highest vibration level, scaled so that it peaks at `max_rpm`."""
    frame_count = len(frames.values)
    impact_count = frame_count / frames.frame_rate * impact_order * max_rpm / 60
    point_count = max(min(frame_count, round(_TRACKING_POINTS_PER_IMPACT * impact_count)), 64)
    speeds = estimate_relative_speed(frames.values, point_count)
    part_count = min(frame_count, 32)
    levels = np.array([part.mean() for part in np.array_split(frames.values[:, :BAND_COUNT], part_count)])
    levels = levels[np.arange(frame_count) * part_count // frame_count]
    anchor = int(np.median(np.flatnonzero(levels == levels.max())))
    # A standstill cannot be tracked, but it is quiet.
    is_stopped = (speeds < _MIN_TRACKED_FRACTION * speeds[anchor]) | (
        levels < 1e-3 * np.quantile(levels, 0.8)
    )
    stopped = np.flatnonzero(is_stopped)
    first, last = stopped[stopped < anchor].max(initial=0), stopped[stopped > anchor].min(initial=frame_count)
    rows = np.linspace(first, last, (last - first) // 8 + 2)
    speeds = np.interp(rows, np.arange(frame_count) + 0.5, speeds)
    return SpeedProfile(frames.start + rows / frames.frame_rate, speeds * max_rpm / speeds.max())


def _select_excerpt(profile: SpeedProfile, impact_order: float) -> tuple[np.ndarray, float]:
    """Return the angle steps and the revolutions of the longest segment in the middle of `profile`."""
    total = float(profile.revolutions[-1])
    revolutions = min(total, MAX_SEGMENT_IMPACTS / impact_order)
    return profile.find_times((total - revolutions) / 2, (total + revolutions) / 2, ANGLE_COUNT), revolutions


def _scan_speeds(
    stages: Stages,
    frames: Frames,
    profile: SpeedProfile,
    rpm_range: tuple[float, float],
    bearings: Sequence[FaultOrders],
) -> Iterator[Segment]:
    """Yield the best speed in each part of the range, downward from `profile`, which peaks at its top."""
    width = math.log(max(profile.mean_rpm / rpm_range[0], 1))
    count = max(math.ceil(width / _LOG_SPEED_STEP), 1)
    excerpt_factor = math.inf
    for index, factor in enumerate(np.exp(-width * (np.arange(count) + 0.5) / count).tolist()):
        if factor * _MAX_EXCERPT_RATIO < excerpt_factor:
            excerpt_factor = factor
            times, revolutions = _select_excerpt(profile.scale(factor), bearings[0].inner)
            excerpt = compute_spectra(stages, frames, times)
        hypothesis = revolutions * factor / excerpt_factor
        if index > 0 and hypothesis < MIN_REVOLUTIONS:
            return
        for orders in bearings:
            yield evaluate_hypothesis(stages, excerpt, hypothesis, orders, confidence=0)


def _rank(segment: Segment) -> float:
    is_ball = FAULTS[segment.get_feature("significance").argmax()] == "ball"
    return segment.shaft_score + (segment.score - segment.shaft_score) * (_BALL_WEIGHT if is_ball else 1)


def _select_hypothesis(stages: Stages, profile: SpeedProfile, candidates: list[Segment]) -> SearchResult:
    best, *others = sorted(candidates, key=_rank, reverse=True)
    fault = get_named_fault(stages, best)
    # A fault must explain clearly more than any other reading. Health is ruled out by a much weaker one.
    min_rank = _rank(best) - 0.15 * (best.score - best.shaft_score) if fault else 0.5 * _rank(best)
    rivals = (
        other
        for other in others
        if _rank(other) > min_rank
        and get_named_fault(stages, other) != fault
        and (get_named_fault(stages, other) or abs(math.log(other.rpm / best.rpm)) > 0.03)
    )
    revolutions = np.diff(np.interp(best.excerpt.seconds, profile.times, profile.revolutions)).item()
    return SearchResult(profile.scale(best.revolutions / revolutions), best, next(rivals, None))
