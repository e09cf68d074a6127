"""The `Task` of the diagnosis models."""

from typing import Any

import keras

from bearing_zoo.datasets.cwru import SAMPLE_RATE
from bearing_zoo.datasets.splits import DataSplit, Segment
from bearing_zoo.datasets.user_data import UserDataset
from bearing_zoo.errors import InputError
from bearing_zoo.models.card import model_card
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.tasks.base import Task, TrainingOptions
from bearing_zoo.tasks.diagnosis.envelope import training as envelope_training
from bearing_zoo.tasks.diagnosis.labels import parse_conditions, resolve_kinematics
from bearing_zoo.tasks.diagnosis.narrowband import training as narrowband_training
from bearing_zoo.tasks.diagnosis.serving import create_serving_graph

DEFAULT_EPOCHS = 30
_MIN_REVOLUTIONS = 8


class DiagnosisTask(Task):
    """Fine-tunes a diagnosis model. A recording's own speed and fault orders override the options."""

    create_serving_graph = staticmethod(create_serving_graph)

    def clone_model(self, model: keras.Model, dataset: UserDataset, options: TrainingOptions) -> keras.Model:
        if options.precision not in ("auto", "float32"):
            raise InputError(f"A diagnosis model trains in float32 only: omit precision={options.precision}.")
        dataset.drop_unusable(SAMPLE_RATE)
        if dataset.errors:
            raise InputError(next(iter(dataset.errors)))
        # Validate every recording before the feature extraction, which is slow.
        dataset.recordings = [resolve_kinematics(x, options.bearing, options.rpm) for x in dataset.recordings]
        for item in dataset.recordings:
            parse_conditions(item)
        clone = keras.Model.from_config(model.get_config())
        clone.set_weights(model.get_weights())
        return clone

    def fit_model(
        self, model: keras.Model, split: DataSplit, dataset: UserDataset, options: TrainingOptions
    ) -> dict[str, Any]:
        is_envelope, epochs = model_card(model).architecture == "envelope", options.epochs or DEFAULT_EPOCHS
        train, test = _extract_recordings(split.get_seen_segments()), _extract_recordings(split.parts["test"])
        finetune_model = (envelope_training if is_envelope else narrowband_training).finetune_model
        training = finetune_model(model, train, test, epochs, options.seed)
        training["held_out"]["split"] = split.description
        orders = [order._asdict() for order in {item.orders for item in dataset.recordings} if order]
        common_orders = orders[0] if len(orders) == 1 else None
        return {"seed": options.seed, "epochs": epochs, "orders": common_orders} | training

    def format_scores(self, scores: dict[str, Any]) -> str:
        return (
            f"Held-out accuracy {scores['accuracy']:.1%}, from {scores['accuracy_before']:.1%}, on "
            f"{scores['examples']} segments. {scores['split']}"
        )


def _extract_recordings(segments: list[Segment]) -> list[LabeledRecording]:
    items = [segment.to_labeled_recording() for segment in segments]
    for item in items:
        if (revolutions := item.recording.seconds * (item.rpm or 0) / 60) < _MIN_REVOLUTIONS:
            raise InputError(
                f"{item.recording.source}: has {revolutions:.1f} revolutions for training or testing; at "
                f"least {_MIN_REVOLUTIONS} are required. Record for longer."
            )
    return items


TASK = DiagnosisTask()
