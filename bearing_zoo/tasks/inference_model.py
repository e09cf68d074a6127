"""Loading of any model for inference, in the lightest runtime that can execute it."""

import tempfile
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from bearing_zoo.backend.runtime import InferenceModel, load_litert, load_onnx, load_savedmodel
from bearing_zoo.errors import InputError
from bearing_zoo.exporters import cache
from bearing_zoo.presets import PRESET_DIRECTORY, ModelSource, load_card, load_model, resolve_model_path

if TYPE_CHECKING:
    import keras

KerasAdapter = Callable[["keras.Model"], InferenceModel]
_TASK_REMEDIES = {
    "classification": "classifies windows. Use it with bearing-zoo predict.",
    "diagnosis": "is no window classifier. Use bearing-zoo diagnose.",
}


def load_inference_model(source: ModelSource, task: str, adapt_keras_model: KerasAdapter) -> InferenceModel:
    """Load a preset, a `.keras` file, an export or a Keras model, which must be a model of `task`.

    A preset or a `.keras` file runs in ONNX Runtime, from a graph that is converted and verified once.
    `adapt_keras_model` is called for a loaded Keras model, and for a file that does not convert.
    """
    if not isinstance(source, str | Path):
        _check_task(vars(load_card(source)), task)
        return adapt_keras_model(source)
    is_savedmodel = Path(source, "saved_model.pb").is_file()
    path = Path(source) if is_savedmodel else resolve_model_path(source)
    content = b"" if is_savedmodel else path.read_bytes()
    try:
        if path.suffix == ".keras" or content.startswith(b"PK"):
            _check_task(vars(load_card(path)), task)
            return _load_keras_file(path, sha256(content).digest(), adapt_keras_model)
        model = _load_export(path, content)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{source}: needs {error.name}, which is not installed. On a machine with the full installation, "
            "run `bearing-zoo export MODEL --out model.onnx`, and use that file here."
        ) from error
    if "task" not in model.metadata:
        raise InputError(f"{path}: has no `task` in its metadata. Export it again with this bearing_zoo.")
    _check_task(model.metadata, task)
    return model


def convert_model(model: "keras.Model") -> bytes:
    """Return the verified ONNX export of `model`, or no bytes if it does not convert."""
    from bearing_zoo.exporters.pipeline import UnsupportedGraphError
    from bearing_zoo.tasks.workflows import export

    with tempfile.TemporaryDirectory() as directory:
        try:
            return export(model, Path(directory, "model.onnx")).path.read_bytes()
        except UnsupportedGraphError:
            return b""


@lru_cache(maxsize=4)
def _load_keras_file(path: Path, checksum: bytes, adapt_keras_model: KerasAdapter) -> InferenceModel:
    is_preset = path.parent == PRESET_DIRECTORY
    graph = cache.read_entry(path.with_suffix(cache.SUFFIX), checksum) if is_preset else None
    if graph is None:
        graph = cache.read_cached_graph(checksum)
    if graph:
        return load_onnx(graph)
    from bearing_zoo.backend.keras_internals import list_layers

    model = load_model(path)
    # The code of a user's own layer can change while the checksum of the file stays the same.
    packages = {type(layer).__module__.partition(".")[0] for layer in list_layers(model)}
    if graph is None and packages <= {"keras", "bearing_zoo"}:
        try:
            graph = convert_model(model)
        except (InputError, OSError):  # A converter is missing, or no temporary directory is writable.
            return adapt_keras_model(model)
        if sha256(path.read_bytes()).digest() == checksum:  # Another process may have replaced the file.
            cache.write_cached_graph(checksum, graph)
    return load_onnx(graph) if graph else adapt_keras_model(model)


def _load_export(path: Path, content: bytes) -> InferenceModel:
    try:
        if path.is_dir():
            return load_savedmodel(path)
        return load_litert(path) if content[4:8] == b"TFL3" else load_onnx(content)
    except (InputError, ModuleNotFoundError):
        raise
    except Exception as error:  # Each runtime has its own exception types.
        raise InputError(
            f"{path}: not a .keras file or a complete export of bearing_zoo. Export or copy it again."
        ) from error


def _check_task(metadata: dict, task: str) -> None:
    if metadata["task"] != task:
        remedy = _TASK_REMEDIES.get(metadata["task"], "has an unknown task. Upgrade bearing_zoo to use it.")
        raise InputError(f"The {metadata['architecture']} model {remedy}")
