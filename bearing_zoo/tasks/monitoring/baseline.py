"""The baseline of one measuring point at one operating condition: which recordings form it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.tasks.monitoring.features import KURTOSIS, MODULATION, RMS, Features

MIN_BASELINE_COUNT = 3
STOPPED_DROP_DB = 12.0

_MAX_EARLY_COUNT = 4  # Up to this many recordings, the first is assumed to be no outlier.
_MAX_HEALTHY_KURTOSIS = 6.0
_MAX_HEALTHY_MODULATION_DEPTH = 0.4
_MAX_BASELINE_RISE_DB = 6.0


@dataclass(frozen=True)
class Measurement:
    """A recording's features, with the conditions under which they are comparable, and its diagnosis."""

    features: Features
    rpm: float | None = None
    unit: str | None = None
    verdict: str | None = None

    @property
    def rms_db(self) -> float:
        return float(self.features.levels_db[RMS])


class Baseline:
    """Collects the first `size` recordings during which the machine ran.

    A stopped machine is recognized by its low level, which is unknown until the machine has run. So a
    member is evicted if later recordings show that it was stopped.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.members: list[Measurement] = []
        self._candidates: list[Measurement] = []
        self._running_db = -np.inf

    @property
    def is_complete(self) -> bool:
        return len(self.members) >= self.size

    @property
    def levels_db(self) -> np.ndarray:
        return np.array([member.features.levels_db for member in self.members])

    @property
    def rpm(self) -> float | None:
        speeds = [member.rpm for member in self.members if member.rpm]
        return float(np.median(speeds)) if speeds else None

    def add(self, measurement: Measurement) -> None:
        """Offer a recording to the incomplete baseline."""
        self._candidates.append(measurement)
        levels_db = sorted(candidate.rms_db for candidate in self._candidates)
        self._running_db = levels_db[-2:][0]  # The highest level may be an outlier.
        if len(levels_db) <= _MAX_EARLY_COUNT:
            self._running_db = max(self._running_db, self._candidates[0].rms_db)
        self.members = [candidate for candidate in self._candidates if not self.is_stopped(candidate)]
        if self.is_complete:
            self._running_db = float(np.median(self.levels_db[:, RMS]))

    def is_stopped(self, measurement: Measurement) -> bool:
        return measurement.rms_db < self._running_db - STOPPED_DROP_DB

    def find_fault(self) -> str | None:
        """Return the evidence that the members already show a fault, or None."""
        verdicts = Counter(member.verdict for member in self.members)
        if 2 * sum(verdicts[fault] for fault in FAULTS) >= len(self.members):
            fault = max(FAULTS, key=verdicts.__getitem__)
            return f"the diagnosis is {fault} in {verdicts[fault]} of {len(self.members)} recordings"
        levels_db = self.levels_db
        rise_db = np.median(levels_db[-3:, RMS]) - np.median(levels_db[:3, RMS])
        if rise_db > _MAX_BASELINE_RISE_DB:
            return f"the overall RMS rose to {10 ** (rise_db / 20):.1f} times its first level"
        if 2 * verdicts["healthy"] > len(self.members):
            return None
        median_db = np.median(levels_db, axis=0)
        if (depth := 10 ** (median_db[MODULATION] / 20)) > _MAX_HEALTHY_MODULATION_DEPTH:
            return f"it has periodic impacts, with a modulation depth of {depth:.0%}"
        if (kurtosis := 10 ** (median_db[KURTOSIS] / 10)) > _MAX_HEALTHY_KURTOSIS:
            return f"it is impulsive, with a kurtosis of {kurtosis:.1f}"
        return None
