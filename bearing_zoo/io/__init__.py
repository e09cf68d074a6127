"""Read recordings in the formats that docs/formats.md lists, from files, directories and manifests."""

from bearing_zoo.io.batch import read_labeled_recordings
from bearing_zoo.io.inspection import inspect
from bearing_zoo.io.manifest import read_manifest
from bearing_zoo.io.reading import load_recording, read_array, read_recording

__all__ = [
    "inspect",
    "load_recording",
    "read_array",
    "read_labeled_recordings",
    "read_manifest",
    "read_recording",
]
