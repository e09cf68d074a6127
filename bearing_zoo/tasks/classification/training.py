"""Training a window classifier on a split of recordings."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib import import_module
from types import ModuleType

import keras
import numpy as np

from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.datasets.splits import DataSplit, Segment
from bearing_zoo.models.card import model_card, update_card
from bearing_zoo.models.registry import REGISTRY, require_sample_rate
from bearing_zoo.signal.augmentation import AUGMENTATIONS
from bearing_zoo.tasks.classification.feature_prototypes import fit_model_familiarity
from bearing_zoo.training.config import TrainingPlan
from bearing_zoo.training.state import TrainingResult
from bearing_zoo.training.trainer import fit_model
from bearing_zoo.utils.console import track_progress

_MAX_SAMPLES = 2**23  # In all windows that are held in memory at once, unless a class would get too few.


def import_trainer(architecture: str) -> ModuleType | None:
    """Return the module of a registered architecture that has its own training procedure."""
    name = architecture in REGISTRY and REGISTRY[architecture].trainer
    return import_module(name) if name else None


def train_classifier(
    model: keras.Model,
    split: DataSplit,
    plan: TrainingPlan,
    seed: int = 0,
    precision: str = "auto",
    callbacks: Sequence = (),
    is_finetuning: bool = False,
) -> TrainingResult:
    """Train `model` in place. Store the settings, the history and the familiarity statistics in its card."""
    card = model_card(model)
    require_sample_rate(card)
    (length, channel_count), class_count = card.input_shape, len(card.class_names)

    def resample_segments(segments: list[Segment]) -> list[tuple[np.ndarray, int]]:
        return [
            (s.resample_signal(card.get_sample_rate), card.class_names.index(s.parent.label))
            for s in segments
        ]

    signals, validation_signals = map(resample_segments, (split.parts["train"], split.parts["validation"]))
    window_count, rng = sum(len(signal) // length for signal, _ in signals), np.random.default_rng([seed, 6])
    max_count = max(_MAX_SAMPLES // (length * channel_count), 8 * class_count)
    if trainer := import_trainer(card.architecture):
        result = trainer.fit_model(
            model, signals, validation_signals, plan, seed, precision, is_finetuning, callbacks
        )
    else:
        size = min(max(int(np.clip(window_count, *plan.epoch_windows)), 8 * class_count), max_count)
        settings: dict = {"augmentation": AUGMENTATIONS[plan.augmentation], "window_length": length}
        validation_size = min(max(size // 4, 4 * class_count, 160), max_count)
        validation = RandomCropSampler(validation_signals, validation_size, **settings).sample_epoch(rng)
        train, description = RandomCropSampler(signals, size, **settings), f"{window_count:,} windows"
        with track_progress(f"Training {card.architecture} on {description}", plan.recipe.epochs) as advance:
            result = fit_model(model, train, validation, plan.recipe, seed, precision, advance, callbacks)

    clean_count = min(max(window_count, 2 * class_count), 400 * class_count, max_count)
    clean = RandomCropSampler(signals, clean_count, window_length=length).sample_epoch(rng)
    training: dict = {"split": split.description, "recipe": asdict(plan.recipe), "seed": seed}
    training |= {"augmentation": None if trainer else plan.augmentation, "dtype_policy": result.dtype_policy}
    training |= {"epochs": len(result.history["loss"]), "history": result.history}
    familiarity = fit_model_familiarity(clean.x, clean.y, model)
    update_card(model, familiarity=familiarity, training=model_card(model).training | training)
    return result
