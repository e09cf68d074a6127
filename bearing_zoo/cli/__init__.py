"""The `bearing-zoo` command. Commands import what they need when they run, so that help is instant."""

import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from bearing_zoo import __version__
from bearing_zoo.cli import datasets, diagnose, export, inspect, models, monitor, predict, reproduce, training
from bearing_zoo.errors import InputError
from bearing_zoo.models.registry import translate_model_errors
from bearing_zoo.utils.console import suppress_native_logs

app = typer.Typer(
    help="Find rolling-bearing faults in vibration recordings.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("models")(models.print_models)
app.command("datasets")(datasets.print_datasets)
app.command("reproduce")(reproduce.reproduce_experiment)
app.command("inspect")(inspect.inspect_recording)
app.command("train")(training.train_model)
app.command("finetune")(training.finetune_model)
app.command("evaluate")(training.evaluate_model)
app.command("predict")(predict.predict_recordings)
app.command("diagnose")(diagnose.diagnose_recordings)
app.command("monitor")(monitor.monitor_fleet)
app.command("export")(export.export_model)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"bearing-zoo {__version__}")
        raise typer.Exit


@app.callback()
def import_modules(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    modules: Annotated[
        list[str] | None,
        typer.Option("--import", help="A module that registers your layers or models. May be repeated."),
    ] = None,
) -> None:
    for module in modules or ():
        sys.path.append(str(Path.cwd()))
        with suppress_native_logs(), translate_model_errors(module):
            import_module(module)


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments` (default: `sys.argv`), and exit with status 2 on bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file name may not fit the encoding of a redirection.
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        app(arguments)
    except (InputError, OSError, FloatingPointError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:  # An installation for inference only has no TensorFlow.
        print(f"error: {error.name} is not installed. This command needs: pip install .", file=sys.stderr)
        sys.exit(2)
