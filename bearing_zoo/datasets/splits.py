"""Splitting a user's recordings, so that the test part is as independent of the training part as possible."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from bearing_zoo.datasets.origins import Origin, connect_links, find_origins, link_equal_keys
from bearing_zoo.datasets.protocols import PARTS, Part, split_in_time
from bearing_zoo.datasets.provenance import create_provenance_entry, get_landmark_limit, normalize_group
from bearing_zoo.errors import InputError
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import WINDOW_LENGTH, RateSpec, resolve_rate

_HOLDOUT_FRACTION = 0.2
_MIN_TIME_SPLIT_WINDOWS = {True: 5, False: 2.01}  # By `needs_validation`. The 0.01 allows for rounding.
_BY_GROUP, _BY_RECORDING, _IN_TIME = "by group", "by whole recording", "in time, 60/20/20"
_SAME_BEARINGS_CAVEAT = (
    "The test bearings may be the training bearings, so expect less on a new one. "
    "To test on new bearings, give each class two or more `group`s in a manifest."
)


@dataclass(frozen=True)
class Segment:
    """Samples `start` to `stop` of the recording `parent`."""

    parent: LabeledRecording
    start: int
    stop: int

    def count_windows(self, sample_rate: RateSpec, window_length: int = WINDOW_LENGTH) -> int:
        ratio = resolve_rate(sample_rate, self.parent.rpm) / self.parent.recording.sample_rate
        return int((self.stop - self.start) * ratio + 1e-6) // window_length

    def to_labeled_recording(self) -> LabeledRecording:
        signal = self.parent.recording.signal[self.start : self.stop]
        return replace(self.parent, recording=replace(self.parent.recording, signal=signal))

    def resample_signal(self, sample_rate: RateSpec) -> np.ndarray:
        recording = self.to_labeled_recording().recording
        return recording.resample(resolve_rate(sample_rate, self.parent.rpm)).signal


@dataclass(frozen=True)
class DataSplit:
    """The segments of each part, and a `description` of the split method for the user."""

    parts: dict[Part, list[Segment]]
    description: str
    tests_new_bearings: bool = False

    def get_seen_segments(self) -> list[Segment]:
        """Return each recording's segment from its start to its last training or validation sample."""
        segments = sorted(self.parts["train"] + self.parts["validation"], key=lambda segment: segment.stop)
        return list({segment.parent: replace(segment, start=0) for segment in segments}.values())

    def create_records(self) -> list[dict[str, Any]]:
        """Return the entries that training on this split adds to a card's `trained_on`."""
        segments = self.get_seen_segments()
        limit = get_landmark_limit(len(segments))
        return [create_provenance_entry(s.parent.recording, s.stop, s.parent.group, limit) for s in segments]


