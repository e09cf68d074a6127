"""`bearing-zoo reproduce`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import bearing_zoo as bz
from bearing_zoo.cli.options import Data


def reproduce_experiment(
    context: Context,
    experiment: Annotated[str, Argument(help="A shipped experiment, such as gcos-table6, or a TOML file.")],
    runs: Annotated[int | None, Option(help="Seeds for each cell. Default: the paper's count.")] = None,
    protocol: Annotated[str | None, Option(help="`paper` or `strict`. Default: the experiment's.")] = None,
    only: Annotated[list[str] | None, Option(help="COLUMN=VALUE, as in model=gcos. May be repeated.")] = None,
    data: Data = None,
    out: Annotated[Path, Option(help="Results go to OUT/NAME/.")] = Path("results"),
    precision: Annotated[
        str | None, Option(help="auto, float32, mixed_float16 or mixed_bfloat16. Default: the experiment's.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, help="Local processes. Default: one a core, or two a GPU.")
    ] = None,
    cluster: Annotated[
        str | None, Option(help="The address of a Dask scheduler to send the runs to.")
    ] = None,
    stack: Annotated[
        int | None, Option(min=1, help="Train up to this many runs at once with JAX. For a GPU; try 40.")
    ] = None,
) -> None:
    """Run an experiment, or what is missing of it, and print its table."""
    table = bz.reproduce(**context.params | {"out": out, "only": only or ()})
    text = table.read_text(encoding="utf-8")
    print(re.sub(r"(?m)^\n?!\[.*\]\((.*)\)$", lambda m: f"Figure: {table.parent / m[1]}", text), end="")
    print(f"Table: {table}")
