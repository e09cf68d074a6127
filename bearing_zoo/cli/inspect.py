"""`bearing-zoo inspect`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

import bearing_zoo as bz
from bearing_zoo.cli.options import Json


def inspect_recording(file: Annotated[Path, Argument(help="A recording.")], as_json: Json = False) -> None:
    """Show a recording's sample rate and channels."""
    description = bz.inspect(file)
    if as_json:
        print(json.dumps(description))
        return
    channels = description["channels"]
    print(f"{file}: {description['format']}")
    width = max(len("name"), *(len(channel["name"]) for channel in channels))
    print(f"channel  {'name':{width}}  {'samples':>11}  {'rate (Hz)':>9}  {'seconds':>9}  {'rms':>10}")
    for index, channel in enumerate(channels):
        rate, rms = channel["sample_rate"], channel["rms"]
        timing = f"{rate:9g}  {channel['samples'] / rate:9.3f}" if rate else f"{'-':>9}  {'-':>9}"
        level = "-" if rms is None else f"{'~' if channel['estimated'] else ''}{rms:.4g}"
        note = channel["problem"] or ("default" if channel["default"] and len(channels) > 1 else "")
        row = f"{index:7}  {channel['name']:{width}}  {channel['samples']:11,}  {timing}  {level:>10}"
        print(f"{row}  {note}".rstrip())
    for reason in dict.fromkeys(filter(None, (channel["missing_rate_reason"] for channel in channels))):
        print(f"{file}: {reason}.")
    if not all(channel["sample_rate"] for channel in channels):
        print("Where no rate is shown, other commands need --sample-rate.")
    if not any(channel["default"] for channel in channels):
        print("Other commands need --channel, with a name or an index.")
