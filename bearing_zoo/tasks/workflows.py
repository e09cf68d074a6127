"""Training, fine-tuning and export: the steps that all tasks share. Importing it does not import Keras."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bearing_zoo.datasets.cwru import SAMPLE_RATE
from bearing_zoo.datasets.provenance import count_seen_samples, get_trained_groups
from bearing_zoo.datasets.splits import split_recordings
from bearing_zoo.datasets.user_data import LabeledData, read_user_dataset
from bearing_zoo.exporters.pipeline import ExportResult, export_graph
from bearing_zoo.io.reading import ChannelSelector
from bearing_zoo.models.card import get_input_shape, model_card, update_card
from bearing_zoo.models.registry import get_architecture
from bearing_zoo.models.serialization import check_model_path, check_serializable, save_model
from bearing_zoo.presets import ModelSource, find_model_card, open_model
from bearing_zoo.signal.windowing import WINDOW_LENGTH
from bearing_zoo.tasks.base import TrainingOptions, get_task

if TYPE_CHECKING:
    import keras


def train(
    architecture: ModelSource,
    data: LabeledData,
    out: str | Path | None = None,
    *,
    sample_rate: float | None = None,
    channel: ChannelSelector = None,
    unit: str | None = None,
    model_rate: float | None = None,
    epochs: int | None = None,
    precision: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    rpm: float | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    callbacks: Sequence["keras.callbacks.Callback"] | None = None,
    window_length: int | None = None,
    num_channels: int | None = None,
    **builder_options: Any,
) -> "keras.Model":
    """Train a new model on labeled recordings, and score it on a held-out part of them.

    Args:
        architecture: str or keras.Model. A name from `list_models`, a builder as `"module:function"`, or any
            Keras classifier with one output for each class. A copy is trained, from its current weights.
        data: A directory with a subdirectory for each class, a manifest, a pair `(signals, labels)`, a
            mapping from each label to its signals, or a result of `load_dataset`.
        out: str, Path or None, default None. The `.keras` file to write.
        sample_rate: float or None, default None. In Hz, for recordings that state no rate.
        channel: str, int, list or None, default None. The channel to read, by name or index. For several:
            a list, `"A,B"` or `"all"`.
        unit: str or None, default None. The unit of the recordings, stored in the card.
        model_rate: float or None, default None. The model's sample rate in Hz. None means 12 kHz, or the
            lowest rate of the recordings if that is less.
        epochs: int or None, default None. The maximum number of epochs. None means 30.
        precision: str, default "auto". Also "float32", "mixed_float16" or "mixed_bfloat16".
        seed: int, default 0. Determines the split, the crops and the initial weights.
        overwrite: bool, default False. Whether to replace an existing `out`.
        rpm: float or None, default None. For a model that uses the speed: that of recordings that state none.
        learning_rate: float or None, default None. The peak of the cosine schedule. None means 0.003.
        batch_size: int or None, default None. Windows in a batch. None means 32.
        callbacks: list of Keras callbacks or None, default None. One that sets the learning rate replaces
            the schedule, and `EarlyStopping` replaces the built-in patience of 10 epochs.
        window_length: int or None, default None. Samples in a window. None means the model's own.
        num_channels: int or None, default None. The number of channels that each recording must give. If
            it is over 1, `channel` defaults to all.
        **builder_options: Keyword arguments of the architecture's builder.

    Returns:
        The trained `keras.Model`. `model_card(model).training` has its test scores under `"held_out"`, and
        the metrics of each epoch under `"history"`.

    Raises:
        InputError: If an argument or the data is invalid. This is checked before training.

    Examples:
        >>> from bearing_zoo.datasets.simulated import simulate_rig_recording
        >>> data = {label: simulate_rig_recording(label, 0) for label in ("healthy", "inner_007")}
        >>> model_card(train("bp", data, epochs=1)).class_names
        ['healthy', 'inner_007']
    """
    tuning = (learning_rate, batch_size, callbacks or (), window_length, builder_options)
    options = TrainingOptions(epochs, precision, seed, model_rate, rpm, None, *tuning)
    return _run_training(
        architecture, data, sample_rate, channel, num_channels, options, unit, out, overwrite
    )


def finetune(
    model: ModelSource,
    data: LabeledData,
    out: str | Path | None = None,
    *,
    sample_rate: float | None = None,
    channel: ChannelSelector = None,
    unit: str | None = None,
    epochs: int | None = None,
    precision: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    rpm: float | None = None,
    bearing: str | tuple[float, ...] | None = None,
    model_rate: float | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    callbacks: Sequence["keras.callbacks.Callback"] | None = None,
    window_length: int | None = None,
    **builder_options: Any,
) -> "keras.Model":
    """Adapt a copy of a trained model to the classes in `data`, and score it on a held-out part.

    Args:
        model: str, Path or keras.Model. A preset, a file or any Keras classifier. It is not modified.
        data: Labeled recordings, as in `train`.
        out: str, Path or None, default None. The `.keras` file to write.
        sample_rate: float or None, default None. In Hz, for recordings that state no rate.
        channel: str, int, list or None, default None. The channel to read, by name or index. For several:
            a list, `"A,B"` or `"all"`.
        unit: str or None, default None. The unit of the recordings, stored in the card.
        epochs: int or None, default None. The maximum number of epochs. None means 30.
        precision: str, default "auto". As in `train`. A diagnosis model trains in float32 only.
        seed: int, default 0. Determines the split and the crops.
        overwrite: bool, default False. Whether to replace an existing `out`.
        rpm: float or None, default None. For a model that uses the speed: that of recordings that state none.
        bearing: str, four fault orders or None, default None. For a diagnosis model: the bearing of
            recordings that state none.
        model_rate: float or None, default None. The sample rate in Hz. None keeps the model's.
        learning_rate: float or None, default None. As in `train`.
        batch_size: int or None, default None. As in `train`.
        callbacks: list of Keras callbacks or None, default None. As in `train`.
        window_length: int or None, default None. Another length, if the model's weights do not depend on it.
        **builder_options: Options of the builder that affect only training, such as `dropout` of `gmnr`.

    Returns:
        The fine-tuned `keras.Model`, with a new head. Frozen layers keep their weights. Its scores and
        history are in the card, as after `train`.

    Raises:
        InputError: If an argument or the data is invalid. This is checked before training.

    Examples:
        >>> from bearing_zoo.datasets.simulated import simulate_rig_recording
        >>> data = {label: simulate_rig_recording(label, 0) for label in ("healthy", "inner_007")}
        >>> finetune("spectral.cwru", data, epochs=1).output_shape
        (None, 2)
    """
    tuning = (learning_rate, batch_size, callbacks or (), window_length, builder_options)
    options = TrainingOptions(epochs, precision, seed, model_rate, rpm, bearing, *tuning, is_finetuning=True)
    return _run_training(model, data, sample_rate, channel, None, options, unit, out, overwrite)


def export(
    model: ModelSource, out: str | PathLike[str], format: str | None = None, *, overwrite: bool = False
) -> ExportResult:
    """Export a model for serving, and verify the export in its own runtime.

    Args:
        model: str, Path or keras.Model. A preset, a `.keras` file or a loaded model.
        out: str or Path. The file to write; for a SavedModel, the directory.
        format: str or None, default None. "savedmodel", "onnx", "litert" or "litert-int8". None selects
            by the suffix of `out`: `.onnx`, `.tflite`, or else a SavedModel.
        overwrite: bool, default False. Whether to replace an existing `out`.

    Returns:
        An `ExportResult` with the path, the format and the difference from the Keras model.

    Raises:
        InputError: If `out` exists, the format does not support the model, or verification fails.

    Examples:
        >>> import tempfile
        >>> from bearing_zoo import create_model
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     export(create_model("bp"), f"{directory}/served").format
        'savedmodel'
    """
    name = getattr(find_model_card(model), "task", "classification")
    return export_graph(
        lambda: get_task(name).create_serving_graph(open_model(model)), out, format, overwrite
    )


def _run_training(
    source: ModelSource,
    data: LabeledData,
    sample_rate: float | None,
    channel: ChannelSelector,
    num_channels: int | None,
    options: TrainingOptions,
    unit: str | None,
    out: str | Path | None,
    overwrite: bool,
) -> "keras.Model":
    """Split so that the test part is new to the model, record the training data in the card, and train."""
    name = source if isinstance(source, str) and not options.is_finetuning else None
    source_card = None if name else find_model_card(source)
    task_name = get_architecture(name).task if name else getattr(source_card, "task", "classification")
    check_model_path(out, overwrite)
    if source_card:
        channel, num_channels = source_card.channels if channel is None else channel, source_card.num_channels
    elif not name:
        source = open_model(source)
        num_channels = get_input_shape(source)[1] or num_channels
    dataset = read_user_dataset(data, sample_rate, channel, num_channels)
    task = get_task(task_name)
    task.check_options(options)
    if name:
        model = task.create_model(name, dataset, options)
    else:
        model = task.clone_model(open_model(source), dataset, options)

    if out is not None:
        check_serializable(model)
    card = model_card(model)
    seen_counts = count_seen_samples([item.recording for item in dataset.recordings], card.trained_on)
    rate = card.get_sample_rate if card.sample_rate else SAMPLE_RATE
    length = card.window_length or WINDOW_LENGTH
    groups, validates = get_trained_groups(card.trained_on), task.needs_validation(card.architecture)
    split = split_recordings(dataset.recordings, seen_counts, rate, options.seed, groups, length, validates)
    update_card(model, trained_on=card.trained_on + split.create_records(), unit=unit)
    update_card(model, training=task.fit_model(model, split, dataset, options))
    if out is not None:
        save_model(model, out, overwrite)
    return model
