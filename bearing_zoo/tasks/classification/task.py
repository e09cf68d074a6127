"""The `Task` of window classifiers."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np

from bearing_zoo.backend.forward import predict_probabilities
from bearing_zoo.datasets.cwru import SAMPLE_RATE
from bearing_zoo.datasets.splits import DataSplit
from bearing_zoo.datasets.user_data import UserDataset
from bearing_zoo.errors import InputError
from bearing_zoo.models.card import ModelCard, get_input_shape, has_card, model_card, update_card
from bearing_zoo.models.registry import REGISTRY, create_model, get_architecture
from bearing_zoo.tasks.base import Task, TrainingOptions
from bearing_zoo.tasks.classification.evaluation import score_segments
from bearing_zoo.tasks.classification.report import format_evaluation
from bearing_zoo.tasks.classification.serving import create_serving_graph
from bearing_zoo.tasks.classification.training import import_trainer, train_classifier
from bearing_zoo.tasks.classification.transfer import prepare_model, replace_head
from bearing_zoo.training.config import FINETUNING_PLAN, SCRATCH_PLAN


class ClassificationTask(Task):
    supported_options = frozenset(
        {"model_rate", "rpm", "learning_rate", "batch_size", "callbacks", "window_length", "builder_options"}
    )
    format_scores = staticmethod(format_evaluation)

    def create_serving_graph(self, model: keras.Model) -> Any:
        return create_serving_graph(model if has_card(model) else prepare_model(model))

    def needs_validation(self, architecture: str) -> bool:
        return not import_trainer(architecture)

    def create_model(self, name: str, dataset: UserDataset, options: TrainingOptions) -> keras.Model:
        window_length = options.window_length or get_architecture(name).window_length
        class_names, fields = _prepare_dataset(dataset, options, name, window_length)
        shape: dict = {"window_length": window_length, "num_channels": dataset.num_channels}
        model = create_model(
            name, class_names=class_names, seed=options.seed, **shape | options.builder_options
        )
        update_card(model, **fields)
        return model

    def clone_model(self, model: keras.Model, dataset: UserDataset, options: TrainingOptions) -> keras.Model:
        """For `finetune`, the copy has a new head. For `train`, it keeps the model's own."""
        window_length = options.window_length or get_input_shape(model)[0]
        clone = prepare_model(model, input_shape=(window_length, dataset.num_channels))
        card = model_card(clone)
        if options.builder_options:
            clone = _rebuild_model(clone, options.builder_options)
        names, fields = _prepare_dataset(
            dataset, options, card.architecture, card.window_length, card.sample_rate
        )
        try:
            clone = replace_head(clone, names) if options.is_finetuning else clone
        except InputError:
            if len(names) != len(card.class_names):  # Otherwise the head that cannot be replaced is kept.
                raise
        if len(names) != clone.output_shape[1]:
            raise InputError(
                f"The model has {clone.output_shape[1]} outputs, but the data has {len(names)} classes. "
                "Use finetune, which replaces the head."
            )
        own_names = model_card(clone).class_names
        update_card(clone, class_names=own_names if set(own_names) == set(names) else names, **fields)
        return clone

    def fit_model(
        self, model: keras.Model, split: DataSplit, dataset: UserDataset, options: TrainingOptions
    ) -> dict[str, Any]:
        plan = FINETUNING_PLAN if options.is_finetuning else SCRATCH_PLAN
        changes = {
            name: x for name in ("epochs", "learning_rate", "batch_size") if (x := getattr(options, name))
        }
        config = replace(plan.recipe, **changes)
        plan = replace(plan, recipe=replace(config, head_epochs=min(config.head_epochs, config.epochs // 4)))
        arguments = (options.seed, options.precision, options.callbacks, options.is_finetuning)
        train_classifier(model, split, plan, *arguments)
        dataset.notes.append(split.description)
        evaluation = score_segments(model, split.parts["test"], dataset, split.tests_new_bearings)
        return model_card(model).training | {"held_out": evaluation.to_dict()}


def _prepare_dataset(
    dataset: UserDataset, options: TrainingOptions, name: str, window_length: Any, model_rate: Any = None
) -> tuple[list[str], dict[str, Any]]:
    """Remove the unusable recordings. Return the class names, and the card's rate and channel fields."""
    if trainer := import_trainer(name):
        if options.model_rate:
            raise InputError(f"The {name} model selects its own sample rate. Omit `model_rate`.")
        dataset.fill_rpm(options.rpm)
        fields = trainer.select_rates(dataset.recordings)
    elif options.rpm:
        raise InputError(f"The {name} model takes no speed. Omit `rpm`.")
    else:
        default_rate = min(SAMPLE_RATE, *(item.recording.sample_rate for item in dataset.recordings))
        fields = {"sample_rate": options.model_rate or model_rate or default_rate}
    dataset.drop_unusable(ModelCard(name, [], **fields).get_sample_rate, window_length)
    class_names = dataset.get_class_names()
    if len(class_names) < 2:
        raise InputError(f"All recordings are {class_names[0]}. Give two classes or more, or use diagnose.")
    dataset.log_errors()
    return class_names, fields | {"channels": dataset.get_channel_names()}


def _rebuild_model(model: keras.Model, builder_options: dict[str, Any]) -> keras.Model:
    """Apply options that affect only training, such as a dropout rate, to a model of a registered builder."""
    card = model_card(model)
    if card.architecture not in REGISTRY:  # A builder that a file names is never imported.
        raise InputError(f"{card.architecture} has no registered builder. Omit {', '.join(builder_options)}.")
    options = card.options | builder_options
    shape: dict = {"window_length": card.window_length, "num_channels": card.num_channels}
    rebuilt = create_model(card.architecture, class_names=card.class_names, **shape | options)
    probes = np.random.default_rng(0).normal(size=(2, *card.input_shape)).astype("float32")
    if is_compatible := [x.shape for x in rebuilt.weights] == [x.shape for x in model.weights]:
        rebuilt.set_weights(model.get_weights())
        actual, expected = (predict_probabilities(x, probes) for x in (rebuilt, model))
        is_compatible = np.allclose(actual, expected, 1e-3, 1e-12)
    if not is_compatible:
        raise InputError(f"The options {builder_options} change what the trained model computes. Use train.")
    for layer, new_layer in zip(*([x for x in m.layers if x.weights] for m in (model, rebuilt)), strict=True):
        new_layer.trainable = layer.trainable
    rebuilt.layers[-1].card = replace(card, options=options).to_json()
    return rebuilt


TASK = ClassificationTask()
