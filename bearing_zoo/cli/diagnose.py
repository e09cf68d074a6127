"""`bearing-zoo diagnose`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from bearing_zoo.cli import bearing_options as options
from bearing_zoo.cli.options import Json, Manifest, Overwrite, SampleRate
from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import validate_rpm
from bearing_zoo.utils.console import suppress_stderr

if TYPE_CHECKING:
    from bearing_zoo.tasks.diagnosis.result import Diagnosis


def diagnose_recordings(
    context: Context,
    files: Annotated[list[Path] | None, Argument(help="Recordings, or directories of them.")] = None,
    rpm: Annotated[
        str | None,
        Option(metavar="RPM|LOW:HIGH", help="The shaft speed within 6 %, or a range to search and track."),
    ] = None,
    rpm_channel: Annotated[
        str | None, Option(help="A channel with the speed in rpm, or with pulses.")
    ] = None,
    pulses_per_revolution: Annotated[float, Option(help="Of a tachometer in --rpm-channel.")] = 1,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    balls: options.Balls = None,
    ball_diameter: options.BallDiameter = None,
    pitch_diameter: options.PitchDiameter = None,
    contact_angle: options.ContactAngle = None,
    manifest: Manifest = None,
    sample_rate: SampleRate = None,
    channel: Annotated[
        str | None, Option(help="A name, a zero-based index, or `all` for one verdict.")
    ] = None,
    model: Annotated[str, Option(help="A preset or a fine-tuned diagnosis model.")] = "narrowband.multirig",
    report: Annotated[Path | None, Option(help="Write the evidence to this HTML file.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Name a bearing's fault from its shaft speed and fault orders, with no training."""
    from bearing_zoo.io import read_manifest
    from bearing_zoo.tasks.diagnosis.inference import Diagnoser
    from bearing_zoo.tasks.diagnosis.result import SCOPE
    from bearing_zoo.tasks.diagnosis.settings import DiagnosisSettings
    from bearing_zoo.utils.html import check_report_path

    if not files and not manifest:
        raise InputError("Nothing to diagnose. Name recordings or directories, or pass --manifest.")
    sources = read_manifest(manifest) if manifest else []
    bearing_options = (bearing, orders, ball_diameter, pitch_diameter, contact_angle)
    ball_count = balls if all(value is None for value in bearing_options) else None
    is_required = not any(source.orders for source in sources)
    fault_orders = options.parse_bearing(context.params, is_required) if ball_count is None else None
    if rpm is None and rpm_channel is None and not any(source.rpm for source in sources):
        validate_rpm(None)
    settings = DiagnosisSettings(
        _parse_speed(rpm), fault_orders, ball_count, sample_rate, channel, rpm_channel, pulses_per_revolution
    )
    if report:
        check_report_path(report, overwrite)
    with suppress_stderr():
        diagnoser = Diagnoser(settings, model, with_curves=bool(report))
    results, is_single_speed = [], rpm_channel is None and ":" not in (rpm or "")
    for result in diagnoser.process_all([*(files or []), *sources]):
        results.append(result)
        if result.error:
            print(f"error: {result.error}", file=sys.stderr)
        else:
            print(
                json.dumps(result.to_dict()) if as_json else _format_diagnosis(result, is_single_speed),
                flush=True,
            )
    if any(result.verdict for result in results):
        if not as_json:
            print(SCOPE)
        if report:
            diagnoser.write_report(results, report)
            print(f"Wrote {report}", file=sys.stderr)
    raise Exit(2 if any(result.error for result in results) else 0)


def _parse_speed(text: str | None) -> float | tuple[float, ...] | None:
    if text is None:
        return None
    try:
        return tuple(map(float, text.split(":", 1))) if ":" in text else float(text)
    except ValueError:
        raise InputError(f"--rpm takes a number or LOW:HIGH, as in 1200:1800. Received: {text!r}.") from None


def _format_diagnosis(result: "Diagnosis", is_single_speed: bool) -> str:
    stated = f"; {result.stated_rpm:g} stated" if is_single_speed else ""
    probabilities = ", ".join(f"{fault} {value:.2f}" for fault, value in result.probabilities.items())
    channel = f", channel {result.channel}" if result.channel else ""
    return (
        f"{result.file}: {result.verdict} ({probabilities})\n  {result.reason}\n"
        f"  {result.rpm:.0f} rpm ({result.speed_basis}{stated}), "
        f"{result.seconds:.1f} s at {result.sample_rate:g} Hz{channel}\n"
        f"  severity {result.severity:.3g}, RMS {result.rms:.3g}, kurtosis {result.kurtosis:.1f}, "
        f"crest factor {result.crest_factor:.1f}"
    )
