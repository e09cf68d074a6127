"""The settings of the alarm logic, and the limits that they give for a set of healthy recordings."""

from dataclasses import dataclass

import numpy as np

from bearing_zoo.tasks.monitoring.features import BANDS, OCTAVE_CENTERS_HZ, RMS

WARNING_INDEX, ALARM_INDEX = 1.0, 2.0


@dataclass(frozen=True)
class AlarmSettings:
    """One set serves every machine. docs/monitor.md explains each value, and its sensitivity."""

    level_margin_db: float = 3.0
    velocity_margin_db: float = 6.0
    kurtosis_margin_db: float = 3.0
    modulation_margin_db: float = 6.0
    deviation_count: float = 4.0
    max_drift_margins: float = 1.0
    rms_ratio: float = 1.2
    rms_deviation_count: float = 2.0
    min_shape_change_db: float = 3.0
    clear_index: float = 0.5
    speed_tolerance: float = 0.1

    @property
    def margins_db(self) -> np.ndarray:
        """The smallest rise of each feature that is a warning, in the order of `Features.levels_db`."""
        margins = [self.velocity_margin_db, self.kurtosis_margin_db, self.modulation_margin_db]
        return np.array([self.level_margin_db, *margins, *[self.level_margin_db] * len(OCTAVE_CENTERS_HZ)])


def winsorize(values: np.ndarray) -> np.ndarray:
    """Sort each column, and replace its extremes by their neighbors, so that one outlier has no effect."""
    values = np.sort(values, axis=0)
    if len(values) > 2:
        values[0], values[-1] = values[1], values[-2]
    return values


def compute_limits_db(levels_db: np.ndarray, settings: AlarmSettings) -> np.ndarray:
    """Return each feature's warning limit, from `levels_db` of shape (recording_count, feature_count)."""
    scatter_db = settings.deviation_count * winsorize(levels_db).std(axis=0, ddof=1)
    return np.median(levels_db, axis=0) + np.maximum(settings.margins_db, scatter_db)


def compute_rms_limit_db(levels_db: np.ndarray, settings: AlarmSettings) -> float:
    """Return the limit of the RMS rule: `rms_ratio` times the mean, or more if the baseline scatters."""
    rms = winsorize(10 ** (levels_db[:, RMS] / 20))
    margin = max((settings.rms_ratio - 1) * rms.mean(), settings.rms_deviation_count * rms.std(ddof=1))
    return float(20 * np.log10(rms.mean() + margin))


def combine_scores(scores: np.ndarray) -> float:
    """Return the health index for the features' scores, each of which is 1 at its limit.

    Above 1, the excesses add up, with the octave bands counted once. A fault raises every indicator at its
    own bearing, but only a low band at the other bearings of the shaft, so the sum locates the source.
    """
    indicators = np.append(scores[: BANDS.start], scores[BANDS].max())
    return float(np.clip(indicators.max(), 0, 1) + np.maximum(indicators - 1, 0).sum())
