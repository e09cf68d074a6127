"""The health index of successive recordings, against one complete baseline."""

from collections import deque
from typing import NamedTuple

import numpy as np

from bearing_zoo.tasks.monitoring.features import BANDS, KURTOSIS, MODULATION, RMS, VELOCITY, describe_feature
from bearing_zoo.tasks.monitoring.limits import (
    ALARM_INDEX,
    WARNING_INDEX,
    AlarmSettings,
    combine_scores,
    compute_limits_db,
    compute_rms_limit_db,
)

_HISTORY_LENGTH = 100
_CONFIRMATION_LENGTH = 3
_MAX_UNIFORM_SHAPE_CHANGE_DB = 1.0


class Detection(NamedTuple):
    """`is_unconfirmed` if the latest recording alone would have a more severe status."""

    health_index: float
    reason: str
    is_unconfirmed: bool


class ChangeDetector:
    """Scores each recording against limits learned from the baseline and from later normal recordings."""

    def __init__(self, baseline_db: np.ndarray, settings: AlarmSettings) -> None:
        self._settings = settings
        self._median_db = np.median(baseline_db, axis=0)
        # The cap keeps the limits from following a slow degradation.
        max_drift_db = settings.max_drift_margins * settings.margins_db
        self._max_limits_db = compute_limits_db(baseline_db, settings) + max_drift_db
        self._rms_limit_db = compute_rms_limit_db(baseline_db, settings)
        self._history = deque(baseline_db, max(_HISTORY_LENGTH, len(baseline_db)))
        zeros = [np.zeros_like(self._median_db)] * _CONFIRMATION_LENGTH
        self._recent_scores = deque(zeros, _CONFIRMATION_LENGTH)
        self._recent_rises_db = deque(zeros, _CONFIRMATION_LENGTH)
        self._high_rms_count = 0
        self._is_raised = False

    def update(self, levels_db: np.ndarray, speed_ratio: float = 1.0) -> Detection:
        """Score the next recording. `speed_ratio` is its speed over the baseline's."""
        levels_db = _compensate_speed(levels_db, speed_ratio)
        limits_db = np.minimum(
            compute_limits_db(np.array(self._history), self._settings), self._max_limits_db
        )
        latest_scores = np.nan_to_num(1 + (levels_db - limits_db) / self._settings.margins_db)
        self._recent_scores.append(latest_scores)
        self._recent_rises_db.append(levels_db - self._median_db)
        self._high_rms_count = self._high_rms_count + 1 if levels_db[RMS] > self._rms_limit_db else 0

        scores = np.median(self._recent_scores, axis=0)
        health_index, reason = self._apply_rules(scores, np.median(self._recent_rises_db, axis=0))
        self._is_raised = health_index >= WARNING_INDEX
        latest_index = combine_scores(latest_scores)
        if not self._is_raised and latest_index < WARNING_INDEX:
            self._history.append(levels_db)
        is_unconfirmed = int(min(latest_index, ALARM_INDEX)) > int(health_index)
        if is_unconfirmed and self._is_raised:
            reason += " This recording alone reaches the alarm limit: measure again."
        elif is_unconfirmed:
            rise = _describe_rise(int(latest_scores.argmax()), self._recent_rises_db[-1])
            reason = f"In this recording alone, the {rise}: measure again."
        return Detection(health_index, reason, is_unconfirmed)

    def _apply_rules(self, scores: np.ndarray, rises_db: np.ndarray) -> tuple[float, str]:
        health_index, feature = combine_scores(scores), int(scores.argmax())
        if health_index >= WARNING_INDEX:
            return health_index, _describe_excess(scores, rises_db)
        # A change of load or gain scales the whole spectrum, whereas damage changes its shape.
        is_reshaped = (
            _compute_shape_change_db(self._recent_rises_db[-1]) >= self._settings.min_shape_change_db
        )
        if self._high_rms_count >= _CONFIRMATION_LENGTH and (is_reshaped or self._is_raised):
            rise = _describe_rise(RMS, rises_db)
            return WARNING_INDEX, f"The {rise}, and has been high for {self._high_rms_count} recordings."
        if self._is_raised and health_index >= self._settings.clear_index:
            return WARNING_INDEX, f"The {_describe_rise(feature, rises_db)}, and has not yet recovered."
        return health_index, "Every indicator is within its limit."


def _compensate_speed(levels_db: np.ndarray, speed_ratio: float) -> np.ndarray:
    """Allow the levels to grow with the square of the speed, as the force of an unbalance does."""
    allowance_db = np.full(len(levels_db), 40 * np.log10(max(speed_ratio, 1)))
    allowance_db[[KURTOSIS, MODULATION]] = 0
    return levels_db - allowance_db


def _compute_shape_change_db(rises_db: np.ndarray) -> float:
    band_rises_db = rises_db[BANDS][np.isfinite(rises_db[BANDS])]
    return float(np.ptp(band_rises_db)) if len(band_rises_db) else 0.0


def _describe_rise(feature: int, rises_db: np.ndarray) -> str:
    ratio = 10 ** (rises_db[feature] / (10 if feature == KURTOSIS else 20))
    return f"{describe_feature(feature)} is {ratio:.1f} times the baseline"


def _describe_excess(scores: np.ndarray, rises_db: np.ndarray) -> str:
    features = [*range(BANDS.start), BANDS.start + int(scores[BANDS].argmax())]
    exceeded = sorted((feature for feature in features if scores[feature] >= 1), key=lambda f: -scores[f])
    reason = f"The {', and the '.join(_describe_rise(feature, rises_db) for feature in exceeded[:2])}."
    if _compute_shape_change_db(rises_db) < _MAX_UNIFORM_SHAPE_CHANGE_DB and RMS in exceeded:
        return f"{reason} All frequencies rose alike, so check the load and the sensor's gain too."
    is_low_frequency = exceeded[0] in (VELOCITY, BANDS.start) and scores[VELOCITY] >= 0.5
    if is_low_frequency and scores[[KURTOSIS, MODULATION]].max() < 1:
        return f"{reason} A rising velocity suggests unbalance, misalignment or looseness."
    return reason
