"""The analysis of each recording on its own, before it is compared with its point's history."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from bearing_zoo.errors import ConstantSignalError, InputError
from bearing_zoo.io.fleet_manifest import FleetRow
from bearing_zoo.io.reading import load_recording
from bearing_zoo.signal.quality import find_signal_problem
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.units import STANDARD_GRAVITY, convert_to_g, find_unit
from bearing_zoo.tasks.monitoring.baseline import Measurement
from bearing_zoo.tasks.monitoring.features import RMS, VELOCITY, compute_features
from bearing_zoo.tasks.monitoring.result import STOPPED, MonitoringResult

# The measurement is None if the result is final: the file is unreadable, or the machine is stopped.
Analysis = tuple[MonitoringResult, Measurement | None]

_MIN_RUNNING_RMS_G = 0.002  # The noise floor of a common accelerometer.
_MIN_SAMPLE_RATE, _MIN_SECONDS = 100, 0.05
_THREAD_COUNT = min(os.cpu_count() or 1, 4)


def analyze_rows(
    rows: Iterable[FleetRow], sample_rate: float | None, channel: str | int | None
) -> Iterator[Analysis]:
    """Yield each row's analysis in order. Files are read in this thread, and analyzed in a bounded pool."""
    pending: deque[Future[Analysis]] = deque()
    is_model_loaded = False
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_THREAD_COUNT) as pool:
        for row in rows:
            result, recording = _read_row(row, sample_rate, channel)
            pending.append(pool.submit(_analyze_recording, row, result, recording))
            if row.source.orders and not is_model_loaded:  # Threads must not load the model concurrently.
                is_model_loaded = pending[-1].result()[0].verdict is not None
            if len(pending) > _THREAD_COUNT:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _read_row(
    row: FleetRow, sample_rate: float | None, channel: str | int | None
) -> tuple[MonitoringResult, Recording | None]:
    rpm = 0.0 if row.is_stopped else row.source.rpm
    result = MonitoringResult(str(row.source.path), row.machine, row.point, row.time, rpm=rpm)
    if row.is_stopped:
        return _mark_stopped(result, "The manifest states 0 rpm.")
    try:
        recording = load_recording(row.source, sample_rate, channel)
        _validate_recording(recording)
    except ConstantSignalError:
        return _mark_stopped(result, "The signal is constant. Check the sensor and its cable.")
    except (InputError, OSError) as error:
        return replace(result, error=str(error)), None
    return result, recording


def _analyze_recording(row: FleetRow, result: MonitoringResult, recording: Recording | None) -> Analysis:
    if recording is None:
        return result, None
    unit = find_unit(row.unit) if row.unit else None
    recording = convert_to_g(recording, unit) if unit else recording
    if problem := find_signal_problem(recording):
        return _mark_stopped(result, problem)
    features = compute_features(recording.signal, recording.sample_rate)
    rms, rms_unit = features.get_amplitude(RMS), "g" if unit else row.unit and row.unit.casefold()
    velocity = features.get_amplitude(VELOCITY) * STANDARD_GRAVITY * 1000 if unit else None
    result = replace(result, rms=rms, rms_unit=rms_unit, velocity_mm_s=velocity, kurtosis=features.kurtosis)
    if unit and rms < _MIN_RUNNING_RMS_G:
        cause = "the machine is stopped, or the sensor is dead"
        return _mark_stopped(result, f"The overall RMS is below {_MIN_RUNNING_RMS_G} g: {cause}.")
    verdict, note = _diagnose_row(row, recording)
    return replace(result, verdict=verdict, reason=note), Measurement(features, result.rpm, rms_unit, verdict)


def _mark_stopped(result: MonitoringResult, reason: str) -> tuple[MonitoringResult, None]:
    return replace(result, status=STOPPED, reason=reason), None


def _validate_recording(recording: Recording) -> None:
    if recording.signal.ndim != 1:
        raise InputError(
            f"{recording.source}: several channels are selected. Give each its own manifest row."
        )
    if recording.sample_rate < _MIN_SAMPLE_RATE or recording.seconds < _MIN_SECONDS:
        raise InputError(
            f"{recording.source}: has {recording.seconds:g} s at {recording.sample_rate:g} Hz; at least "
            f"{_MIN_SECONDS} s at {_MIN_SAMPLE_RATE} Hz is required. Check that the rate is in Hz."
        )


def _diagnose_row(row: FleetRow, recording: Recording) -> tuple[str | None, str]:
    """Return the verdict, or None and a sentence with the cause if the row has a bearing but no verdict."""
    if row.source.orders is None:
        return None, ""
    if row.source.rpm is None:
        return None, "No diagnosis: the row has a bearing but no rpm."
    from bearing_zoo.tasks.diagnosis.inference import diagnose  # Only a diagnosis needs the model.

    try:
        diagnosis: Any = diagnose(recording, row.source.rpm, orders=row.source.orders)
    except InputError as error:
        return None, f"No diagnosis: {error}"
    return diagnosis.verdict, ""
