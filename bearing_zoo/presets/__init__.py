"""Trained models that ship with the package, named `architecture.data`."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from bearing_zoo.errors import InputError
from bearing_zoo.models.card import ModelCard, has_card, model_card
from bearing_zoo.models.serialization import find_card, read_card, read_model

if TYPE_CHECKING:
    import keras

PRESET_DIRECTORY = Path(__file__).parent
ModelSource: TypeAlias = "str | Path | keras.Model"


def list_presets() -> list[str]:
    """List the trained models that ship with the package.

    Returns:
        The names that `load_model` accepts.

    Examples:
        >>> "spectral.cwru" in list_presets()
        True
    """
    return sorted(path.stem for path in PRESET_DIRECTORY.glob("*.keras"))


def resolve_model_path(model: str | Path) -> Path:
    """Return the file of a preset, or `model` itself if it is an existing file."""
    if model in list_presets():
        return PRESET_DIRECTORY / f"{model}.keras"
    if not Path(model).is_file():
        raise InputError(f"{model}: no such file or preset. The presets are {', '.join(list_presets())}.")
    return Path(model)


def load_card(model: ModelSource) -> ModelCard:
    """Return the card of a preset, a file or a loaded model, without importing Keras."""
    return read_card(resolve_model_path(model)) if isinstance(model, str | Path) else model_card(model)


def load_model(model: ModelSource) -> "keras.Model":
    """Load a preset or a `.keras` file in Keras's safe mode.

    Args:
        model: str, Path or keras.Model. A name from `list_presets`, or a file. A loaded model is returned
            unchanged.

    Returns:
        The `keras.Model`, uncompiled.

    Raises:
        InputError: If the file is missing or corrupt, or has no model card.

    Examples:
        >>> load_model("spectral.cwru").input_shape
        (None, 1024, 1)
    """
    if isinstance(model, str | Path):
        load_card(model)
    return open_model(model)


def open_model(model: ModelSource) -> "keras.Model":
    """Like `load_model`, but the file may be a plain Keras model without a card."""
    if isinstance(model, str | Path):
        return read_model(resolve_model_path(model))
    if not hasattr(model, "layers"):
        raise InputError(f"`model` must be a preset, a file or a keras.Model. Received: {model!r}.")
    return model


def find_model_card(model: ModelSource) -> ModelCard | None:
    """Like `load_card`, but return None for a plain Keras model."""
    if isinstance(model, str | Path):
        return find_card(resolve_model_path(model))
    return model_card(model) if has_card(open_model(model)) else None