def split_recordings(
    recordings: list[LabeledRecording],
    seen_counts: list[int],
    sample_rate: RateSpec,
    seed: int,
    trained_groups: Collection[str] = (),
    window_length: int = WINDOW_LENGTH,
    needs_validation: bool = True,
) -> DataSplit:
    """Split each class by group, else by recording, else in time.

    Recordings of one acquisition count as one. The first `seen_counts[i]` samples of recording `i` are never
    test data, and none of `trained_groups` (see `get_trained_groups`) is a test group. Without
    `needs_validation`, the validation part is empty.
    """
    seen = dict(zip(recordings, seen_counts, strict=True))
    origins = find_origins(recordings)
    acquisition_ids = {item: origin.acquisition_id for item, origin in origins.items()}
    groups = {item: normalize_group(item.group) for item in recordings}
    links = link_equal_keys(groups.values()) + link_equal_keys(acquisition_ids.values())
    components = connect_links(len(recordings), links)
    group_ids = {item: components[index].acquisition_id for index, item in enumerate(recordings)}
    trained = [item for item in recordings if seen[item] or groups[item] in trained_groups]
    pool = _SegmentPool(recordings, np.random.default_rng([seed, 5]))

    def select_recordings(segments: list[Segment]) -> list[LabeledRecording]:
        labels = _get_labels(segments)
        return [item for item in recordings if item.label in labels]

    methods = dict.fromkeys(sorted(_get_labels(pool.segments)), _IN_TIME)
    by_group = pool.hold_out(group_ids, trained, 1) if any(groups.values()) else []
    excluded = [*filter(seen.get, seen), *select_recordings(by_group)]
    by_recording = pool.hold_out(acquisition_ids, excluded, 1 + needs_validation)
    methods |= dict.fromkeys(_get_labels(by_recording), _BY_RECORDING)
    methods |= dict.fromkeys(_get_labels(by_group), _BY_GROUP)

    # Every channel of an acquisition is cut at the same times, whatever its class.
    time_split_ids = {acquisition_ids[s.parent] for s in pool.segments if methods[s.parent.label] == _IN_TIME}
    time_split_origins = {s.parent: origins[s.parent] for s in pool.pop(acquisition_ids, time_split_ids)}
    options = (sample_rate, window_length, needs_validation)
    train, validation, tails = split_acquisitions(time_split_origins, *options)
    tails = [
        replace(s, start=max(s.start, seen[s.parent])) for s in tails if methods[s.parent.label] == _IN_TIME
    ]
    for unit_ids in (group_ids, acquisition_ids) if needs_validation else ():
        validation += pool.hold_out(unit_ids, select_recordings(validation), 1)
    validated_labels = _get_labels(validation)
    for segment in sorted(pool.segments, key=lambda s: s.parent.label not in validated_labels):
        is_long = segment.count_windows(sample_rate, window_length) >= 4
        is_cut = needs_validation and is_long and segment.parent.label not in validated_labels
        boundary = segment.stop * 3 // 4 if is_cut else segment.stop
        train.append(replace(segment, stop=boundary))
        validation.append(replace(segment, start=boundary))

    parts = create_parts([train, validation, by_group + by_recording + tails], methods, *options)
    labels_by_method = defaultdict(list)
    for label, method in methods.items():
        items, reasons = [item for item in recordings if item.label == label], []
        if any(groups.values()) and method != _BY_GROUP:
            reasons.append(_explain_missing_test_group(items, group_ids, trained))
        if method == _IN_TIME:
            has_enough = len({acquisition_ids[item] for item in items}) >= 2 + needs_validation
            shortage = f"fewer than {'three' if needs_validation else 'two'} independent recordings"
            reasons.append("no unseen recording to spare" if has_enough else shortage)
            method = method if needs_validation else "in time"
        labels_by_method[method, " and ".join(reasons)].append(label)
    return DataSplit(parts, _describe_methods(labels_by_method), set(methods.values()) == {_BY_GROUP})


def create_parts(
    segment_lists: list[list[Segment]],
    labels: Collection[str],
    sample_rate: RateSpec,
    window_length: int,
    needs_validation: bool = True,
) -> dict[Part, list[Segment]]:
    """Assign the lists to `PARTS` in order, dropping segments without a window. Each needs all `labels`."""
    parts = {}
    for part, segments in zip(PARTS, segment_lists, strict=False):
        parts[part] = [s for s in segments if s.count_windows(sample_rate, window_length) > 0]
        missing_labels = set(labels) - _get_labels(parts[part])
        if missing_labels and (needs_validation or part != "validation"):
            item = next(s.parent for s in chain(*segment_lists) if s.parent.label == min(missing_labels))
            window_seconds = window_length / resolve_rate(sample_rate, item.rpm)
            seconds = _MIN_TIME_SPLIT_WINDOWS[needs_validation] * window_seconds
            raise InputError(
                f"Class {item.label!r} has 0 unseen {part} windows; at least 1 is required "
                f"({window_length=}). Give it three recordings, or one of {seconds + 0.01:.2f} s or more."
            )
    return parts


