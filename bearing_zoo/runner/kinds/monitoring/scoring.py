"""The warnings of each method on one run to failure."""

from typing import Any, NamedTuple

import numpy as np

from bearing_zoo.runner.experiment import Measurements
from bearing_zoo.signal.quality import find_signal_problem
from bearing_zoo.signal.recording import Recording
from bearing_zoo.tasks.monitoring.baseline import MIN_BASELINE_COUNT, Measurement
from bearing_zoo.tasks.monitoring.features import compute_features
from bearing_zoo.tasks.monitoring.limits import ALARM_INDEX, WARNING_INDEX, AlarmSettings
from bearing_zoo.tasks.monitoring.tracker import PointTracker

MONITOR, RATIO_RULE, DEVIATION_RULE = "monitor", "RMS > 1.2 x baseline", "RMS > mean + 3 SD"
RULES = {  # The function that gives the limit from the baseline's RMS, and the required run length.
    RATIO_RULE: (lambda rms: 1.2 * rms.mean(), 3),
    DEVIATION_RULE: (lambda rms: rms.mean() + 3 * rms.std(ddof=1), 3),
    f"{RATIO_RULE}, once": (lambda rms: 1.2 * rms.mean(), 1),
    f"{DEVIATION_RULE}, once": (lambda rms: rms.mean() + 3 * rms.std(ddof=1), 1),
}


class FailureRun(NamedTuple):
    """The bearings of one shaft. A warning within the first `healthy_count` recordings is false."""

    recordings: dict[str, list[Recording]]
    failed_bearings: set[str]
    minutes: list[float]
    healthy_count: int
    baseline_count: int


def score_methods(run: FailureRun, sensitivity: dict[str, list[float]]) -> Measurements:
    """Return a row for each bearing and method. `sensitivity` adds variants of `monitor`."""
    series = run.recordings.values()
    measurements = [[_measure(recording) for recording in recordings] for recordings in series]
    variants = {MONITOR: (run.baseline_count, AlarmSettings())}
    for name, values in sensitivity.items():
        variants |= {f"{name} = {v:g}": (run.baseline_count, AlarmSettings(**{name: v})) for v in values}
    if sensitivity:
        variants["half the baseline"] = max(run.baseline_count // 2, MIN_BASELINE_COUNT), AlarmSettings()
    rows = []
    for method, arguments in variants.items():
        indices = np.array([_compute_health_indices(point, *arguments) for point in measurements])
        for row, values in zip(_score(run, method, indices >= WARNING_INDEX), indices, strict=True):
            trend = {"minutes": [round(m) for m in run.minutes], "health_indices": values.tolist()}
            rows.append(row | _score_ranking(run, indices) | (trend if method == MONITOR else {}))
    rms = np.array([[recording.signal.std() for recording in recordings] for recordings in series])
    for method, (compute_limit, run_length) in RULES.items():
        is_high = np.array([values > compute_limit(values[: run.baseline_count]) for values in rms])
        is_high[:, : run.baseline_count] = False
        counts = [np.convolve(values, np.ones(run_length))[: len(values)] for values in is_high]
        rows += _score(run, method, np.array(counts) == run_length)
    return rows


def _measure(recording: Recording) -> Measurement | None:
    is_live = find_signal_problem(recording) is None
    return Measurement(compute_features(recording.signal, recording.sample_rate)) if is_live else None


def _compute_health_indices(
    measurements: list[Measurement | None], baseline_count: int, settings: AlarmSettings
) -> np.ndarray:
    """The index is NaN for a recording of the baseline or of a stopped machine."""
    tracker = PointTracker(baseline_count, settings)
    return np.array([item and tracker.update(item).health_index for item in measurements], float)


def _score(run: FailureRun, method: str, is_warning: np.ndarray) -> Measurements:
    """`lead_count` is the number of recordings after the first warning that is not false, or -1."""
    rows = []
    for bearing, warnings in zip(run.recordings, is_warning, strict=True):
        first = min(np.flatnonzero(warnings[run.healthy_count :]) + run.healthy_count, default=len(warnings))
        rows.append(
            {
                "bearing": bearing,
                "method": method,
                "is_failed": int(bearing in run.failed_bearings),
                "healthy_count": run.healthy_count,
                "false_warning_count": int(warnings[: run.healthy_count].sum()),
                "lead_count": int(len(warnings) - 1 - first),
                "lead_hours": (run.minutes[-1] - run.minutes[first]) / 60 if first < len(warnings) else None,
            }
        )
    return rows


def _score_ranking(run: FailureRun, indices: np.ndarray) -> dict[str, Any]:
    """From a failed bearing's first alarm on, count the times at which a failed bearing ranks first."""
    is_failed = np.array([bearing in run.failed_bearings for bearing in run.recordings])
    is_scored = np.logical_or.accumulate((indices[is_failed] >= ALARM_INDEX).any(axis=0))
    scored = indices[:, is_scored & np.isfinite(indices).all(axis=0) & ~is_failed.all()]
    return {
        "ranked_count": scored.shape[1],
        "ranked_first_count": int(is_failed[scored.argmax(axis=0)].sum()),
    }
