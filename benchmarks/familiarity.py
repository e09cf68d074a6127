"""Count wrong and `unfamiliar` verdicts, with the spectrum alone and with the features too.

`python benchmarks/familiarity.py [presets] [left-out] [cyclic]` needs the data sets in BEARING_ZOO_DATA.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

import bearing_zoo as bz
from bearing_zoo.datasets.cwru import CLASSES, SAMPLE_RATE
from bearing_zoo.datasets.holdout import split_dataset
from bearing_zoo.datasets.labels import get_fault_location
from bearing_zoo.datasets.protocols import split_in_time
from bearing_zoo.datasets.splits import split_recordings
from bearing_zoo.layers.familiarity_score import FAMILIARITY_THRESHOLD, FamiliarityScore
from bearing_zoo.runner.recordings import read_loads
from bearing_zoo.signal.recording import LabeledRecording, Recording
from bearing_zoo.signal.windowing import frame_signal
from bearing_zoo.tasks.classification.serving import create_inference_model
from bearing_zoo.utils.markdown import print_markdown_table

WINDOW_COUNT = 16  # Of each recording, evenly spaced.
LEVELS = (1e-3, 0.03, 0.1, 0.3, 1, 3, 1e3)
rng = np.random.default_rng(1)
counts: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(5, int))


def count_verdicts(model: keras.Model, name: str, case: str, items: Iterable[LabeledRecording]) -> None:
    """Add to `counts` the recordings, those that are unfamiliar, and those that get a wrong location."""
    card, served = bz.model_card(model), create_inference_model(model)
    spectrum_score = FamiliarityScore(card.familiarity)
    for item in items:
        signal = item.recording.resample(card.get_sample_rate(item.rpm)).signal
        windows = frame_signal(signal, window_length=card.window_length)
        windows = windows[:: max(len(windows) // WINDOW_COUNT, 1)][:WINDOW_COUNT].astype("float32")
        outputs = served.run(windows)
        scores = np.median([spectrum_score(windows)[:, 0], outputs["familiarity"]], axis=1)
        verdict = card.class_names[outputs["probabilities"].mean(axis=0).argmax()]
        is_familiar = scores >= FAMILIARITY_THRESHOLD
        is_wrong = get_fault_location(verdict) != get_fault_location(item.label)
        counts[name, case] += [1, *~is_familiar, *(is_familiar & is_wrong)]


def add_noise(item: LabeledRecording, snr_db: float) -> LabeledRecording:
    signal = item.recording.signal
    noise = rng.normal(0, signal.std() * 10 ** (-snr_db / 20), len(signal))
    return replace(item, recording=replace(item.recording, signal=(signal + noise).astype("float32")))


def generate_artificial(model: Any) -> list[LabeledRecording]:
    """Return white, pink, brown and blue noise, and four tones, at each of `LEVELS`."""
    card = bz.model_card(model)
    length = 2 * card.window_length
    spectra = (
        np.fft.rfft(rng.normal(size=(4, length))) * np.arange(1, length // 2 + 2) ** np.c_[[0, -0.5, -1, 0.5]]
    )
    signals = [*np.fft.irfft(spectra), *np.sin(np.outer([0.02, 0.3, 1, 2.5], np.arange(length)))]
    return [
        LabeledRecording(Recording(k * x / x.std(), card.sample_rate), "none")
        for x in signals
        for k in LEVELS
    ]


def score_presets() -> None:
    cwru, tails = bz.load_dataset("cwru"), []
    for load in read_loads(range(4), None).values():
        for recording, label in zip(load.recordings, CLASSES, strict=True):
            signal = recording.signal[split_in_time(len(recording.signal))["test"]]
            tails.append(LabeledRecording(replace(recording, signal=signal), label))
    cases = {
        "test parts": tails,
        **{f"with noise at {snr} dB SNR": [add_noise(item, snr) for item in tails] for snr in (0, -5)},
        "144.mat": cwru.select(name="144").read(),
        "fan end": [entry.read() for entry in cwru if entry.group.startswith("fan")],
    }
    for name in ("spectral.cwru", "gmnr.cwru", "gcos.cwru"):
        model = bz.load_model(name)
        for case, items in (cases | {"noise and tones": generate_artificial(model)}).items():
            count_verdicts(model, name, case, items)


def score_left_out_classes() -> None:
    """Fine-tune without each class of MFPT and of JNU in turn."""
    for rig in ("mfpt", "jnu"):
        items = [replace(item, group=None) for item in bz.load_dataset(rig, subset="reference").read()]
        for label in sorted({item.label for item in items}):
            known = [item for item in items if item.label != label]
            model, name = bz.finetune("spectral.cwru", known), "spectral, fine-tuned"
            test = split_recordings(known, [0] * len(known), SAMPLE_RATE, seed=0).parts["test"]
            count_verdicts(model, name, "test recordings", [segment.parent for segment in test])
            count_verdicts(model, name, "the class left out", [item for item in items if item.label == label])


def score_cyclic() -> None:
    """Fine-tune without one HUST bearing size, and without two Paderborn bearings."""
    for rig, hold_out, labels in (
        ("hust", "bearing_model", ["healthy", "inner", "outer", "ball"]),
        ("paderborn", "bearing", ["inner", "outer"]),
    ):
        split = split_dataset(bz.load_dataset(rig, subset="reference").select(label=labels), hold_out, seed=1)
        model = bz.finetune(
            "cyclic.multirig", [replace(s.parent, group=None) for s in split.get_seen_segments()]
        )
        count_verdicts(model, "cyclic, fine-tuned", "new bearings", [s.parent for s in split.parts["test"]])
        count_verdicts(model, "cyclic, fine-tuned", "noise and tones", generate_artificial(model))
    model = bz.load_model("cyclic.multirig")
    count_verdicts(model, "cyclic.multirig", "MFPT", bz.load_dataset("mfpt").read())
    count_verdicts(model, "cyclic.multirig", "noise and tones", generate_artificial(model))


if __name__ == "__main__":
    parts = {"presets": score_presets, "left-out": score_left_out_classes, "cyclic": score_cyclic}
    for part in sys.argv[1:] or parts:
        parts[part]()
    header = ["model", "recordings", "count", "unfamiliar: spectrum", "both", "wrong: spectrum", "both"]
    print_markdown_table(header, [[*key, *map(str, values)] for key, values in counts.items()])
