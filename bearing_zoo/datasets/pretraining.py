"""The real recordings on which models are pretrained to name a fault's location."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bearing_zoo.datasets.labels import get_fault_location
from bearing_zoo.datasets.registry import load_dataset
from bearing_zoo.datasets.splits import DataSplit, Segment

PRETRAINING_DATASETS = ("cwru", "hust", "ims", "jnu", "xjtu")  # MFPT and Paderborn are non-commercial.
_TRAIN_FRACTION, _MIN_REVOLUTIONS = 0.6, 30


def load_pretraining_split(names: Iterable[str], data: str | Path | None = None) -> DataSplit:
    """Read the reference recordings of the data sets `names` that are healthy or have one fault.

    The last recording of each bearing and label is validation data, unless it is the only one. Of the others,
    training gets only the start, so that a model that is fine-tuned on one of these rigs has data to test on.
    """
    bearings = defaultdict(list)
    for name in names:
        for item in load_dataset(name, data, subset="reference").read():
            if (label := get_fault_location(item.label)) and "+" not in label:
                item = replace(item, label=label, group=f"{name}/{item.group}")
                bearings[item.group, label].append(item)
    train, validation = [], []
    for items in bearings.values():
        for item in items[:-1] or items:
            length, min_seconds = len(item.recording.signal), _MIN_REVOLUTIONS * 60 / (item.rpm or 1)
            stop = max(_TRAIN_FRACTION * length, min_seconds * item.recording.sample_rate)
            train.append(Segment(item, 0, min(int(stop), length)))
        validation += [Segment(item, 0, len(item.recording.signal)) for item in items[1:][-1:]]
    return DataSplit({"train": train, "validation": validation}, "Split by recording, within each bearing.")
