"""Process many recordings, and continue after one that fails."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.discovery import list_files
from bearing_zoo.io.manifest import read_manifest
from bearing_zoo.io.reading import RecordingInput, RecordingSource, load_recording
from bearing_zoo.signal.recording import LabeledRecording, Recording

Result = TypeVar("Result")


def collect_inputs(inputs: Any, manifest: str | PathLike | None) -> RecordingInput | list[RecordingInput]:
    """Return a single input unchanged, or a list for a directory, a collection or a `manifest`."""
    is_sample_list = isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], float | int)
    if is_sample_list or hasattr(inputs, "__array__"):  # Includes tensors and pandas series.
        inputs = np.asarray(inputs)
    is_path = isinstance(inputs, str | PathLike)
    if is_path or isinstance(inputs, RecordingSource | Recording | np.ndarray):
        if manifest is None and not (is_path and Path(inputs).is_dir()):
            return inputs
        inputs = [inputs]
    return [*inputs, *(read_manifest(manifest) if manifest else ())]


def process_batch(
    inputs: Iterable[RecordingInput], process: Callable[[Any], Result], create_failure: Callable[..., Result]
) -> Iterator[Result]:
    """Yield `process(item)` for each input and file in a directory, or `create_failure(name, error=)`."""
    for entry in inputs:
        try:
            items = list_sources(Path(entry)) if isinstance(entry, str | PathLike) else [entry]
        except (InputError, OSError) as error:
            yield create_failure(get_input_name(entry), error=str(error))
            continue
        for item in items:
            try:
                yield process(item)
            except InputError as error:
                yield create_failure(get_input_name(item), error=str(error))


def list_sources(path: Path) -> list[RecordingInput]:
    """Return a source for the file `path`, or for each recording in the directory `path`."""
    if not (files := list_files(path)):
        raise InputError(f"{path}: contains no recordings. Check the path.")
    return [RecordingSource(file) for file in files]


def get_input_name(item: RecordingInput) -> str:
    if isinstance(item, RecordingSource):
        return str(item.path)
    return str(item) if isinstance(item, str | PathLike) else getattr(item, "source", "array")


def read_labeled_recordings(
    data: str | PathLike[str], sample_rate: float | None = None, channel: str | int | None = None
) -> tuple[list[LabeledRecording], dict[str, str | None]]:
    """Read a directory with a subdirectory for each class, or a manifest.

    Returns the recordings, and a mapping from the error message of each unreadable file to its label.
    """
    path = Path(data)
    if path.is_dir():
        labels = {file: next(iter(file.relative_to(path).parent.parts), None) for file in list_files(path)}
        sources = [RecordingSource(file, label) for file, label in labels.items()]
        remedy = "Put each class in its own subdirectory, or list the files in a manifest."
    else:
        sources = read_manifest(path)
        remedy = "Give each file its class in the manifest's `label` column."
    if not any(source.label for source in sources):
        raise InputError(f"{path}: contains no labeled recordings. {remedy}")
    recordings, failures = [], {}
    for item in sources:
        try:
            if item.label is None:
                raise InputError(f"{item.path}: has no label. {remedy}")
            recording = load_recording(item, sample_rate, channel)
            recordings.append(LabeledRecording(recording, item.label, item.group, item.rpm, item.orders))
        except InputError as error:
            failures[str(error)] = item.label
    return recordings, failures
