"""`bearing-zoo predict`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from bearing_zoo.cli.options import Channel, Json, Manifest, SampleRate
from bearing_zoo.errors import InputError
from bearing_zoo.utils.console import suppress_native_logs

if TYPE_CHECKING:
    from bearing_zoo.tasks.classification.prediction import Prediction, WindowPrediction


def predict_recordings(
    model: Annotated[str, Argument(help="A preset (see `models`), a .keras file or an export.")],
    files: Annotated[list[Path] | None, Argument(help="Recordings, or directories of them.")] = None,
    manifest: Manifest = None,
    sample_rate: SampleRate = None,
    channel: Channel = None,
    scale: Annotated[float, Option(help="Multiply the samples by this, to reach the model's unit.")] = 1.0,
    per_window: Annotated[bool, Option("--per-window", help="Also give each window's prediction.")] = False,
    rpm: Annotated[float | None, Option(help="The shaft speed, for a `cyclic` model.")] = None,
    as_json: Json = False,
) -> None:
    """Classify each recording, or say that it is unlike what the model was trained on."""
    from bearing_zoo.io import read_manifest

    if not files and not manifest:
        raise InputError("Nothing to predict. Name recordings or directories, or pass --manifest.")
    sources = read_manifest(manifest) if manifest else []
    with suppress_native_logs():
        from bearing_zoo.tasks.classification.prediction import Predictor

        predictor = Predictor(model, sample_rate, channel, scale, per_window, rpm)
        succeeded = _print_results(predictor.process_all([*(files or []), *sources]), as_json)
    raise Exit(0 if succeeded else 2)


def _print_results(results: Iterable["Prediction"], as_json: bool) -> bool:
    succeeded, last_advice = True, None
    for result in results:
        if result.error:
            succeeded = False
            print(f"error: {result.error}", file=sys.stderr)
        elif as_json:
            print(json.dumps(result.to_dict()), flush=True)
        else:
            print(_format_prediction(result, is_repeated_advice=result.advice == last_advice), flush=True)
            last_advice = result.advice
    return succeeded


def _format_prediction(result: "Prediction", is_repeated_advice: bool) -> str:
    channel = f", channel {result.channel}" if result.channel else ""
    count = f"{result.window_count:,} window{'s' * (result.window_count != 1)}"
    # The probabilities of an unfamiliar or changing recording would only mislead.
    probability = max(result.probabilities.values())
    support = "" if result.advice else f"probability {probability:.3f}, {result.agreement:.0%} agree, "
    source = f"{count}, {result.sample_rate:g} Hz{channel}"
    lines = [f"{result.file}: {result.verdict} ({support}{_format_familiarity(result)}{source})"]
    if result.advice:
        lines.append("  As above." if is_repeated_advice else f"  {result.advice}")
    for window in result.windows or []:
        scores = f"{_format_familiarity(window)}probability {max(window.probabilities.values()):.3f}"
        lines.append(f"  {window.start:9.3f} s  {window.verdict} ({scores})")
    return "\n".join(lines)


def _format_familiarity(prediction: "Prediction | WindowPrediction") -> str:
    return "" if prediction.familiarity is None else f"familiarity {prediction.familiarity:.2f}, "
