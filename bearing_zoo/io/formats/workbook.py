"""Excel workbooks. Every sheet with numeric columns is read as a table."""

from dataclasses import replace
from pathlib import Path

from bearing_zoo.io.channel import Channel, drop_metadata_channels
from bearing_zoo.io.text.reader import parse_rows
from bearing_zoo.utils.optional_imports import import_extra


def read_workbook(path: Path) -> list[Channel]:
    with path.open("rb") as stream:
        workbook = import_extra("python_calamine", "formats").CalamineWorkbook.from_filelike(stream)
    channels = []
    for sheet in workbook.sheet_names:
        rows = workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
        # With the extra cell, an empty cell of a single column is a row of empty cells, not a blank line.
        columns = parse_rows([*(str(cell).strip() for cell in row), ""] for row in rows)
        channels += [replace(column, group=f"{sheet}/") for column in columns]
    channels = drop_metadata_channels(channels)
    if len({channel.group for channel in channels}) == 1:
        return [replace(channel, group="") for channel in channels]
    return [replace(channel, name=channel.group + channel.name) for channel in channels]
