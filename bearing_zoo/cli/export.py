"""`bearing-zoo export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bearing_zoo as bz
from bearing_zoo.cli.options import Model, Overwrite


def export_model(
    model: Model,
    out: Annotated[Path, Option(help="The file to write; for savedmodel, the directory.")],
    format: Annotated[
        str | None, Option(help="savedmodel, onnx, litert or litert-int8. Default: by the suffix of OUT.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Export a model for serving, after checking it in the runtime that will run it."""
    result = bz.export(model, out, format, overwrite=overwrite)
    statistic = "on average" if result.format.endswith("int8") else "at most"
    print(f"Wrote {result.path} ({result.format}).")
    print(f"Reloaded, it differs from the Keras model by {result.difference:.1e} {statistic}.")
