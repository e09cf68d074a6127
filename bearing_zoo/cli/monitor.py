"""`bearing-zoo monitor`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from bearing_zoo.cli.options import Channel, Json, Overwrite, SampleRate
from bearing_zoo.utils.console import suppress_native_logs

FAIL_ON_EXIT_CODE = 3


class FailOn(StrEnum):
    WARNING = "warning"
    ALARM = "alarm"


def monitor_fleet(
    manifest: Annotated[Path, Argument(help="A CSV with the columns file, machine, point and time.")],
    baseline: Annotated[
        int, Option(metavar="COUNT", help="How many first recordings of a point are healthy.")
    ] = 10,
    report: Annotated[Path | None, Option(help="Write the ranking and the trends to this HTML file.")] = None,
    csv: Annotated[Path | None, Option(help="Write a row for each recording to this CSV file.")] = None,
    fail_on: Annotated[
        FailOn | None,
        Option(
            case_sensitive=False,
            help=f"Exit with {FAIL_ON_EXIT_CODE} if a machine now has this status or worse.",
        ),
    ] = None,
    title: Annotated[str, Option(help="The report's heading.")] = "Fleet condition",
    sample_rate: SampleRate = None,
    channel: Channel = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Rank machines by urgency, from each measuring point's own healthy history."""
    from bearing_zoo.tasks.monitoring import inference
    from bearing_zoo.tasks.monitoring.summary import rank_machines

    with suppress_native_logs():
        results = inference.monitor(
            manifest,
            baseline,
            sample_rate=sample_rate,
            channel=channel,
            report=report,
            csv=csv,
            overwrite=overwrite,
            title=title,
            show_progress=True,
        )
    machines = rank_machines(results)
    for result in results:
        if result.error:
            print(f"error: {result.error}", file=sys.stderr)
        elif as_json:
            print(json.dumps(result.to_dict()))
    if not as_json:
        for machine in machines:
            print(f"{machine.name}: {machine.state}. {machine.action}\n  {machine.finding}")
    for path in filter(None, (report, csv)):
        print(f"Wrote {path}", file=sys.stderr)
    if fail_on and machines[0].state in (fail_on, FailOn.ALARM):
        raise Exit(FAIL_ON_EXIT_CODE)
    raise Exit(2 if any(result.error for result in results) else 0)
