"""The registry of architectures. Listing it does not import Keras."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bearing_zoo.errors import InputError
from bearing_zoo.models.card import PREPARE_REMEDY, ModelCard
from bearing_zoo.signal.windowing import WINDOW_LENGTH

if TYPE_CHECKING:
    import keras

MIN_WINDOW_LENGTH, MAX_WINDOW_SAMPLES = 64, 2**20
_BUILDER_REFERENCE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


@dataclass(frozen=True)
class Architecture:
    """An entry of the registry.

    Attributes:
        builder: A function, or its name as `module:function`; a leading dot means this package. A
            classifier's builder takes `(input_shape, num_classes, **options)`, any other `(card, **options)`.
        summary: The description that `bearing-zoo models` prints.
        options: Default keyword arguments of the builder.
        recipe_version: Increment it when a change to the model or its training alters results, so that
            stored runs of the previous version are trained again.
        task: The package under `bearing_zoo.tasks` that trains and serves the model.
        window_length: The default number of samples in a window.
        trainer: The module of a classifier that has its own `select_rates` and `fit_model`.
    """

    builder: str | Callable[..., Any]
    summary: str
    options: dict[str, Any] = field(default_factory=dict)
    recipe_version: int = 1
    task: str = "classification"
    window_length: int = WINDOW_LENGTH
    trainer: str | None = None


REGISTRY = {
    "gcos": Architecture(".gcos:build_gcos", "GCOS-1DCNN-MLP-Cross-Attention"),
    "mlp_cnn": Architecture(
        ".gcos:build_gcos", "Both gcos branches, concatenated", {"fusion": "concatenate"}
    ),
    "mlp": Architecture(".gcos:build_gcos", "The gcos branch on eight features", {"fusion": "mlp"}),
    "cnn1d": Architecture(".gcos:build_gcos", "The convolutional gcos branch", {"fusion": "cnn"}),
    "cnn_transformer": Architecture(".baselines:build_cnn_transformer", "Convolutions, then a Transformer"),
    "lstm": Architecture(".baselines:build_lstm", "An LSTM over frames of 32 samples"),
    "gmnr": Architecture(".gmnr:build_gmnr", "GMNR-ResNet-CABA-MAGRU"),
    "wdcnn": Architecture(".baselines:build_wdcnn", "A CNN with a wide first kernel"),
    "resnet": Architecture(".baselines:build_resnet", "Three residual blocks"),
    "cnn_lstm": Architecture(".baselines:build_cnn_lstm", "Convolutions, then an LSTM"),
    "bp": Architecture(".baselines:build_bp", "Dense layers on the raw samples"),
    "spectral": Architecture(".spectral:build_spectral", "Ours: small, for noise and changing speed"),
    "cyclic": Architecture(
        ".cyclic:build_cyclic",
        "Ours: envelope order spectra, for new bearings",
        recipe_version=2,
        window_length=2**15,
        trainer="bearing_zoo.tasks.classification.cyclic_training",
    ),
    "envelope": Architecture(".envelope:build_envelope", "The predecessor of narrowband", task="diagnosis"),
    "narrowband": Architecture(".narrowband:build_narrowband", "Ours: for `diagnose`", task="diagnosis"),
}
_BUILT_IN_NAMES = frozenset(REGISTRY)


def register_model(name: str, builder: str | Callable[..., Any]) -> None:
    """Add a window classifier to the registry of this process, for `create_model`, `train` and `reproduce`.

    Args:
        name: str. Letters, digits, `_` and `-`. Registering it again replaces the builder.
        builder: callable or str. A function `(input_shape, num_classes, **options)` that returns a
            `keras.Model`, or its name as `"module:function"`. `input_shape` is
            `(window_length, num_channels)`. A softmax is appended if the model returns logits.

    Raises:
        InputError: If `name` is invalid or belongs to a built-in model, or `builder` has another type.

    Examples:
        >>> from keras import Sequential, layers
        >>> register_model("linear", lambda shape, count: Sequential([layers.Flatten(), layers.Dense(count)]))
        >>> create_model("linear", num_classes=4).output_shape
        (None, 4)
        >>> del REGISTRY["linear"]
    """
    if name in _BUILT_IN_NAMES or not re.fullmatch(r"[\w-]+", str(name)):
        raise InputError(f"`name` must be a word that no built-in model has. Received: {name!r}.")
    if not (callable(builder) or _BUILDER_REFERENCE.fullmatch(str(builder))):
        raise InputError(f'`builder` must be a function or "module:function". Received: {builder!r}.')
    REGISTRY[name] = Architecture(builder, "Registered with register_model")


def list_models(task: str | None = None) -> list[str]:
    """List the registered architectures.

    Args:
        task: str or None, default None. Keep only the architectures of this task: `"classification"` or
            `"diagnosis"`.

    Returns:
        The names that `create_model` accepts.

    Examples:
        >>> "wdcnn" in list_models("classification")
        True
    """
    return [name for name, entry in REGISTRY.items() if task in (None, entry.task)]


def get_architecture(name: str) -> Architecture:
    """Return the entry for a registered name or a `module:function`, without importing the builder."""
    if name in REGISTRY:
        return REGISTRY[name]
    if _BUILDER_REFERENCE.fullmatch(name):
        return Architecture(name, name)
    raise InputError(
        f"There is no architecture {name!r}. Choose from {', '.join(REGISTRY)} or module:function."
    )


def check_input_shape(window_length: Any, num_channels: Any) -> None:
    is_integer = isinstance(window_length, Integral) and isinstance(num_channels, Integral)
    if not (
        is_integer
        and window_length >= MIN_WINDOW_LENGTH
        and 0 < window_length * num_channels <= MAX_WINDOW_SAMPLES
    ):
        raise InputError(
            f"A window needs an integer window_length of at least {MIN_WINDOW_LENGTH}, and at most "
            f"{MAX_WINDOW_SAMPLES:,} samples in all channels. Received: {window_length=}, {num_channels=}."
        )


def check_class_names(class_names: Iterable) -> list[str]:
    """Return `class_names` as text. Raise `InputError` unless they are distinct."""
    names = [str(name) for name in class_names]
    if isinstance(class_names, str) or not names or len(set(names)) < len(names):
        raise InputError(f"`class_names` must be a list of distinct names. Received: {class_names!r}.")
    return names


@contextmanager
def translate_model_errors(name: str, remedy: str = "Correct its code or options.") -> Iterator[None]:
    """Turn any exception from a user's model code into a one-line `InputError`, with that as its cause."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Model {name!r}: {error}") from error
    except Exception as error:
        message = re.sub(r"(?s)\x1b\[\d+m|(Example:|Arguments received by).*", "", str(error))
        cause = " ".join(message.split())[:300].rstrip(".")
        raise InputError(f"Model {name!r} raised {type(error).__name__}: {cause}. {remedy}") from error


