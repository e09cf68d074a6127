"""The status of one measuring point, recording by recording."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bearing_zoo.tasks.monitoring.baseline import STOPPED_DROP_DB, Baseline, Measurement
from bearing_zoo.tasks.monitoring.detector import ChangeDetector
from bearing_zoo.tasks.monitoring.limits import ALARM_INDEX, WARNING_INDEX, AlarmSettings
from bearing_zoo.tasks.monitoring.result import ALARM, BASELINE, NORMAL, STOPPED, WARNING


class Assessment(NamedTuple):
    """The fields of a `MonitoringResult` that depend on the point's history."""

    status: str
    reason: str
    health_index: float | None = None
    is_unconfirmed: bool = False
    baseline_fault: str | None = None


@dataclass
class _OperatingCondition:
    """`inherited_fault` is set if the point had a warning or an alarm while `baseline` was incomplete."""

    baseline: Baseline
    detector: ChangeDetector | None = None
    fault: str | None = None
    inherited_fault: str | None = None


class PointTracker:
    """Takes a point's recordings in time order, and keeps a baseline for each operating condition."""

    def __init__(self, baseline_count: int, settings: AlarmSettings | None = None) -> None:
        self._baseline_count = baseline_count
        self._settings = settings or AlarmSettings()
        self._conditions: list[_OperatingCondition] = []
        self._last_status = NORMAL

    def update(self, measurement: Measurement) -> Assessment:
        condition = self._select_condition(measurement)
        baseline = condition.baseline
        if not baseline.is_complete:
            baseline.add(measurement)
        if baseline.is_stopped(measurement):
            return Assessment(
                STOPPED,
                f"The overall RMS is more than {STOPPED_DROP_DB:g} dB below the baseline: the machine is "
                "stopped, or the sensor is loose or dead.",
            )
        if condition.detector is None:
            return self._assess_baseline_member(condition)
        speed_ratio = (measurement.rpm or 1) / (baseline.rpm or 1)
        health_index, reason, is_unconfirmed = condition.detector.update(
            measurement.features.levels_db, speed_ratio
        )
        status = (
            ALARM if health_index >= ALARM_INDEX else WARNING if health_index >= WARNING_INDEX else NORMAL
        )
        self._last_status = status
        reason = _append_baseline_fault(reason, condition.fault)
        return Assessment(status, reason, health_index, is_unconfirmed, condition.fault)

    def _assess_baseline_member(self, condition: _OperatingCondition) -> Assessment:
        baseline = condition.baseline
        if self._last_status != NORMAL:
            condition.inherited_fault = f"it was recorded while this point's status was {self._last_status}"
        condition.fault = baseline.find_fault() or condition.inherited_fault
        if baseline.is_complete:
            condition.detector = ChangeDetector(baseline.levels_db, self._settings)
        reason = f"Baseline recording {min(len(baseline.members), baseline.size)} of {baseline.size}."
        if condition is not self._conditions[0]:
            difference = self._find_difference(self._conditions[0].baseline, baseline.members[-1])
            reason += (
                f" It has its own baseline, as its {difference or 'speed'} differs from the first one's."
            )
        return Assessment(
            BASELINE, _append_baseline_fault(reason, condition.fault), baseline_fault=condition.fault
        )

    def _select_condition(self, measurement: Measurement) -> _OperatingCondition:
        """Prefer a complete baseline, then the nearest speed. Start a new baseline if none is comparable."""
        comparable = [c for c in self._conditions if not self._find_difference(c.baseline, measurement)]
        if not comparable:
            self._conditions.append(_OperatingCondition(Baseline(self._baseline_count)))
            return self._conditions[-1]
        rpm = measurement.rpm or 0
        return min(comparable, key=lambda c: (c.detector is None, abs((c.baseline.rpm or 0) - rpm)))

    def _find_difference(self, baseline: Baseline, measurement: Measurement) -> str | None:
        """Name the quantity that keeps `measurement` from being compared with `baseline`, if there is one."""
        member = baseline.members[0]
        expected, actual = member.features, measurement.features
        if abs((measurement.rpm or 0) - (baseline.rpm or 0)) > self._settings.speed_tolerance * (
            baseline.rpm or 0
        ):
            return "speed"
        if measurement.unit != member.unit:
            return "unit"
        if not math.isclose(actual.sample_rate, expected.sample_rate, rel_tol=0.05):
            return "sample rate"
        if not 0.5 <= actual.frame_seconds / expected.frame_seconds <= 2:
            return "duration"
        return None


def _append_baseline_fault(reason: str, fault: str | None) -> str:
    return f"{reason} The baseline may already show a fault: {fault}." if fault else reason
