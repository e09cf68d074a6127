"""`monitor`: the status of every recording in a fleet manifest."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain, groupby, islice
from os import PathLike
from pathlib import Path

from bearing_zoo.errors import InputError
from bearing_zoo.io.fleet_manifest import read_fleet_manifest
from bearing_zoo.tasks.monitoring.analysis import analyze_rows
from bearing_zoo.tasks.monitoring.baseline import MIN_BASELINE_COUNT, Measurement
from bearing_zoo.tasks.monitoring.limits import WARNING_INDEX
from bearing_zoo.tasks.monitoring.report import check_output_paths, write_csv, write_report
from bearing_zoo.tasks.monitoring.result import STOPPED, MonitoringResult
from bearing_zoo.tasks.monitoring.tracker import PointTracker
from bearing_zoo.utils.console import track_progress


def monitor(
    manifest: str | PathLike[str],
    baseline: int = 10,
    *,
    sample_rate: float | None = None,
    channel: str | int | None = None,
    report: str | PathLike[str] | None = None,
    csv: str | PathLike[str] | None = None,
    overwrite: bool = False,
    title: str = "Fleet condition",
    show_progress: bool = False,
) -> list[MonitoringResult]:
    """Compare each recording of a fleet with the first recordings of its measuring point.

    Args:
        manifest: A CSV file with the columns `file`, `machine` and `time`, and optionally `point`, `unit`,
            `rpm`, `bearing`, `orders`, `rate` and `channel`.
        baseline: int, default 10. The number of recordings from which each point learns its healthy state.
        sample_rate: float, default None. In Hz, for files that state no rate and have none in the manifest.
        channel: str or int, default None. For rows that name no channel.
        report: path, default None. An HTML file to write.
        csv: path, default None. A CSV file to write, with a row for each recording.
        overwrite: bool, default False. Whether `report` and `csv` may replace existing files.
        title: str, default "Fleet condition". The report's heading.
        show_progress: bool, default False. Whether to print progress to standard error.

    Returns:
        A `MonitoringResult` for each recording, ordered by machine, point and time. That of an unreadable
        file has its message in `error`.

    Raises:
        InputError: If the manifest or an argument is invalid.

    Examples:
        >>> import bearing_zoo as bz, numpy as np
        >>> np.save("pump.npy", np.random.default_rng(0).normal(size=12_800))
        >>> _ = Path("fleet.csv").write_text("file,machine,time,rate\\npump.npy,Pump 1,2025-01-06,12800")
        >>> bz.monitor("fleet.csv")[0].reason
        'Baseline recording 1 of 10.'
    """
    if baseline < MIN_BASELINE_COUNT:
        raise InputError(
            f"--baseline (baseline=) must be at least {MIN_BASELINE_COUNT} recordings. Received: {baseline}."
        )
    check_output_paths(Path(manifest), report, csv, overwrite)
    points = read_fleet_manifest(manifest)
    results: list[MonitoringResult] = []
    with _open_progress(sum(map(len, points)), show_progress) as advance:
        analyses = analyze_rows(chain.from_iterable(points), sample_rate, channel)
        for rows in points:
            tracker = PointTracker(baseline)
            for result, measurement in islice(analyses, len(rows)):
                results.append(_assess(result, measurement, tracker) if measurement else result)
                advance()
    results = [r for _, group in groupby(results, lambda r: r.machine) for r in _locate_sources(list(group))]
    if report:
        write_report(results, Path(report), title)
    if csv:
        write_csv(results, Path(csv))
    return results


def _open_progress(total: int, is_shown: bool) -> AbstractContextManager[Callable[[], None]]:
    return (
        track_progress(f"Monitoring {total:,} recordings", total) if is_shown else nullcontext(lambda: None)
    )


def _assess(result: MonitoringResult, measurement: Measurement, tracker: PointTracker) -> MonitoringResult:
    assessment = tracker.update(measurement)
    assessed = replace(result, **assessment._asdict())
    if assessment.status == STOPPED:
        return replace(assessed, verdict=None)
    return replace(assessed, reason=f"{assessment.reason} {result.reason}".strip())


def _locate_sources(results: list[MonitoringResult]) -> list[MonitoringResult]:
    """Set `likeliest_source` in one machine's results, from each point's latest health index at that time."""
    latest: dict[str, float] = {}
    sources = {}
    for result in sorted(results, key=lambda result: result.time):
        if result.health_index is not None:
            latest[result.point] = result.health_index
        point = max(latest, key=latest.__getitem__, default="")
        sources[result.time] = point if latest.get(point, 0) >= WARNING_INDEX else ""
    return [replace(result, likeliest_source=sources[result.time] or None) for result in results]