def create_model(
    name: str,
    num_classes: int = 10,
    *,
    class_names: Sequence[str] | None = None,
    seed: int | None = None,
    window_length: int | None = None,
    num_channels: int = 1,
    **options: Any,
) -> "keras.Model":
    """Build an untrained model.

    Args:
        name: str. An architecture from `list_models`, or a builder as `"module:function"`.
        num_classes: int, default 10. The number of outputs, named `"0"`, `"1"` and so on.
        class_names: sequence of str or None, default None. One name for each output; overrides `num_classes`.
        seed: int or None, default None. Makes the initial weights reproducible.
        window_length: int or None, default None. Samples in a window. None means the architecture's
            default, usually 1,024.
        num_channels: int, default 1. Channels in a window.
        **options: Keyword arguments of the architecture's builder.

    Returns:
        A `keras.Model` that carries its `ModelCard`.

    Raises:
        InputError: If `name` is unknown, or its builder fails or returns no classifier of that shape.

    Examples:
        >>> create_model("wdcnn", num_classes=4, window_length=2048, num_channels=3).input_shape
        (None, 2048, 3)
    """
    entry = get_architecture(name)
    window_length = entry.window_length if window_length is None else window_length
    check_input_shape(window_length, num_channels)
    names = check_class_names(range(num_classes) if class_names is None else class_names)
    card = ModelCard(name, names, task=entry.task, num_channels=int(num_channels), options=options)
    card = replace(card, window_length=int(window_length) if entry.task == "classification" else None)
    random_state = random.getstate()
    try:
        with translate_model_errors(name):
            return _call_builder(entry, card, seed)
    finally:
        if seed is not None:
            random.setstate(random_state)


def _call_builder(entry: Architecture, card: ModelCard, seed: int | None) -> "keras.Model":
    import keras

    from bearing_zoo.models.blocks import attach_card

    builder = entry.builder
    if isinstance(builder, str):
        builder = resolve_name(f"{__package__}{builder}" if builder.startswith(".") else builder)
    if seed is not None:
        random.seed(int(seed))  # Keras seeds each initializer from Python's generator.
    if entry.task != "classification":
        return builder(card, **entry.options | card.options)
    model = builder(card.input_shape, len(card.class_names), **entry.options | card.options)
    if not isinstance(model, keras.Model):
        raise InputError(f"its builder must return a keras.Model. Received: {type(model).__name__}.")
    return attach_card(model, card)


def require_sample_rate(card: ModelCard) -> float:
    """Return the sample rate of a trained window classifier. Raise `InputError` for any other model."""
    if card.task != "classification":
        raise InputError(f"The {card.architecture} model is no window classifier. Use bearing-zoo diagnose.")
    if card.sample_rate is None:
        raise InputError(
            f"This {card.architecture} model has no sample rate, as bearing_zoo has not trained it. "
            f"{PREPARE_REMEDY}"
        )
    return card.sample_rate
