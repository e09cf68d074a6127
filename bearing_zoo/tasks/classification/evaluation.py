"""Scoring a window classifier on labeled recordings that it was not trained on."""

from dataclasses import asdict, dataclass, field
from operator import itemgetter
from typing import Any

import keras
import numpy as np

from bearing_zoo.backend.forward import predict_probabilities
from bearing_zoo.datasets.labels import map_labels
from bearing_zoo.datasets.provenance import (
    count_seen_samples,
    find_other_channels,
    get_trained_groups,
    normalize_group,
)
from bearing_zoo.datasets.splits import Segment
from bearing_zoo.datasets.user_data import LabeledData, UserDataset, read_user_dataset
from bearing_zoo.errors import InputError
from bearing_zoo.io.reading import ChannelSelector
from bearing_zoo.models.card import model_card
from bearing_zoo.models.registry import require_sample_rate
from bearing_zoo.presets import ModelSource, load_model
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import frame_signal
from bearing_zoo.training.metrics import compute_confusion_matrix, compute_scores


@dataclass(frozen=True)
class Evaluation:
    """The scores of a classifier on non-overlapping windows.

    Attributes:
        accuracy: The fraction of windows classified correctly.
        macro_f1: The mean F1 score of the classes that occur or are predicted.
        per_class: The accuracy of each class that occurs.
        class_names: The order of the rows and columns of `confusion`.
        confusion: Window counts, with true classes in rows and predicted classes in columns.
        notes: What was excluded, and how the data may be related to the training data.
        files: The label, sample rate and channel of each recording.
        errors: One message for each recording that could not be used.
        on_new_bearings: Whether the groups show that no scored bearing was trained on.

    Examples:
        >>> Evaluation(1.0, 1.0, {"healthy": 1.0}, ["healthy"], [[5]]).to_dict()["confusion"]
        [[5]]
    """

    accuracy: float
    macro_f1: float
    per_class: dict[str, float]
    class_names: list[str]
    confusion: list[list[int]]
    notes: list[str] = field(default_factory=list)
    files: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    on_new_bearings: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def evaluate(
    model: ModelSource,
    data: LabeledData,
    sample_rate: float | None = None,
    channel: ChannelSelector = None,
    *,
    rpm: float | None = None,
) -> Evaluation:
    """Score a window classifier on labeled recordings, excluding all samples that it was trained on.

    If a label is not a class of the model, labels and classes are mapped to their fault locations, and the
    probabilities of one location are added: `inner_007` and `inner_014` both count as `inner`.

    Args:
        model: str, Path or keras.Model. A preset, a `.keras` file or a loaded model.
        data: Labeled recordings, as in `train`.
        sample_rate: float or None, default None. In Hz, for recordings that state no rate.
        channel: str, int, list or None, default None. The channels to read, as in `train`.
        rpm: float or None, default None. For a model that uses the speed: that of recordings that state none.

    Returns:
        An `Evaluation`.

    Raises:
        InputError: If a label matches no class, or all recordings are training data.

    Examples:
        >>> from bearing_zoo.datasets.simulated import simulate_rig_recording
        >>> evaluation = evaluate("spectral.cwru", {"healthy": simulate_rig_recording("healthy", 0)})
        >>> list(evaluation.per_class)
        ['healthy']
    """
    model = load_model(model)
    card = model_card(model)
    require_sample_rate(card)
    dataset = read_user_dataset(
        data, sample_rate, card.channels if channel is None else channel, card.num_channels
    )
    dataset.fill_rpm(rpm)
    dataset.drop_unusable(card.get_sample_rate, card.input_shape[0])
    dataset.log_errors()
    seen_counts = count_seen_samples([item.recording for item in dataset.recordings], card.trained_on)
    stops = [len(item.recording.signal) for item in dataset.recordings]
    unseen = [
        s
        for s in map(Segment, dataset.recordings, seen_counts, stops)
        if s.count_windows(card.get_sample_rate, card.input_shape[0])
    ]
    if not unseen:
        raise InputError("The model was trained on all of these recordings. Evaluate it on new ones.")
    if any(seen_counts):
        whole, partial = len(stops) - len(unseen), sum(segment.start > 0 for segment in unseen)
        dataset.notes.append(
            f"Left out as training data: {whole} whole recordings, and the start of {partial}."
        )
    notes = _describe_training_overlap([segment.parent for segment in unseen], card.trained_on)
    if not card.training:
        notes.append("The model was not trained by bearing_zoo, so its training data cannot be excluded.")
    dataset.notes += notes
    return score_segments(model, unseen, dataset, on_new_bearings=not notes and not any(seen_counts))


def _describe_training_overlap(items: list[LabeledRecording], trained_on: list[dict[str, Any]]) -> list[str]:
    """Return a note for each way in which the scored `items` are, or may be, related to the training data."""
    notes = []
    trained_groups = get_trained_groups(trained_on)
    groups = {item.group for item in items if item.group}
    if shared := sorted(group for group in groups if normalize_group(group) in trained_groups):
        notes.append(
            f"The model was trained on {len(shared)} of these {len(groups)} groups ({', '.join(shared)}), "
            "so expect less on a new bearing."
        )
    if others := find_other_channels([item.recording for item in items], trained_on):
        notes.append(
            f"{len(others)} of these recordings, such as {others[0].source}, appear to be other channels of "
            "files that the model was trained on, so expect less on a new bearing."
        )
    entries = [entry for entry in trained_on if "checksum" in entry]
    if not shared and entries and not (groups and all(entry.get("group") for entry in entries)):
        notes.append(
            "These may be bearings that the model was trained on: "
            f"{'some of its training data has' if groups else 'these recordings have'} no `group`."
        )
    if legacy_count := sum("landmarks" not in entry for entry in entries):
        notes.append(
            f"The model's card has only a checksum for {legacy_count} of its training recordings, so a "
            "converted or shifted copy of those is not recognized."
        )
    return notes


def score_segments(
    model: keras.Model, segments: list[Segment], dataset: UserDataset, on_new_bearings: bool = False
) -> Evaluation:
    """Classify every window of `segments`. `dataset` supplies the files, notes and errors of the result."""
    card = model_card(model)
    target_of_label, target_of_class = map_labels([s.parent.label for s in segments], card.class_names)
    names = list(dict.fromkeys(target_of_class.values()))
    if renamed := [f"{a} is {b}" for a, b in (target_of_class | target_of_label).items() if a != b]:
        dataset.notes.append(f"Classes are mapped by fault location: {', '.join(renamed)}.")
    membership = np.equal.outer(list(target_of_class.values()), names)
    targets, predictions = [], []
    for segment in segments:
        windows = frame_signal(segment.resample_signal(card.get_sample_rate), None, card.input_shape[0])
        targets += [names.index(target_of_label[segment.parent.label])] * len(windows)
        predictions += (predict_probabilities(model, windows) @ membership).argmax(axis=1).tolist()
    confusion = compute_confusion_matrix(np.array(targets), np.array(predictions), len(names))
    accuracy, macro_f1 = itemgetter("accuracy", "f1")(compute_scores(confusion))
    per_class = {names[i]: float(row[i] / row.sum()) for i, row in enumerate(confusion) if row.any()}
    files = [
        {"file": x.source, "label": label, "sample_rate": x.sample_rate, "channel": x.channel}
        for x, label in ((item.recording, item.label) for item in dataset.recordings)
    ]
    context = (dataset.notes, files, list(dataset.errors), on_new_bearings)
    return Evaluation(accuracy, macro_f1, per_class, names, confusion.tolist(), *context)
