"""The model card: input contract, class names and training provenance."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from bearing_zoo.errors import InputError
from bearing_zoo.signal.windowing import WINDOW_LENGTH

if TYPE_CHECKING:
    import keras

FORMAT_VERSION = 2
PREPARE_REMEDY = "Call bz.prepare_model(model, class_names=..., sample_rate=...) first."
CARD_LAYER_NAME = "probabilities"


@dataclass(frozen=True)
class ModelCard:
    """The metadata of a model, stored as JSON in its last layer.

    Attributes:
        architecture: The name of the model or of its builder. It is never imported.
        class_names: One name for each output.
        sample_rate: The rate in Hz that the model expects, or None if it is untrained or accepts any.
        unit: The unit of the training recordings, if stated.
        trained_on: One provenance entry for each training recording.
        training: The training settings, and the test scores under `held_out`.
        familiarity: Statistics of the training windows, for out-of-distribution detection.
        task: The package under `bearing_zoo.tasks` that trains and serves the model.
        window_length: The samples in a window, or None if the model takes signals of any length.
        num_channels: The channels in a window.
        channels: How the channels of a multi-channel model were selected in training, in order.
        options: The keyword arguments that were passed to the builder.
        reference_rpm: For a model whose windows span fixed revolutions: the speed of `sample_rate`.
        format_version: The version of this schema.

    Examples:
        >>> ModelCard.from_json(ModelCard("wdcnn", ["healthy", "inner"]).to_json()).class_names
        ['healthy', 'inner']
    """

    architecture: str
    class_names: list[str]
    sample_rate: float | None = None
    unit: str | None = None
    trained_on: list[dict[str, Any]] = field(default_factory=list)
    training: dict[str, Any] = field(default_factory=dict)
    familiarity: dict[str, Any] | None = None
    task: str = "classification"
    window_length: int | None = WINDOW_LENGTH
    num_channels: int = 1
    channels: list[str | int] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    reference_rpm: float | None = None
    format_version: int = FORMAT_VERSION

    @property
    def input_shape(self) -> tuple[Any, int]:
        """`(window_length, num_channels)`."""
        return self.window_length, self.num_channels

    def get_sample_rate(self, rpm: float | None = None) -> float:
        """Return the rate in Hz to which a recording at `rpm` is resampled."""
        assert self.sample_rate, "The model has no sample rate."
        return self.sample_rate * rpm / self.reference_rpm if rpm and self.reference_rpm else self.sample_rate

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x))

    @classmethod
    def from_json(cls, text: str) -> "ModelCard":
        fields = json.loads(text)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise InputError(f"The model has format {version}. Upgrade bearing_zoo to use it.")
        if version == 1 and fields["architecture"] == "envelope":
            fields |= {"task": "diagnosis", "window_length": None}
        return cls(**fields | {"format_version": FORMAT_VERSION})


def model_card(model: "keras.Model") -> ModelCard:
    """Read the card of a loaded model.

    Args:
        model: keras.Model. A model from `create_model`, `load_model`, `train` or `finetune`.

    Returns:
        Its `ModelCard`.

    Raises:
        InputError: If the model has no card, or the card does not match its output.

    Examples:
        >>> from bearing_zoo import create_model
        >>> model_card(create_model("bp", class_names=["healthy", "worn"])).class_names
        ['healthy', 'worn']
    """
    card = _parse_card(model)
    outputs = getattr(model, "outputs", None)
    if outputs and (width := outputs[-1].shape[-1]) != len(card.class_names):
        raise InputError(
            f"The model has {width} outputs, but its card has {len(card.class_names)} class names. "
            "Change the classes with replace_head, or pass them to prepare_model."
        )
    return card


def update_card(model: "keras.Model", **changes: Any) -> None:
    model.layers[-1].card = replace(_parse_card(model), **changes).to_json()


def get_input_shape(model: "keras.Model") -> tuple[int | None, ...]:
    """Return `(window_length, num_channels)` of a model, with None for what it does not fix."""
    inputs = getattr(model, "inputs", None)
    shape = inputs[0].shape if inputs else (model.get_build_config() or {}).get("input_shape")
    return (*shape[1:], 1)[:2] if shape and len(shape) > 1 else (None, None)


def has_card(model: "keras.Model") -> bool:
    return any(layer.name == CARD_LAYER_NAME and hasattr(layer, "card") for layer in model.layers[-1:])


def _parse_card(model: "keras.Model") -> ModelCard:
    if not has_card(model):
        raise InputError(f"The model {model.name!r} has no bearing_zoo model card. {PREPARE_REMEDY}")
    return ModelCard.from_json(model.layers[-1].card)
