"""Training examples for the `envelope` model: features, with a binary target for each fault."""

from collections.abc import Iterable

import keras
import numpy as np

from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.simulation.machines import sample_machine
from bearing_zoo.tasks.diagnosis.envelope.analysis import (
    analyze_segments,
    count_revolutions,
    split_into_segments,
)
from bearing_zoo.tasks.diagnosis.labels import parse_conditions

_SHORT_REVOLUTIONS = 50
_MAX_SEGMENTS = 40  # Of one recording, so that a long one does not outweigh the rest.


def generate_simulated_examples(model: keras.Model, seeds: Iterable[int]) -> LabeledWindows:
    """Return one example from the random machine of each seed."""
    features, targets = [], []
    for machine in map(sample_machine, seeds):
        arguments = (machine.recording, machine.stated_rpm, machine.orders, [slice(None)])
        features.append(next(analyze_segments(model, *arguments)).features)
        targets.append([fault in machine.faults for fault in FAULTS])
    return LabeledWindows(np.array(features), np.array(targets, "float32"))


def extract_recorded_examples(
    model: keras.Model, items: list[LabeledRecording], augment: bool
) -> LabeledWindows:
    """Return an example for each part that `diagnose` would analyze and, with `augment`, for shorter ones."""
    features, targets = [], []
    for item in items:
        assert item.rpm and item.orders, "Call resolve_kinematics first."
        revolutions = count_revolutions(item.recording, item.rpm)
        parts = split_into_segments(item.recording, item.rpm)
        if augment and revolutions > _SHORT_REVOLUTIONS:
            parts += split_into_segments(item.recording, item.rpm, _SHORT_REVOLUTIONS)
        parts = parts[:: 1 + len(parts) // _MAX_SEGMENTS]
        features += [
            x.features for x in analyze_segments(model, item.recording, item.rpm, item.orders, parts)
        ]
        targets += [[fault in parse_conditions(item) for fault in FAULTS]] * len(parts)
    return LabeledWindows(np.array(features), np.array(targets, "float32"))
