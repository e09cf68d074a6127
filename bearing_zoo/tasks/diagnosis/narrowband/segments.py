"""Running the stages over a recording, one segment of at most 860 inner-race impacts at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bearing_zoo.signal import demodulation
from bearing_zoo.signal.fault_features import FEATURE_NAMES
from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import SpeedProfile
from bearing_zoo.tasks.diagnosis.narrowband.stages import Arrays, Stages


@dataclass(frozen=True, eq=False)
class Frames:
    """The output of the demodulation stage for a signal at `working_rate`, from `start` seconds on."""

    values: np.ndarray
    start: float
    working_rate: float

    @property
    def frame_rate(self) -> float:
        return self.working_rate / demodulation.HOP_LENGTH


class Excerpt(NamedTuple):
    """The output of the spectra stage for the part of a recording between `seconds`."""

    spectra: Arrays
    seconds: tuple[float, float]
    working_rate: float


@dataclass(frozen=True, eq=False)
class Segment:
    """The output of the evidence stage for one excerpt, at the refined speed.

    `probabilities`, `features`, `comb_orders` and `view_indices` have a row for each fault. `score` measures
    the lines that the speed explains, and `shaft_score` is the shaft's part of it.
    """

    excerpt: Excerpt
    revolutions: float
    orders: FaultOrders
    probabilities: np.ndarray
    features: np.ndarray
    comb_orders: np.ndarray
    view_indices: np.ndarray
    speed_factor: float
    score: float
    shaft_score: float

    @property
    def rpm(self) -> float:
        return 60 * self.revolutions / (self.excerpt.seconds[1] - self.excerpt.seconds[0])

    @property
    def ratio(self) -> np.ndarray:
        """The power over the noise floor: (bins, views)."""
        return self.excerpt.spectra["ratio"][0]

    def get_feature(self, name: str) -> np.ndarray:
        return self.features[:, FEATURE_NAMES.index(name)]


def demodulate_recording(
    stages: Stages, recording: Recording, start: float, stop: float, impact_hz: float
) -> Frames:
    """Demodulate `recording` from `start` to `stop` seconds, in bands wide enough for `impact_hz`."""
    first, last = (round(seconds * recording.sample_rate) for seconds in (start, stop))
    rate = max(demodulation.MIN_WORKING_RATE, demodulation.SAMPLES_PER_IMPACT * impact_hz)
    signal, factor = demodulation.resample_standardized(
        recording.signal[first:last], rate / recording.sample_rate
    )
    values = demodulation.compute_frames(
        signal, lambda blocks: stages.demodulation({"blocks": blocks})["frames"]
    )
    return Frames(values, start, factor * recording.sample_rate)


def compute_spectra(stages: Stages, frames: Frames, times: np.ndarray) -> Excerpt:
    """Return the order spectra of the segment whose equal steps of shaft angle are at `times`."""
    points = demodulation.resample_frames(frames.values, (times - frames.start) * frames.frame_rate)
    seconds = float(times[0]), float(times[-1])
    return Excerpt(stages.spectra({"points": points[None]}), seconds, frames.working_rate)


def evaluate_hypothesis(
    stages: Stages, excerpt: Excerpt, revolutions: float, orders: FaultOrders, confidence: float = 1.0
) -> Segment:
    """Refine the number of `revolutions` in the segment, and weigh the faults of a bearing with `orders`."""
    hypothesis = {"revolutions": revolutions, "orders": orders, "confidence": confidence}
    outputs = stages.evidence(
        excerpt.spectra | {name: np.array([x], np.float32) for name, x in hypothesis.items()}
    )
    fields: dict[str, Any] = {name: x[0] if x.ndim > 1 else float(x[0]) for name, x in outputs.items()}
    return Segment(excerpt, revolutions * fields["speed_factor"], orders, **fields)


def analyze_segments(
    stages: Stages,
    recording: Recording,
    profile: SpeedProfile,
    orders: FaultOrders,
    frames: Frames | None = None,
) -> Iterator[Segment]:
    """Analyze equal segments of the part that `profile` spans. Without `frames`, memory is one segment's."""
    total = float(profile.revolutions[-1])
    count = max(math.ceil(total * orders.inner / demodulation.MAX_SEGMENT_IMPACTS), 1)
    impact_hz = orders.inner * profile.rpm.max() / 60
    for index in range(count):
        times = profile.find_times(
            total * index / count, total * (index + 1) / count, demodulation.ANGLE_COUNT
        )
        segment_frames = frames or demodulate_recording(stages, recording, times[0], times[-1], impact_hz)
        yield evaluate_hypothesis(
            stages, compute_spectra(stages, segment_frames, times), total / count, orders
        )
