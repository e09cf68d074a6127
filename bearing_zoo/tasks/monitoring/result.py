"""The result of `monitor` for one recording."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

BASELINE, NORMAL, WARNING, ALARM, STOPPED = "baseline", "normal", "warning", "alarm", "stopped"


@dataclass(frozen=True, slots=True)
class MonitoringResult:
    """The condition of one measuring point at one time.

    Attributes:
        file: The recording's path.
        machine: The manifest's `machine`.
        point: The manifest's `point`, or an empty string.
        time: The manifest's `time`: a `datetime`, or a number such as operating hours.
        status: `baseline`, `normal`, `warning`, `alarm` or `stopped`. None if `error` is set.
        health_index: About 0 at the baseline, 1 or more for a warning and 2 or more for an alarm. None
            unless the recording was compared with a baseline.
        verdict: The verdict of `diagnose`, if the bearing and the speed are known.
        reason: The evidence for `status`, in sentences.
        is_unconfirmed: Whether this recording alone would have a more severe status.
        baseline_fault: The evidence that the baseline already shows a fault, if it does.
        likeliest_source: The machine's point with the highest health index at `time`, while any of its
            points has a warning or an alarm.
        rpm: The stated shaft speed.
        rms: The acceleration RMS, in `rms_unit`.
        rms_unit: `g` if the manifest's `unit` can be converted, and otherwise that unit or None.
        velocity_mm_s: The velocity RMS from 10 to 1,000 Hz, if the unit is known.
        kurtosis: The kurtosis above 1 kHz, which is 3 for Gaussian noise.
        error: Why the file could not be read.
    """

    file: str
    machine: str
    point: str
    time: datetime | float
    status: str | None = None
    health_index: float | None = None
    verdict: str | None = None
    reason: str = ""
    is_unconfirmed: bool = False
    baseline_fault: str | None = None
    likeliest_source: str | None = None
    rpm: float | None = None
    rms: float | None = None
    rms_unit: str | None = None
    velocity_mm_s: float | None = None
    kurtosis: float | None = None
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON types, with `time` in ISO 8601."""
        return asdict(self) | {
            "time": self.time.isoformat() if isinstance(self.time, datetime) else self.time
        }
