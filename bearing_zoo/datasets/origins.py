"""Which recordings come from one acquisition: channels of one file, copies, and overlapping excerpts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bearing_zoo.datasets.landmarks import LandmarkIndex, select_landmarks
from bearing_zoo.datasets.provenance import compute_fingerprint
from bearing_zoo.signal.recording import LabeledRecording, Recording

_MIN_COPY_CORRELATION = 0.99
_PROBE_LENGTH = 4096
_MAX_LAG_SECONDS = 0.01


class Link(NamedTuple):
    """Recording `recording_index` starts `offset_seconds` after recording `other_index`."""

    recording_index: int
    other_index: int
    offset_seconds: float = 0.0


class Origin(NamedTuple):
    """A recording starts `offset_seconds` into the acquisition `acquisition_id`."""

    acquisition_id: int
    offset_seconds: float


def find_origins(items: Sequence[LabeledRecording]) -> dict[LabeledRecording, Origin]:
    """Position each recording on the time axis of its acquisition."""
    recordings = [item.recording for item in items]
    links = link_equal_keys(map(resolve_source_path, recordings)) + find_overlaps(recordings)
    return dict(zip(items, connect_links(len(items), links), strict=True))


def find_overlaps(recordings: Sequence[Recording]) -> list[Link]:
    """Link the recordings that share samples."""
    index = LandmarkIndex([select_landmarks(r, len(r.signal)) for r in recordings])
    matches = [Link(i, *match) for i, r in enumerate(recordings) for match in index.find_matches(r)]
    links = link_equal_keys(map(compute_fingerprint, recordings)) + matches
    return [link for link in links if link.recording_index != link.other_index]


def link_equal_keys(keys: Iterable[Hashable]) -> list[Link]:
    """Link each index to the first one with the same key. A key of None links nothing."""
    first_indices: dict[Hashable, int] = {}
    return [Link(i, first_indices.setdefault(key, i)) for i, key in enumerate(keys) if key is not None]


def connect_links(count: int, links: Iterable[Link]) -> list[Origin]:
    """Return the connected component of each of `count` recordings, and its offset from the earliest."""
    neighbors = defaultdict(list)
    for index, other_index, offset in links:
        neighbors[other_index].append((index, offset))
        neighbors[index].append((other_index, -offset))
    origins: dict[int, Origin] = {}
    for root in range(count):
        if root in origins:
            continue
        offsets, queue = {root: 0.0}, [root]
        for current in queue:
            for index, offset in neighbors[current]:
                if index not in offsets:
                    offsets[index] = offsets[current] + offset
                    queue.append(index)
        earliest = min(offsets.values())
        origins |= {index: Origin(root, offset - earliest) for index, offset in offsets.items()}
    return [origins[index] for index in range(count)]


def is_copy(excerpt: Recording, original: Recording, offset_seconds: float) -> bool:
    """Return whether `original` holds all of `excerpt` from `offset_seconds` on, up to gain and rounding.

    Landmarks compare only the low band, so this also compares the middle of `excerpt` over the whole band.
    """
    from scipy.signal import correlate, fftconvolve, firwin  # Slow to import.

    if not -_MAX_LAG_SECONDS <= offset_seconds <= original.seconds - excerpt.seconds + _MAX_LAG_SECONDS:
        return False
    sample_rate = min(excerpt.sample_rate, original.sample_rate)
    seconds = min(_PROBE_LENGTH / sample_rate, excerpt.seconds / 2)
    start = (excerpt.seconds - seconds) / 2

    def extract_oversampled(recording: Recording, start: float, stop: float) -> np.ndarray:
        span = slice(*(max(round(time * recording.sample_rate), 0) for time in (start, stop)))
        # Oversampling resolves fractional lags. Resamplers differ in the top of the band, so it is removed.
        segment = replace(recording, signal=recording.get_channel(0).signal[span])
        signal = segment.resample(16 * sample_rate).signal.astype(np.float64)
        return fftconvolve(signal - signal.mean(), firwin(801, 0.42, fs=16), "same")

    probe = extract_oversampled(excerpt, start, start + seconds)
    start += offset_seconds
    context = extract_oversampled(original, start - _MAX_LAG_SECONDS, start + seconds + _MAX_LAG_SECONDS)
    lag = np.abs(correlate(context, probe, "valid")).argmax()
    aligned = context[lag : lag + len(probe)]
    product = abs(aligned @ probe[: len(aligned)])
    return bool(product > _MIN_COPY_CORRELATION * np.linalg.norm(aligned) * np.linalg.norm(probe))


def resolve_source_path(recording: Recording) -> Path | None:
    """Return the file that `recording` was read from, or None for an array."""
    is_file = recording.source != Recording.source and Path(recording.source).is_file()
    return Path(recording.source).resolve() if is_file else None
