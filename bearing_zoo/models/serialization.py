"""Atomic saving and safe loading of `.keras` files."""

import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.models.card import CARD_LAYER_NAME, PREPARE_REMEDY, ModelCard, has_card, model_card
from bearing_zoo.models.registry import translate_model_errors
from bearing_zoo.utils.files import check_output_path, write_atomically

if TYPE_CHECKING:
    import keras


def check_model_path(path: str | Path | None, overwrite: bool) -> None:
    """Raise `InputError` if a model cannot be saved to `path`. None means that it is not saved."""
    if path is not None:
        if Path(path).suffix != ".keras":
            raise InputError(f"{path}: a model's file name must end in .keras.")
        check_output_path(Path(path), overwrite)


def check_serializable(model: "keras.Model") -> None:
    with translate_model_errors(model.name, "To be saved, each of its classes needs `get_config`."):
        model.get_config()


def save_model(model: "keras.Model", path: str | Path, overwrite: bool = False) -> None:
    """Save a model with its card. The write is atomic, so an interruption keeps the previous file.

    Args:
        model: keras.Model. The model to save.
        path: str or Path. A file name that ends in `.keras`.
        overwrite: bool, default False. Whether to replace an existing file.

    Raises:
        InputError: If `path` has another suffix, or exists and `overwrite` is False.

    Examples:
        >>> import tempfile
        >>> from bearing_zoo import create_model
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     save_model(create_model("bp"), f"{directory}/bp.keras")
        ...     read_card(Path(directory, "bp.keras")).architecture
        'bp'
    """
    check_model_path(path, overwrite)
    check_serializable(model)
    with write_atomically(Path(path)) as temporary_path:
        model.save(temporary_path)


def read_card(path: Path) -> ModelCard:
    """Read a saved model's card without loading Keras."""
    if card := find_card(path):
        return card
    raise InputError(
        f"{path}: is a Keras model without a bearing_zoo model card, so its classes and sample rate are "
        f"unknown. Open it with keras.saving.load_model. {PREPARE_REMEDY}"
    )


def find_card(path: Path) -> ModelCard | None:
    """Return the card in the last layer of a saved model, if it has one."""
    try:
        config = (_read_config(path)["config"].get("layers") or [{"config": {}}])[-1]["config"]
        text = config.get("card") if config.get("name") == CARD_LAYER_NAME else None
    except (zipfile.BadZipFile, AttributeError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path}: not a complete bearing_zoo .keras file. Save or copy it again.") from error
    return ModelCard.from_json(text) if text else None


def read_model(path: Path) -> "keras.Model":
    """Load a saved model in Keras's safe mode. It runs no code from the file, and imports none."""
    find_card(path)
    import keras

    import bearing_zoo.layers  # noqa: F401  Registers the custom objects.

    # A class that was registered only after the model was saved is stored without its package.
    objects = {name.rpartition(">")[2]: x for name, x in keras.saving.get_custom_objects().items()}

    def check_object(entry: dict) -> dict:
        is_function = entry.get("class_name") == "function"
        package = str(entry.get("module")).partition(".")[0]
        name = entry.get("config") if is_function else entry.get("registered_name") or entry.get("class_name")
        is_custom = {"class_name", "module"} <= entry.keys() and package not in ("keras", "builtins")
        if is_custom and not keras.saving.get_registered_object(str(name), objects):
            raise InputError(
                f"{path}: uses {name!r}, which is not registered. Decorate it with "
                "keras.saving.register_keras_serializable, and import its module first (--import MODULE)."
            )
        return entry

    # The loss, the metrics and the optimizer are not loaded, so they need no registration.
    json.loads(json.dumps(_read_config(path) | {"compile_config": None}), object_hook=check_object)
    try:
        model = keras.saving.load_model(path, objects, compile=False, safe_mode=True)
    except (zipfile.BadZipFile, OSError, KeyError, TypeError, ValueError) as error:
        if "Lambda" in str(error) and "safe_mode" in str(error):
            raise InputError(
                f"{path}: contains a Python lambda, which safe mode does not run. Replace it with a "
                "registered layer, or open a trusted file with keras.saving.load_model(safe_mode=False)."
            ) from error
        cause = str(error).strip().splitlines()[0][:200]
        raise InputError(f"{path}: Keras cannot load it ({cause}). Save or copy it again.") from error
    if has_card(model):
        with prefix_errors_with_source(path):
            model_card(model)
    return model


def _read_config(path: Path) -> dict:
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("config.json"))
