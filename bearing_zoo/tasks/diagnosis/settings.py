"""The validated arguments of `diagnose` that describe the speed, the bearing and the channels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import (
    RPM_RANGE,
    FaultOrders,
    list_candidate_orders,
    require_orders,
    resolve_fault_orders,
    validate_rpm,
)
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import Speed, SpeedProfile


@dataclass
class DiagnosisSettings:
    """The fields are those of `diagnose`. `bearing` is a name or four orders, and becomes `FaultOrders`."""

    rpm: Any = None
    bearing: Any = None
    balls: int | None = None
    sample_rate: float | None = None
    channel: str | int | None = None
    rpm_channel: str | int | None = None
    pulses_per_revolution: float = 1

    def __post_init__(self) -> None:
        if self.rpm is not None and self.rpm_channel is not None:
            raise InputError("Give the speed once: --rpm (rpm=) or --rpm-channel (rpm_channel=).")
        if not 0 < self.pulses_per_revolution < np.inf:
            raise InputError(
                f"pulses_per_revolution must be positive. Received: {self.pulses_per_revolution}."
            )
        self.rpm = None if self.rpm is None else _validate_speed(self.rpm)
        self.bearing = None if self.bearing is None else resolve_fault_orders(self.bearing)
        self._candidates = None if self.balls is None else list_candidate_orders(self.balls)

    def list_bearings(self, row_orders: FaultOrders | None, source: str) -> list[FaultOrders]:
        """Return the bearing's orders, or the candidates for it. A manifest's `row_orders` override both."""
        if self._candidates and not row_orders:
            return self._candidates
        return [require_orders(row_orders or self.bearing, source)]

    def resolve_speed(
        self, row_rpm: float | None, recording: Recording, tachometer: Recording | None
    ) -> Speed:
        """Return the speed of `recording` from the `tachometer`, else a manifest's `row_rpm`, else `rpm`."""
        if tachometer is not None:
            return SpeedProfile.from_tachometer(tachometer, self.pulses_per_revolution)
        if row_rpm or self.rpm is None:
            return validate_rpm(row_rpm)
        if not isinstance(self.rpm, np.ndarray):
            return self.rpm
        if len(self.rpm) != len(recording.signal):
            raise InputError(
                f"has {len(recording.signal):,} samples, but `rpm` has {len(self.rpm):,} speeds."
            )
        return SpeedProfile.from_samples(self.rpm, recording.seconds)


def _validate_speed(rpm: Any) -> float | tuple[float, float] | np.ndarray:
    values = np.squeeze(np.asarray(rpm))
    if values.dtype.kind not in "iuf" or values.ndim > 1:
        raise InputError(
            "`rpm` must be a number, a pair (low, high), or an array with a speed for each sample."
        )
    if values.ndim == 0:
        return validate_rpm(float(values))
    if len(values) != 2:
        return values
    low, high = values.astype(float).tolist()
    if not (0 <= low <= high and RPM_RANGE[0] <= high <= 1.5 * RPM_RANGE[1]):
        raise InputError(
            f"A speed range needs 0 <= LOW <= HIGH, with HIGH from {RPM_RANGE[0]} to "
            f"{1.5 * RPM_RANGE[1]:g} rpm. Received: {low:g}:{high:g}."
        )
    return low, high
