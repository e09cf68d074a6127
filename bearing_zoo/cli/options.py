"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Model = Annotated[str, Argument(help="A preset (see `models`) or a .keras file.")]
Channel = Annotated[str | None, Option(help="The channel to read: a name, or an index from 0.")]
SampleRate = Annotated[float | None, Option(help="In Hz. Applies only to files that state no rate.")]
Manifest = Annotated[
    Path | None, Option(help="A CSV that lists the files, with rate, channel, rpm and bearing.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Data = Annotated[
    str | None,
    Option(help="The directory with cwru/, or `simulated`. Default: BEARING_ZOO_DATA, else your cache."),
]
