"""`bearing-zoo train`, `finetune` and `evaluate`."""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

import bearing_zoo as bz
from bearing_zoo.cli import bearing_options as options
from bearing_zoo.cli.options import Json, Model, Overwrite, SampleRate
from bearing_zoo.errors import InputError
from bearing_zoo.presets import load_card
from bearing_zoo.tasks.base import get_task
from bearing_zoo.tasks.classification.report import format_evaluation
from bearing_zoo.utils.console import suppress_native_logs
from bearing_zoo.utils.optional_imports import import_extra

LabeledData = Annotated[Path, Argument(help="A directory with a subdirectory per class, or a manifest CSV.")]
Out = Annotated[Path, Option(help="The .keras file to write.")]
Unit = Annotated[str | None, Option(help="The recordings' unit, such as g. It is noted on the model's card.")]
Epochs = Annotated[int | None, Option(min=1, help="The maximum number of epochs. Default: 30.")]
Precision = Annotated[str, Option(help="auto, float32, mixed_float16 or mixed_bfloat16.")]
Seed = Annotated[int, Option(min=0, help="Sets the split, the crops and the initial weights.")]
Channels = Annotated[
    str | None, Option("--channel", help="A name or an index from 0; for several, A,B or all.")
]
ModelRate = Annotated[float | None, Option(help="The model's rate in Hz. Default: its own, or 12000.")]
LearningRate = Annotated[float | None, Option(help="The peak learning rate. Default: 0.003.")]
BatchSize = Annotated[int | None, Option(help="Windows in a batch. Default: 32.")]
WindowLength = Annotated[int | None, Option(help="Samples in a window. Default: the model's own.")]
BuilderOptions = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="An option of the builder. May be repeated.")
]
TensorBoard = Annotated[Path | None, Option(help="Write TensorBoard logs to this directory.")]
Rpm = Annotated[
    float | None, Option(help="The shaft speed of recordings that state none, if the model uses it.")
]


def train_model(
    context: Context,
    architecture: Annotated[str, Argument(help="A name from `models`, or MODULE:FUNCTION.")],
    data: LabeledData,
    out: Out,
    sample_rate: SampleRate = None,
    channel: Channels = None,
    unit: Unit = None,
    model_rate: ModelRate = None,
    learning_rate: LearningRate = None,
    batch_size: BatchSize = None,
    window_length: WindowLength = None,
    option: BuilderOptions = None,
    tensorboard: TensorBoard = None,
    rpm: Rpm = None,
    epochs: Epochs = None,
    precision: Precision = "auto",
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a new model on your recordings, and score it on a held-out part."""
    if ":" in architecture:  # The builder's module may be in the working directory.
        sys.path.append(str(Path.cwd()))
    _run_training(bz.train, context.params)


def finetune_model(
    context: Context,
    model: Model,
    data: LabeledData,
    out: Out,
    sample_rate: SampleRate = None,
    channel: Channels = None,
    unit: Unit = None,
    model_rate: ModelRate = None,
    learning_rate: LearningRate = None,
    batch_size: BatchSize = None,
    window_length: WindowLength = None,
    option: BuilderOptions = None,
    tensorboard: TensorBoard = None,
    epochs: Epochs = None,
    precision: Precision = "auto",
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: Json = False,
    rpm: Rpm = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    balls: options.Balls = None,
    ball_diameter: options.BallDiameter = None,
    pitch_diameter: options.PitchDiameter = None,
    contact_angle: options.ContactAngle = None,
) -> None:
    """Adapt a trained model to your recordings, and score it on a held-out part.

    Only a diagnosis model takes a bearing.
    """
    fault_orders = options.parse_bearing(context.params, required=False)
    _run_training(bz.finetune, context.params | {"bearing": fault_orders})


def evaluate_model(
    model: Model,
    data: LabeledData,
    sample_rate: SampleRate = None,
    channel: Channels = None,
    rpm: Rpm = None,
    as_json: Json = False,
) -> None:
    """Score a model on labeled recordings, excluding those that it was trained on."""
    load_card(model)  # Fails before TensorFlow is imported, which takes seconds.
    with suppress_native_logs():
        scores = bz.evaluate(model, data, sample_rate, channel, rpm=rpm).to_dict()
    print(json.dumps(scores) if as_json else format_evaluation(scores))
    raise Exit(2 if scores["errors"] else 0)


def _run_training(workflow: Callable[..., Any], parameters: dict[str, Any]) -> None:
    """Call `train` or `finetune`, whose arguments have the names of the options, and print the scores."""
    as_json = parameters.pop("as_json")
    for option in parameters.pop("option") or ():
        name, separator, value = option.partition("=")
        if not separator or name in parameters:
            raise InputError(f"--option takes NAME=VALUE for an argument of the builder. Received: {option}.")
        parameters[name] = value
        with suppress(ValueError):  # What is not JSON is text.
            parameters[name] = json.loads(value.lower() if value in ("True", "False") else value)
    with suppress_native_logs():
        if log_directory := parameters.pop("tensorboard"):
            import_extra("tensorboard", "tensorboard")
            parameters["callbacks"] = [import_module("keras").callbacks.TensorBoard(log_directory)]
        card = bz.model_card(workflow(**parameters))
    scores = card.training["held_out"]
    print(json.dumps(scores) if as_json else get_task(card.task).format_scores(scores))
    print(f"Saved {parameters['out']}", file=sys.stderr if as_json else sys.stdout)
    raise Exit(2 if scores.get("errors") else 0)  # Each error was logged when it occurred.
