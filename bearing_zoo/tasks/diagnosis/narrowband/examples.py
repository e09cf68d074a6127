"""Training examples for the `narrowband` model: real recordings, altered copies of them, and simulations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bearing_zoo.signal.fault_orders import FAULTS, FaultOrders
from bearing_zoo.signal.recording import LabeledRecording, Recording
from bearing_zoo.signal.speed_profile import SpeedProfile
from bearing_zoo.simulation.machines import sample_machine
from bearing_zoo.simulation.sources import Resonance, create_bearing_fault, simulate_signal
from bearing_zoo.tasks.diagnosis.labels import parse_conditions
from bearing_zoo.tasks.diagnosis.narrowband.segments import analyze_segments
from bearing_zoo.tasks.diagnosis.narrowband.stages import Stages

# The total weight of one bearing's examples of each origin. A simulated machine counts as a bearing.
ORIGIN_WEIGHTS = {"recorded": 1.0, "cropped": 0.5, "wrong_orders": 0.1, "planted": 0.05, "simulated": 0.03}
_MAX_SEGMENT_COUNT = 20  # Of one recording.
_ALTERED_REVOLUTIONS = 100


class Example(NamedTuple):
    """One segment's `features`, with the faults that are present. `bearing` identifies equal weights."""

    features: np.ndarray
    faults: frozenset[str]
    origin: str
    rig: str
    bearing: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ExampleSet:
    """Examples as arrays with one row each."""

    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    origins: np.ndarray
    rigs: np.ndarray

    @classmethod
    def from_examples(cls, examples: Sequence[Example]) -> "ExampleSet":
        """Weight by bearing, so that one with many recordings counts no more than any other."""
        counts = Counter((x.origin, x.rig, x.bearing) for x in examples)
        return cls(
            np.array([x.features for x in examples], np.float32),
            np.array([[fault in x.faults for fault in FAULTS] for x in examples]),
            np.array(
                [ORIGIN_WEIGHTS[x.origin] / counts[x.origin, x.rig, x.bearing] for x in examples], np.float32
            ),
            np.array([x.origin for x in examples]),
            np.array([x.rig for x in examples]),
        )

    def select_rows(self, mask: np.ndarray) -> "ExampleSet":
        return ExampleSet(*(column[mask] for column in vars(self).values()))


def collect_examples(
    stages: Stages, recordings_by_rig: Mapping[str, Iterable[LabeledRecording]], machine_count: int, seed: int
) -> ExampleSet:
    """Return the training examples of real rigs and of `machine_count` simulated machines."""
    examples = []
    for rig, items in recordings_by_rig.items():
        rng = np.random.default_rng(
            [seed, *rig.encode()]
        )  # A rig's examples do not depend on the other rigs.
        examples += [example for item in items for example in extract_examples(stages, item, rig, rng)]
    for index in range(seed * machine_count, (seed + 1) * machine_count):
        machine = sample_machine(index)
        for features in _extract_features(stages, machine.recording, machine.stated_rpm, machine.orders):
            examples.append(
                Example(features, frozenset(machine.faults), "simulated", "simulated", (str(index),))
            )
    return ExampleSet.from_examples(examples)


def extract_examples(
    stages: Stages, item: LabeledRecording, rig: str, rng: np.random.Generator | None = None
) -> Iterator[Example]:
    """Yield an example for each segment of `item` and, given `rng`, for altered copies of it."""
    assert item.rpm and item.orders, "The recording needs a speed and fault orders."
    faults = parse_conditions(item) - {"healthy"}
    variants = [("recorded", item.recording, item.orders, faults)]
    if rng is not None:
        excerpt = _crop_recording(item.recording, _ALTERED_REVOLUTIONS * 60 / item.rpm, rng)
        cropped = _crop_recording(excerpt, rng.uniform(20, 50) * 60 / item.rpm, rng)
        if cropped.sample_rate > 20_000 and rng.uniform() < 0.6:
            cropped = cropped.resample(rng.choice([12_000, 16_000, 20_000]))
        variants.append(("cropped", cropped, item.orders, faults))
        for fault in rng.permutation([fault for fault in FAULTS if fault not in faults])[:1].tolist():
            planted = _plant_fault(excerpt, fault, item.orders, item.rpm, rng)
            variants.append(("planted", planted, item.orders, faults | {fault}))
        if faults in ({"inner"}, {"outer"}):
            wrong_orders = _sample_other_orders(getattr(item.orders, *faults), rng)
            variants.append(("wrong_orders", excerpt, wrong_orders, frozenset()))
    bearing = (item.group or item.recording.source, *sorted(faults))
    for origin, recording, orders, targets in variants:
        for features in _extract_features(stages, recording, item.rpm, orders):
            yield Example(features, targets, origin, rig, bearing)


def _extract_features(
    stages: Stages, recording: Recording, rpm: float, orders: FaultOrders
) -> list[np.ndarray]:
    segments = analyze_segments(
        stages, recording, SpeedProfile.from_constant(rpm, 0, recording.seconds), orders
    )
    return [segment.features for _, segment in zip(range(_MAX_SEGMENT_COUNT), segments, strict=False)]


def _crop_recording(recording: Recording, seconds: float, rng: np.random.Generator) -> Recording:
    length = min(len(recording.signal), round(seconds * recording.sample_rate))
    start = rng.integers(len(recording.signal) - length + 1)
    return replace(recording, signal=recording.signal[start : start + length])


def _plant_fault(
    recording: Recording, fault: str, orders: FaultOrders, rpm: float, rng: np.random.Generator
) -> Recording:
    """Add a simulated fault with 0.15 to 1.5 times the RMS of `recording`."""
    max_hz = 0.45 * min(recording.sample_rate, 32_000)
    resonances = tuple(Resonance(rng.uniform(0.1, 1) * max_hz, rng.uniform(0.02, 0.1)) for _ in range(2))
    level, slip, jitter = np.exp(rng.uniform(np.log([0.15, 5e-4, 2e-3]), np.log([1.5, 0.02, 0.04]))).tolist()
    order = getattr(orders, fault) * (1 + rng.normal(0, 0.004))
    source = create_bearing_fault(fault, orders, level, resonances, order=order, slip=slip, jitter=jitter)
    impacts = simulate_signal([source], rpm, recording.seconds, recording.sample_rate, rng)
    return replace(recording, signal=recording.signal + recording.signal.std() * impacts)


def _sample_other_orders(fault_order: float, rng: np.random.Generator) -> FaultOrders:
    """Return the orders of a random bearing, none of which is within 9 % of `fault_order`."""
    while True:
        ball_count = int(rng.integers(7, 17))
        orders = FaultOrders.from_geometry(ball_count, rng.uniform(0.45, 0.7) * np.pi / ball_count, 1)
        if np.abs(np.log(np.array(orders[:3]) / fault_order)).min() > 0.09:
            return orders