class _SegmentPool:
    """The whole recordings that are not assigned to a part yet. A unit is a set that must not be divided."""

    def __init__(self, recordings: list[LabeledRecording], rng: np.random.Generator) -> None:
        self.segments = [Segment(item, 0, len(item.recording.signal)) for item in recordings]
        self._rng = rng

    def pop(self, unit_ids: Mapping[LabeledRecording, int], selected_ids: set[int]) -> list[Segment]:
        selected = [s for s in self.segments if unit_ids[s.parent] in selected_ids]
        self.segments = [s for s in self.segments if unit_ids[s.parent] not in selected_ids]
        return selected

    def hold_out(
        self, unit_ids: Mapping[LabeledRecording, int], excluded: list[LabeledRecording], min_remaining: int
    ) -> list[Segment]:
        """Remove and return a fifth of the units of each class that can keep `min_remaining` of them.

        A unit that contains any of the `excluded` recordings stays in the pool.
        """
        excluded_ids = {unit_ids[item] for item in excluded}
        ids_by_label: dict[str, dict[int, None]] = defaultdict(dict)  # The values are ordered sets.
        for segment in self.segments:
            ids_by_label[segment.parent.label][unit_ids[segment.parent]] = None
        counts: Counter[str] = Counter()
        selected_ids: set[int] = set()
        for label, ids in sorted(ids_by_label.items(), key=lambda pair: len(pair[1])):
            candidates = [i for i in ids if i not in excluded_ids and i not in selected_ids]
            for unit_id in self._rng.permutation(candidates).tolist():
                labels = [name for name in ids_by_label if unit_id in ids_by_label[name]]
                needs_more = counts[label] < max(round(_HOLDOUT_FRACTION * len(ids)), 1)
                if needs_more and all(counts[n] + min_remaining < len(ids_by_label[n]) for n in labels):
                    selected_ids.add(unit_id)
                    counts.update(labels)
        return self.pop(unit_ids, selected_ids)


def _get_labels(segments: Iterable[Segment]) -> set[str]:
    return {segment.parent.label for segment in segments}


def split_acquisitions(
    origins: Mapping[LabeledRecording, Origin],
    sample_rate: RateSpec,
    window_length: int,
    needs_validation: bool = True,
) -> list[list[Segment]]:
    """Split each acquisition along its time axis. Short ones are assigned whole, round-robin."""
    acquisitions = defaultdict(list)
    for item, origin in origins.items():
        acquisitions[origin.acquisition_id].append(item)
    parts: list[list[Segment]] = [[], [], []]
    short_counts: Counter[str] = Counter()
    for items in acquisitions.values():
        seconds = max(origins[item].offset_seconds + item.recording.seconds for item in items)
        window_count = seconds * resolve_rate(sample_rate, items[0].rpm) / window_length
        if window_count < _MIN_TIME_SPLIT_WINDOWS[needs_validation]:
            part_index = (0, 2, int(needs_validation), 0, 0)[short_counts[items[0].label] % 5]
            parts[part_index] += [Segment(item, 0, len(item.recording.signal)) for item in items]
            short_counts[items[0].label] += 1
            continue
        for item in items:
            native_rate, length = item.recording.sample_rate, len(item.recording.signal)
            offset = round(origins[item].offset_seconds * native_rate)
            total = round(seconds * native_rate)
            spans = list(split_in_time(total).values())
            if not needs_validation:  # The test part is the last fifth, and at least one window.
                boundary = min(spans[2].start, int(total * (1 - 1.002 / window_count)))
                spans = [slice(0, boundary), slice(0, 0), slice(boundary, total)]
            for part, span in zip(parts, spans, strict=True):
                part.append(Segment(item, max(span.start - offset, 0), min(span.stop - offset, length)))
    return parts


def _explain_missing_test_group(
    items: list[LabeledRecording], group_ids: Mapping[LabeledRecording, int], trained: list[LabeledRecording]
) -> str:
    """Return why the class of `items` has no test group."""
    class_ids = {group_ids[item] for item in items}
    if len({normalize_group(item.group) for item in items}) == 1:
        return "only one group"
    if len(class_ids) == 1:
        return "groups that share a file or samples"
    if class_ids <= {group_ids[item] for item in trained}:
        return "only groups that the model was already trained on"
    return "no unseen group that can be held out without leaving a class with no training data"


def _describe_methods(labels_by_method: dict[tuple[str, str], list[str]]) -> str:
    """Each key is a split method and the reason that no stricter one applies."""
    if list(labels_by_method) == [(_BY_GROUP, "")]:
        return "Split by group: no group is both trained and tested on."
    is_uniform, sentences = len(labels_by_method) == 1, []
    for (method, reason), labels in labels_by_method.items():
        scope = "" if is_uniform else f", for {', '.join(labels)}"
        subject = "each class has" if is_uniform else "each has" if len(labels) > 1 else "it has"
        sentences.append(f"Split {method}{scope}{f', as {subject} {reason}' if reason else ''}.")
    if (_BY_GROUP, "") in labels_by_method:
        return " ".join([*sentences, "Only the classes that are split by group are tested on new bearings."])
    return " ".join([*sentences, _SAME_BEARINGS_CAVEAT])
