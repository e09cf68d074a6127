"""Parquet tables."""

from pathlib import Path

from bearing_zoo.io.channel import Channel, check_size
from bearing_zoo.utils.optional_imports import import_extra


def read_parquet(path: Path) -> list[Channel]:
    arrow = import_extra("pyarrow", "formats")
    with import_extra("pyarrow.parquet", "formats").ParquetFile(path) as file:
        check_size(8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
    channels = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if arrow.types.is_timestamp(column.type) or arrow.types.is_duration(column.type):
            ticks = column.cast("int64").to_numpy()
            channels.append(Channel("time", ticks - ticks[:1], unit=column.type.unit))
        elif arrow.types.is_integer(column.type) or arrow.types.is_floating(column.type):
            channels.append(Channel(name, column.to_numpy()))
    return channels
