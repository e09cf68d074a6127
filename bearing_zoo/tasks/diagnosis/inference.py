"""Naming a bearing's faults from its vibration, its shaft speed and its fault orders."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.io import batch
from bearing_zoo.io.reading import RecordingInput, load_channels
from bearing_zoo.presets import ModelSource
from bearing_zoo.signal.fault_orders import FAULTS, FaultOrders, check_sample_rate
from bearing_zoo.signal.indicators import compute_indicators
from bearing_zoo.signal.quality import find_signal_problem
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import Speed, get_nominal_rpm
from bearing_zoo.tasks.diagnosis.analyzers import PRESET, load_analyzer
from bearing_zoo.tasks.diagnosis.result import FAULT_NAMES, UNCERTAIN, Diagnosis
from bearing_zoo.tasks.diagnosis.settings import DiagnosisSettings
from bearing_zoo.tasks.diagnosis.verdict import decide_verdict
from bearing_zoo.utils.html import check_report_path


def diagnose(
    recordings: RecordingInput | Iterable[RecordingInput] = (),
    rpm: ArrayLike | None = None,
    bearing: str | int | Sequence[float] | None = None,
    *,
    orders: Sequence[float] | None = None,
    balls: int | None = None,
    sample_rate: float | None = None,
    channel: str | int | None = None,
    rpm_channel: str | int | None = None,
    pulses_per_revolution: float = 1,
    manifest: str | PathLike[str] | None = None,
    model: ModelSource = PRESET,
    report: str | PathLike[str] | None = None,
    overwrite: bool = False,
) -> Diagnosis | list[Diagnosis]:
    """Name the faulty element of a bearing from its vibration, shaft speed and fault orders.

    Args:
        recordings: A file, an array or a `Recording`; or a batch, as a directory or a list of these.
        rpm: float, pair or array, default None. The shaft speed within 6 %; a tuple `(low, high)`, within
            which the speed is searched and tracked; or an array with a speed for each sample. A manifest
            row's value overrides it.
        bearing: str, default None. The name of a known bearing. A manifest row's value overrides it.
        orders: four floats, default None. The orders (inner, outer, ball, cage), in place of `bearing`.
            `FaultOrders.from_geometry` computes them.
        balls: int, default None. The number of rolling elements, if nothing else is known of the bearing.
        sample_rate: float, default None. The rate in Hz of arrays, and of files that state none.
        channel: str or int, default None. The channel to read from a file that has several. "all"
            gives one verdict from every channel.
        rpm_channel: str or int, default None. A channel with the speed in rpm or a tachometer's pulses,
            in place of `rpm`.
        pulses_per_revolution: float, default 1. The number of pulses in `rpm_channel` for each revolution.
        manifest: path, default None. A manifest that lists the batch.
        model: str, path or `keras.Model`, default "narrowband.multirig". A diagnosis model.
        report: path, default None. An HTML report to write.
        overwrite: bool, default False. Whether `report` may replace an existing file.

    Returns:
        A `Diagnosis`, or a list of them for a batch. There, a bad recording has its message in `error`.

    Raises:
        InputError: If an argument is invalid, or a single recording cannot be diagnosed.

    Examples:
        >>> import numpy as np
        >>> noise = np.random.default_rng(0).normal(size=24_000)
        >>> diagnose(noise, rpm=1800, bearing="6205", sample_rate=12_000).verdict
        'healthy'
    """
    if report:
        check_report_path(Path(report), overwrite)
    signals = batch.collect_inputs(recordings, manifest)
    items = signals if isinstance(signals, list) else [signals]
    count = sum(value is not None for value in (bearing, orders, balls))
    if count > 1 or not (count or any(getattr(item, "orders", None) for item in items)):
        raise InputError("Describe the bearing once: give bearing= or orders=, or balls= alone.")
    bearing = orders if bearing is None else bearing
    settings = DiagnosisSettings(
        rpm, bearing, balls, sample_rate, channel, rpm_channel, pulses_per_revolution
    )
    diagnoser = Diagnoser(settings, model, with_curves=bool(report))
    results = (
        list(diagnoser.process_all(signals)) if isinstance(signals, list) else diagnoser.process_one(signals)
    )
    if report:
        diagnoser.write_report(results if isinstance(results, list) else [results], Path(report))
    return results


class Diagnoser:
    """A model with the settings of `diagnose`, which can yield a batch's results one at a time."""

    def __init__(
        self, settings: DiagnosisSettings, model: ModelSource = PRESET, with_curves: bool = False
    ) -> None:
        self.settings, self.with_curves = settings, with_curves
        self.analyze_recording = load_analyzer(model)
        self.model_name = Path(model).name if isinstance(model, str | Path) else model.name

    def process_all(self, signals: Iterable[RecordingInput]) -> Iterator[Diagnosis]:
        return batch.process_batch(signals, self.process_one, Diagnosis)

    def process_one(self, signal: RecordingInput) -> Diagnosis:
        settings, source = self.settings, batch.get_input_name(signal)
        bearings = settings.list_bearings(getattr(signal, "orders", None), source)
        recordings, tachometer = load_channels(
            signal, settings.sample_rate, settings.channel, settings.rpm_channel
        )
        if len(recordings) > 1:  # A file may also hold a temperature or a tachometer.
            recordings = [x for x in recordings if not find_signal_problem(x)] or recordings
        with prefix_errors_with_source(source):
            speeds = [settings.resolve_speed(getattr(signal, "rpm", None), x, tachometer) for x in recordings]
        results = [self._diagnose_channel(*pair, bearings) for pair in zip(recordings, speeds, strict=True)]
        return _merge_channels(results) if len(results) > 1 else results[0]

    def write_report(self, results: list[Diagnosis], path: Path) -> None:
        from bearing_zoo.tasks.diagnosis.report import write_report  # Matplotlib is slow to import.

        write_report(results, path, self.model_name)

    def _diagnose_channel(self, recording: Recording, speed: Speed, bearings: list[FaultOrders]) -> Diagnosis:
        check_sample_rate(recording.sample_rate, get_nominal_rpm(speed), bearings[0], recording.source)
        findings = self.analyze_recording(recording, speed, bearings)
        verdict, reason = decide_verdict(findings, recording)
        if len(bearings) > 1:
            reason += " The orders were fitted, as only the number of rolling elements was given."
        curves = None
        if self.with_curves:
            from bearing_zoo.tasks.diagnosis.curves import compute_curves  # SciPy's signal is slow to import.

            curves = compute_curves(recording, findings)
        return Diagnosis(
            recording.source,
            verdict,
            {fault: evidence.probability for fault, evidence in findings.evidence.items()},
            reason,
            rpm=findings.rpm,
            stated_rpm=get_nominal_rpm(speed),
            speed_basis=findings.speed_basis,
            orders=findings.orders,
            sample_rate=recording.sample_rate,
            channel=recording.channel,
            seconds=recording.seconds,
            segments=findings.segment_count,
            evidence_seconds=findings.evidence_seconds,
            evidence=findings.evidence,
            curves=curves,
            faults=list(findings.faults) if verdict in FAULTS else [],
            **compute_indicators(recording)._asdict(),
        )


def _merge_channels(results: list[Diagnosis]) -> Diagnosis:
    """The likeliest fault in any channel decides. The bearing is healthy only if every channel says so."""
    best, *others = sorted(
        results,
        key=lambda x: (bool(x.faults), x.verdict == UNCERTAIN, max(x.probabilities.values())),
        reverse=True,
    )
    faults, reason = list(best.faults), best.reason
    for other in others:
        if other.faults and other.faults[0] not in faults:
            faults.append(other.faults[0])
            reason += f" Channel {other.channel} shows a fault of the {FAULT_NAMES[faults[-1]]}."
    verdicts = {result.channel: str(result.verdict) for result in results}
    return replace(best, faults=faults, reason=reason, channel_verdicts=verdicts)
