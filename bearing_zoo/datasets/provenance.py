"""The record of the samples that a model was trained on, which evaluation must exclude."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bearing_zoo.datasets.landmarks import LandmarkIndex, decode_landmarks, encode_landmarks, select_landmarks
from bearing_zoo.signal.recording import Recording

_FINGERPRINT_LENGTH = 4096
_MIN_LANDMARKS, _MAX_LANDMARKS = 4, 128  # For one recording. Each takes 37 bytes of the card.
_LANDMARK_BUDGET = 4096  # For all recordings of one training run.


def compute_fingerprint(recording: Recording) -> str:
    """Return a checksum of the first samples after any silence, which renaming or truncation preserves."""
    signal = recording.get_channel(0).signal
    start = int(np.argmax(signal != signal[0]))
    return replace(recording, signal=signal[start : start + _FINGERPRINT_LENGTH]).compute_checksum()


def normalize_group(group: object) -> str | None:
    """Return the key under which groups are compared: letter case and runs of spaces do not count."""
    return None if group is None else " ".join(str(group).split()).casefold() or None


def get_landmark_limit(recording_count: int) -> int:
    """Return how many landmarks a card stores for each of `recording_count` recordings."""
    return int(np.clip(_LANDMARK_BUDGET // max(recording_count, 1), _MIN_LANDMARKS, _MAX_LANDMARKS))


def create_provenance_entry(
    recording: Recording, sample_count: int, group: str | None = None, max_landmarks: int = _MAX_LANDMARKS
) -> dict[str, Any]:
    """Return an entry for a card's `trained_on`: training or validation used the first `sample_count`.

    Older cards have only `source`, `checksum` and `samples`.
    """
    return {
        "source": Path(recording.source).name,
        "checksum": compute_fingerprint(recording),
        "samples": sample_count,
        "sample_rate": float(recording.sample_rate),
        "length": len(recording.signal),
        "channel": recording.channel,
        "group": group,
        "landmarks": encode_landmarks(select_landmarks(recording, sample_count, max_landmarks)),
    }


def count_seen_samples(recordings: list[Recording], trained_on: list[dict[str, Any]]) -> list[int]:
    """Return, for each recording, the index after the last sample that the model has seen in any copy."""
    by_checksum = dict(sorted((e["checksum"], e["samples"]) for e in trained_on if "checksum" in e))
    entries = [entry for entry in trained_on if "landmarks" in entry]
    landmark_index = LandmarkIndex([decode_landmarks(entry["landmarks"]) for entry in entries])
    counts = []
    for recording in recordings:
        channels = [recording.get_channel(index) for index in range(recording.num_channels)]
        stops = [by_checksum.get(compute_fingerprint(channel), 0) for channel in channels]
        for index, offset_seconds in chain(*map(landmark_index.find_matches, channels)):
            seconds = entries[index]["samples"] / entries[index]["sample_rate"] - offset_seconds
            stops.append(round(seconds * recording.sample_rate))
        counts.append(min(max(stops), len(recording.signal)))
    return counts


def get_trained_groups(trained_on: list[dict[str, Any]]) -> set[str]:
    """Return the normalized groups that the model was trained on."""
    return {key for entry in trained_on if (key := normalize_group(entry.get("group")))}


def find_other_channels(recordings: list[Recording], trained_on: list[dict[str, Any]]) -> list[Recording]:
    """Return the recordings with the file name and length of a training recording, but another channel."""
    channels = defaultdict(set)
    for entry in trained_on:
        channels[entry.get("source"), entry.get("length")].add(entry.get("channel"))
    return [r for r in recordings if channels[Path(r.source).name, len(r.signal)] - {r.channel}]
