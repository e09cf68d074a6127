"""Retrains the presets: `python -m tools.build_presets [NAME...]`, or `make presets`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from bearing_zoo.datasets import cwru
from bearing_zoo.datasets.pretraining import PRETRAINING_DATASETS, load_pretraining_split
from bearing_zoo.datasets.protocols import PARTS, STRICT_HOP, split_in_time
from bearing_zoo.datasets.splits import DataSplit, Segment
from bearing_zoo.models.card import ModelCard, model_card, update_card
from bearing_zoo.models.registry import create_model
from bearing_zoo.models.serialization import save_model
from bearing_zoo.presets import PRESET_DIRECTORY
from bearing_zoo.runner.recordings import read_loads
from bearing_zoo.runner.workers import run_jobs
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import LabeledWindows, frame_signal
from bearing_zoo.training.config import TrainingConfig, TrainingPlan
from bearing_zoo.utils.files import write_text
from bearing_zoo.utils.markdown import format_markdown_table
from tools.convert_presets import convert_preset

_EPOCH_WINDOWS = (3290, 3290)
PLANS = {
    "gcos.cwru": TrainingPlan(
        TrainingConfig(30, learning_rate=2e-3, restore_best=True), "moderate", _EPOCH_WINDOWS
    ),
    "gmnr.cwru": TrainingPlan(
        TrainingConfig(60, learning_rate=1e-2, restore_best=True), "moderate", _EPOCH_WINDOWS
    ),
    "spectral.cwru": TrainingPlan(
        TrainingConfig(200, learning_rate=1e-2, batch_size=64), "robust", _EPOCH_WINDOWS
    ),
}
CYCLIC = "cyclic.multirig"


def build_and_save_preset(name: str, directory: Path) -> None:
    """Train one preset, and write it with its card into `directory`."""
    model = _pretrain_cyclic() if name == CYCLIC else _train_on_cwru(name)
    save_model(model, directory / f"{name}.keras", overwrite=True)
    if name in PLANS:
        write_text(directory / f"{name}.md", format_preset_card(name, model_card(model)))


def _pretrain_cyclic() -> Any:
    from bearing_zoo.tasks.classification.cyclic_pretraining import pretrain_cyclic

    split = load_pretraining_split(PRETRAINING_DATASETS)
    model = pretrain_cyclic(split)
    update_card(model, unit="g", trained_on=DataSplit(split.parts | {"validation": []}, "").create_records())
    return model


def _train_on_cwru(name: str) -> Any:
    from bearing_zoo.backend.forward import predict_probabilities
    from bearing_zoo.tasks.classification.training import train_classifier

    loads = read_loads(range(4), None).values()
    items = [
        LabeledRecording(*pair) for load in loads for pair in zip(load.recordings, cwru.CLASSES, strict=True)
    ]
    time_splits = [(item, split_in_time(len(item.recording.signal))) for item in items]
    parts = {part: [Segment(item, c[part].start, c[part].stop) for item, c in time_splits] for part in PARTS}
    model = create_model(name.partition(".")[0], class_names=cwru.CLASSES, seed=0)
    update_card(model, sample_rate=cwru.SAMPLE_RATE, unit="g")
    split = DataSplit(parts, "Each recording is cut 60/20/20 in time.")
    train_classifier(model, split, PLANS[name])
    update_card(model, trained_on=split.create_records())

    test = LabeledWindows.concatenate(
        [
            (
                frame_signal(s.resample_signal(cwru.SAMPLE_RATE), STRICT_HOP),
                cwru.CLASSES.index(s.parent.label),
            )
            for s in parts["test"]
        ]
    )
    noises = {"clean": Noise()} | {f"{snr} dB": Noise("gaussian", snr) for snr in (0, -5)}
    accuracy = {
        level: float(
            np.mean(
                predict_probabilities(model, noise.add(test.x, np.random.default_rng(0))).argmax(1) == test.y
            )
        )
        for level, noise in noises.items()
    }
    update_card(model, training=model_card(model).training | {"test_accuracy": accuracy})
    return model


def format_preset_card(name: str, card: ModelCard) -> str:
    training, accuracy = card.training, card.training["test_accuracy"]
    table = format_markdown_table(
        ["", *accuracy], [["test accuracy", *(f"{a:.1%}" for a in accuracy.values())]]
    )
    return f"""# {name}

- **Input:** windows of 1,024 samples of acceleration, at {card.sample_rate:g} Hz, in {card.unit}.
- **Classes:** {", ".join(card.class_names)}.
- **Data:** the drive-end recordings of the Case Western Reserve University Bearing Data Center,
  at 0 to 3 hp. {training["split"]}
- **Data terms:** the Bearing Data Center (https://engineering.case.edu/bearingdatacenter) states no
  licence for its recordings. This package's MIT licence grants no rights to them.
  Credit the Center when you use these weights.
- **Training:** {training["epochs"]} epochs of random crops in {training["dtype_policy"]},
  with the `{training["augmentation"]}` augmentation. `make presets` repeats it.
- **Limit:** it knows ten bearings on one rig, and was tested on those. Fine-tune it for any other machine.

{table}
"""


if __name__ == "__main__":
    names = sys.argv[1:] or [*PLANS, CYCLIC]
    for index, _ in run_jobs(build_and_save_preset, [(name, PRESET_DIRECTORY) for name in names]):
        convert_preset(names[index])
        print(f"Wrote {PRESET_DIRECTORY / names[index]}.keras")
