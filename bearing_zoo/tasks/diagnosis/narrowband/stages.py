"""The stages of a `narrowband` model as functions over NumPy arrays, whichever runtime executes them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from bearing_zoo.backend.runtime import Arrays, InferenceModel
from bearing_zoo.models.card import ModelCard, model_card

if TYPE_CHECKING:
    import keras

Stage = Callable[[Arrays], Arrays]
_TRACED_STAGES: "WeakKeyDictionary[keras.Model, dict[str, Stage]]" = WeakKeyDictionary()


class Thresholds(NamedTuple):
    """The decision thresholds, which are fitted with the weights and stored in the card.

    Attributes:
        fault: A fault is named from this probability on.
        healthy: `healthy` requires every probability to be below this.
        concentration: The greatest `concentration` feature of a healthy training recording.
    """

    fault: float = 0.5
    healthy: float = 0.5
    concentration: float = 1.0

    @classmethod
    def from_card(cls, card: ModelCard) -> "Thresholds":
        return cls(**card.training.get("thresholds", {}))


class Stages(NamedTuple):
    """The functions of `models.narrowband.get_stages`, each of which ignores inputs that it does not need."""

    demodulation: Stage
    spectra: Stage
    evidence: Stage
    thresholds: Thresholds

    @classmethod
    def from_inference_model(cls, model: InferenceModel) -> "Stages":
        def get_stage(name: str) -> Stage:
            return lambda inputs: model.stages[name](**inputs)

        values: list = [model.metadata.get(f"{k}_threshold", x) for k, x in Thresholds()._asdict().items()]
        return cls(
            get_stage("demodulation"), get_stage("spectra"), get_stage("evidence"), Thresholds(*values)
        )


def trace_stages(model: "keras.Model") -> Stages:
    """Return the stages of `model` as TensorFlow graphs, which are traced once and follow its weights."""
    from bearing_zoo.models.narrowband import get_stages

    if model not in _TRACED_STAGES:
        _TRACED_STAGES[model] = {name: _trace_stage(stage) for name, stage in get_stages(model).items()}
    return Stages(**_TRACED_STAGES[model], thresholds=Thresholds.from_card(model_card(model)))


def _trace_stage(stage: "keras.Model") -> Stage:
    import tensorflow as tf

    specs = {name: tf.TensorSpec(tensor.shape) for name, tensor in stage.input.items()}
    graph = tf.function(lambda inputs: stage(inputs), input_signature=[specs], autograph=False)
    return lambda inputs: {key: x.numpy() for key, x in graph({name: inputs[name] for name in specs}).items()}
