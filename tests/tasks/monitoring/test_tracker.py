"""Statuses are abbreviated to their initials: baseline, normal, warning, alarm, stopped."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bearing_zoo.simulation.fleet import SimulatedPoint
from bearing_zoo.tasks.monitoring.baseline import Measurement
from bearing_zoo.tasks.monitoring.features import compute_features
from bearing_zoo.tasks.monitoring.tracker import PointTracker


@cache
def measure(index, gain=1.0, seed=0, **conditions):
    point = SimulatedPoint(seed, seconds=0.5)
    features = compute_features(gain * point.record(index, **conditions), point.sample_rate)
    return Measurement(features, point.rpm * conditions.get("speed", 1))


def assess(conditions, baseline_count=5):
    tracker = PointTracker(baseline_count)
    return [tracker.update(measure(index, **condition)) for index, condition in enumerate(conditions)]


def get_initials(assessments):
    return "".join(assessment.status[0] for assessment in assessments)


HEALTHY, FAULTY, STOPPED, FAST = {}, {"fault_level": 3}, {"gain": 0.02}, {"speed": 1.6}


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        pytest.param(
            [HEALTHY] * 6 + [FAULTY] * 3, "bbbbbnnaa", id="fault is confirmed by a second recording"
        ),
        pytest.param([HEALTHY] * 6 + [FAULTY] + [HEALTHY] * 3, "bbbbbnnnnn", id="single outlier"),
        pytest.param([HEALTHY] * 5 + [FAULTY] * 2 + [HEALTHY] * 3, "bbbbbnaann", id="repair"),
        pytest.param(
            [HEALTHY] * 5 + [FAULTY, STOPPED, FAULTY], "bbbbbnsa", id="stop between faulty recordings"
        ),
        pytest.param([HEALTHY, STOPPED, STOPPED] + [HEALTHY] * 5, "bssbbbbn", id="stop within baseline"),
        pytest.param([STOPPED] * 3 + [HEALTHY] * 7, "bbbbbbbbnn", id="stop before first run"),
        pytest.param(
            [HEALTHY, {"gain": 20}] + [HEALTHY] * 4 + [FAULTY] * 2, "bbbbbnna", id="outlier in baseline"
        ),
        pytest.param([HEALTHY] * 6 + [FAST] * 6 + [HEALTHY], "bbbbbnbbbbbnn", id="second speed"),
        pytest.param([HEALTHY] * 5 + [{"speed": 1.09}] * 4, "bbbbbnnnn", id="speed within tolerance"),
        pytest.param([HEALTHY] * 5 + [{"load": 1.3}] * 5, "bbbbbnnnnn", id="load step"),
    ],
)
def test_status_sequence(conditions, expected):
    assert get_initials(assess(conditions)) == expected


def test_single_outlier_is_marked_unconfirmed():
    *_, outlier, following = assess([HEALTHY] * 5 + [FAULTY, HEALTHY])
    assert outlier.is_unconfirmed and "measure again" in outlier.reason
    assert not following.is_unconfirmed


def test_limits_do_not_follow_slow_degradation():
    tracker, measurement = PointTracker(5), measure(0)
    rises_db = np.linspace(0, 7, 400)
    for rise_db in rises_db:
        levels_db = measurement.features.levels_db + rise_db * (np.arange(11) >= 4)
        assessment = tracker.update(
            replace(measurement, features=replace(measurement.features, levels_db=levels_db))
        )
    assert assessment.status == "warning"


def test_health_index_rises_with_fault_level():
    assessments = assess([HEALTHY] * 5 + [{"fault_level": level} for level in (0.5, 1, 2, 4, 8)])
    assert (np.diff([assessment.health_index for assessment in assessments[6:]]) > 0).all()


def test_unbalance_is_detected_by_velocity():
    assessment = assess([HEALTHY] * 5 + [{"unbalance": 3}] * 2)[-1]
    assert assessment.status in ("warning", "alarm")
    assert "velocity RMS" in assessment.reason and "unbalance" in assessment.reason


@pytest.mark.parametrize("seed", range(3))
def test_varying_load_speed_and_mounting_raise_no_warning(seed):
    rng = np.random.default_rng(seed)
    ranges = {"load": 0.2, "speed": 0.03, "mounting": 0.05}
    conditions = [{"seed": seed} | {k: 1 + rng.uniform(-v, v) for k, v in ranges.items()} for _ in range(25)]
    assert get_initials(assess(conditions, 10)) == "b" * 10 + "n" * 15


def test_faulty_baseline_is_reported():
    assert all(
        "baseline may already show a fault" in assessment.reason for assessment in assess([FAULTY] * 6)
    )
    assert not any(assessment.baseline_fault for assessment in assess([HEALTHY] * 6))


def test_baseline_learned_during_alarm_is_reported():
    assert "status was alarm" in assess([HEALTHY] * 5 + [{"gain": 3}] * 2 + [FAST] * 6)[-1].baseline_fault


def test_other_sample_rate_gets_its_own_baseline():
    tracker = PointTracker(3)
    for index in range(4):
        tracker.update(measure(index))
    assessment = tracker.update(
        replace(measure(4), features=replace(measure(4).features, sample_rate=25_600))
    )
    assert assessment.status == "baseline" and "sample rate differs" in assessment.reason
