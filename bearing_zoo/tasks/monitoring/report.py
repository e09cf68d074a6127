"""The outputs of `monitor`: one HTML file that needs no script, font or network, and a CSV table."""

import csv
import io
import re
from collections import Counter
from dataclasses import fields
from datetime import datetime
from os import PathLike
from pathlib import Path

from bearing_zoo.errors import InputError
from bearing_zoo.tasks.monitoring.result import MonitoringResult
from bearing_zoo.tasks.monitoring.summary import format_time, rank_machines
from bearing_zoo.utils.files import check_output_path, write_text
from bearing_zoo.utils.html import check_report_path, write_html

# A spreadsheet whose list separator is the semicolon also starts a cell after one.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")


def check_output_paths(
    manifest: Path, report: str | PathLike[str] | None, table: str | PathLike[str] | None, overwrite: bool
) -> None:
    """Raise InputError for an output that cannot be written, or that would replace an input."""
    if report:
        check_report_path(Path(report), overwrite)
    if table:
        if Path(table).suffix.lower() != ".csv" or Path(table).is_dir():
            raise InputError(f"{table}: the table is one file whose name ends in .csv. Choose such a name.")
        if Path(table).exists() and manifest.exists() and manifest.samefile(table):
            raise InputError(f"{table}: is the manifest. Choose another path for --csv (csv=).")
        check_output_path(Path(table), overwrite)


def write_report(results: list[MonitoringResult], path: Path, title: str) -> None:
    from bearing_zoo.tasks.monitoring.charts import create_trend_charts  # Matplotlib is slow to import.

    machines = rank_machines(results)
    write_html(
        path,
        __package__,
        title=title,
        machines=machines,
        state_counts=Counter(machine.state for machine in machines),
        recording_count=len(results),
        last_time=max(result.time for result in results),
        create_trend_charts=create_trend_charts,
        format_time=format_time,
    )


def write_csv(results: list[MonitoringResult], path: Path) -> None:
    """Write a row for each result. Text that a spreadsheet would evaluate gets a leading apostrophe."""
    columns = [field.name for field in fields(MonitoringResult)]
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(columns)
    writer.writerows([_format_cell(getattr(result, column)) for column in columns] for result in results)
    write_text(path, "\ufeff" + buffer.getvalue())  # Excel needs the byte order mark to detect UTF-8.


def _format_cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return _FORMULA_START.sub(r"\1'", value) if isinstance(value, str) else value
