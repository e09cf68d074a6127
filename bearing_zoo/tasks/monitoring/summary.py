"""The fleet's present condition: its machines ranked by urgency, each with a recommended action."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, takewhile

from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.tasks.diagnosis.result import FAULT_NAMES
from bearing_zoo.tasks.monitoring.result import ALARM, BASELINE, NORMAL, STOPPED, WARNING, MonitoringResult

UNCONFIRMED, BASELINE_FAULT, UNREADABLE = "unconfirmed", "baseline fault", "unreadable"

# The recommended action for each state, from the most urgent to the least.
ACTIONS = {
    ALARM: "Inspect now, and plan the repair.",
    WARNING: "Schedule an inspection, and measure more often.",
    UNCONFIRMED: "Measure again soon.",
    BASELINE_FAULT: "Inspect when possible.",
    UNREADABLE: "Fix or replace the latest file.",
    STOPPED: "If the machine should be running, check the sensor.",
    BASELINE: "Keep measuring.",
    NORMAL: "No action needed.",
}


@dataclass(frozen=True)
class PointSummary:
    """`current` is the result that determines `state`, a key of `ACTIONS`."""

    results: list[MonitoringResult]
    state: str
    current: MonitoringResult

    @property
    def name(self) -> str:
        return self.current.point

    @property
    def urgency_key(self) -> tuple[int, float]:
        return list(ACTIONS).index(self.state), -(self.current.health_index or 0)

    @property
    def finding(self) -> str:
        """Sentences that give the evidence for `state`."""
        current, latest = self.current, self.results[-1]
        sentences = [current.error or current.reason]
        if current.verdict in FAULTS:
            sentences.insert(0, f"Diagnosis: {FAULT_NAMES[current.verdict]} fault.")
        if self.state in (WARNING, ALARM):
            compared = [result for result in reversed(self.results) if result.health_index is not None]
            *_, first = takewhile(lambda result: result.status != NORMAL, compared)
            sentences.append(f"First warning: {format_time(first.time)}.")
        if latest is not current:
            sentences.append(f"The latest recording is not compared ({latest.status or UNREADABLE}).")
        return " ".join(sentences)


@dataclass(frozen=True)
class MachineSummary:
    """`points` are ranked by urgency, and the first gives the machine its state."""

    name: str
    points: list[PointSummary]

    @property
    def state(self) -> str:
        return self.points[0].state

    @property
    def action(self) -> str:
        return ACTIONS[self.state]

    @property
    def last_time(self) -> datetime | float:
        return max(point.results[-1].time for point in self.points)

    @property
    def finding(self) -> str:
        point = self.points[0]
        if self.state == NORMAL or not point.name:
            return point.finding
        is_source = self.state in (WARNING, ALARM) and len(self.points) > 1
        return f"{'Likeliest source' if is_source else 'Point'}: {point.name}. {point.finding}"


def rank_machines(results: Iterable[MonitoringResult]) -> list[MachineSummary]:
    """Summarize `results`, in the order that `monitor` returns them. The most urgent machine is first."""
    machines = []
    for name, machine_results in groupby(results, lambda result: result.machine):
        points = [_summarize_point(list(group)) for _, group in groupby(machine_results, lambda r: r.point)]
        machines.append(MachineSummary(name, sorted(points, key=lambda point: point.urgency_key)))
    return sorted(machines, key=lambda machine: machine.points[0].urgency_key)


def _summarize_point(results: list[MonitoringResult]) -> PointSummary:
    """A warning or an alarm stands until a later comparison clears it: a stop or a bad file does not."""
    latest = results[-1]
    compared = next((result for result in reversed(results) if result.health_index is not None), latest)
    if compared.status in (WARNING, ALARM):
        return PointSummary(results, compared.status, compared)
    if compared.is_unconfirmed:
        return PointSummary(results, UNCONFIRMED, compared)
    running = next((result for result in reversed(results) if result.status in (BASELINE, NORMAL)), latest)
    if running.baseline_fault:
        return PointSummary(results, BASELINE_FAULT, running)
    if running.verdict in FAULTS:
        return PointSummary(results, UNCONFIRMED, running)
    return PointSummary(results, latest.status or UNREADABLE, latest)


def format_time(time: datetime | float) -> str:
    if not isinstance(time, datetime):
        return f"{time:.12g}"
    return time.isoformat(" ", "seconds" if time.second else "minutes").removesuffix(" 00:00")
