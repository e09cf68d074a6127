"""A user's labeled data, from files or arrays, validated for training and evaluation."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from bearing_zoo.datasets.base import Dataset, DatasetEntry
from bearing_zoo.datasets.origins import find_overlaps, is_copy, resolve_source_path
from bearing_zoo.datasets.provenance import compute_fingerprint, normalize_group
from bearing_zoo.datasets.splits import Segment
from bearing_zoo.errors import InputError
from bearing_zoo.io import load_recording, read_array, read_labeled_recordings
from bearing_zoo.io.reading import ChannelSelector, check_channel_count, create_selector_list
from bearing_zoo.signal.fault_orders import validate_rpm
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import WINDOW_LENGTH, RateSpec, resolve_rate

LabeledData: TypeAlias = str | PathLike[str] | tuple | Mapping[str, Any] | Dataset | list


@dataclass(eq=False)
class UserDataset:
    """`errors` maps the message of each skipped file to its label. `notes` names duplicates."""

    recordings: list[LabeledRecording]
    errors: dict[str, str | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def drop_unusable(self, sample_rate: RateSpec, window_length: int = WINDOW_LENGTH) -> None:
        """Drop recordings shorter than a window at `sample_rate`, and duplicates, which would leak."""
        usable = []
        for item in self.recordings:
            if not Segment(item, 0, len(item.recording.signal)).count_windows(sample_rate, window_length):
                remedy = f"Record at least {window_length / resolve_rate(sample_rate, item.rpm):.3g} s."
                self.errors[f"{item.recording.source}: is shorter than one window. {remedy}"] = item.label
            else:
                usable.append(item)
        originals, dropped = _find_originals(usable), set()
        kept_paths = {resolve_source_path(item.recording) for item in usable if item not in originals}
        for item, original in originals.items():
            source, other = item.recording.source, original.recording.source
            if item.label != original.label:
                raise InputError(f"{source} and {other} have the same samples but two labels. Remove one.")
            # A duplicate is kept if it links two groups or two files, which the split must not separate.
            path = resolve_source_path(item.recording)
            links_files = path and path in kept_paths and path != resolve_source_path(original.recording)
            if links_files or normalize_group(item.group) != normalize_group(original.group):
                continue
            self.notes.append(f"{source} repeats {other}, and is left out.")
            dropped.add(item)
        self.recordings = [item for item in usable if item not in dropped]
        self.require_recordings()

    def get_class_names(self) -> list[str]:
        """Return the labels in natural order. Raise `InputError` if every file of a class was skipped."""
        labels = {item.label for item in self.recordings}
        for error, label in self.errors.items():
            if label and label not in labels:
                raise InputError(f"Class {label!r} has no usable recording. {error}")
        return sorted(labels, key=lambda label: (label.isdecimal() and len(label), label))

    @property
    def num_channels(self) -> int:
        return self.recordings[0].recording.num_channels

    def get_channel_names(self) -> list[str] | None:
        """Return the names of several channels, if all recordings have the same."""
        names, *others = {tuple(item.recording.channel.split(",")) for item in self.recordings}
        return list(names) if not others and len(names) == self.num_channels > 1 else None

    def fill_rpm(self, rpm: float | None) -> None:
        """Give `rpm` to the recordings that state no speed."""
        if rpm is not None:
            self.recordings = [replace(x, rpm=x.rpm or validate_rpm(rpm)) for x in self.recordings]

    def log_errors(self) -> None:
        for error in self.errors:
            logging.getLogger("bearing_zoo").warning("Left out: %s", error)

    def require_recordings(self) -> None:
        if not self.recordings:
            raise InputError(next(iter(self.errors), "There are no recordings. Give some, with labels."))


def read_user_dataset(
    data: LabeledData,
    sample_rate: float | None = None,
    channel: ChannelSelector = None,
    num_channels: int | None = None,
) -> UserDataset:
    """Read a directory, a manifest, a data set, a pair `(signals, labels)`, or `{label: signals}`.

    Every recording must have `num_channels`, or if that is None, as many channels as the first.
    """
    selectors: Any = create_selector_list(channel, num_channels)
    if isinstance(data, str | PathLike):
        dataset = UserDataset(*read_labeled_recordings(data, sample_rate, selectors))
    elif isinstance(data, Dataset | list) and all(isinstance(item, DatasetEntry) for item in data):
        entries: Any = data
        dataset = UserDataset(
            [entry.read(sample_rate, channel) for entry in entries if entry.label is not None]
        )
    elif isinstance(data, list) and all(isinstance(item, LabeledRecording) for item in data):
        dataset = UserDataset(list(data))
    else:
        dataset = UserDataset([])
        for index, (signal, label) in enumerate(_list_signal_label_pairs(data)):
            if isinstance(signal, np.ndarray):
                recording = read_array(signal, sample_rate, selectors, source=f"array {index}")
            else:
                recording = load_recording(signal, sample_rate, selectors)
            dataset.recordings.append(LabeledRecording(recording, label))
    dataset.require_recordings()
    first = dataset.recordings[0].recording
    for item in dataset.recordings:
        check_channel_count(item.recording, num_channels or first.num_channels)
        names = item.recording.channel.split(",")
        if item.recording.channel != first.channel and sorted(names) == sorted(first.channel.split(",")):
            raise InputError(
                f"{item.recording.source}: has its channels in another order than {first.source}. "
                f"Select them by name: --channel {first.channel}."
            )
    dataset.recordings = _normalize_annotations(dataset.recordings)
    return dataset


def _normalize_annotations(items: list[LabeledRecording]) -> list[LabeledRecording]:
    """Convert labels and groups to text. Refuse a missing label, and groups on only some recordings."""
    has_groups = not all(_is_missing(item.group) for item in items)
    spellings: dict[str | None, str] = {}
    normalized = []
    for item in items:
        source = item.recording.source
        if _is_missing(item.label):
            raise InputError(f"{source}: has no label (received {item.label!r}). Label it, or remove it.")
        if has_groups and _is_missing(item.group):
            raise InputError(f"{source}: has no group, but others have. Give all recordings one, or none.")
        group = spellings.setdefault(normalize_group(item.group), str(item.group)) if has_groups else None
        normalized.append(replace(item, label=str(item.label), group=group))
    return normalized


def _is_missing(value: object) -> bool:
    """NumPy and pandas print their missing values as these texts. The text "None" is a valid class name."""
    return value is None or str(value).strip() in ("", "nan", "NaN", "<NA>", "NaT")


def _find_originals(items: list[LabeledRecording]) -> dict[LabeledRecording, LabeledRecording]:
    """Map each recording that is fully contained in another one to that one."""
    items = sorted(items, key=lambda item: (-round(item.recording.seconds, 2), -len(item.recording.signal)))
    recordings = [item.recording for item in items]
    originals = {}
    for index, other_index, offset in find_overlaps(recordings):
        if index < other_index:
            index, other_index, offset = other_index, index, -offset
        excerpt, original = recordings[index], recordings[other_index]
        is_identical = compute_fingerprint(excerpt) == compute_fingerprint(original)
        if items[index] not in originals and (is_identical or is_copy(excerpt, original, offset)):
            originals[items[index]] = items[other_index]
    return originals


def _list_signal_label_pairs(data: Any) -> list[tuple[Any, Any]]:
    if isinstance(data, Mapping):
        lists = {label: v if isinstance(v, list | tuple) else [v] for label, v in data.items()}
        return [(signal, label) for label, signals in lists.items() for signal in signals]
    is_pair = isinstance(data, tuple | list) and len(data) == 2
    if not (is_pair and np.ndim(data[1]) == 1 and len(data[0]) == len(data[1])):
        raise InputError("data must be a path, {label: signals} or (signals, one label for each).")
    return list(zip(*data, strict=True))
