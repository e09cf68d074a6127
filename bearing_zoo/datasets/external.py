"""The adapter for data sets that the optional `bearing-datasets` package has built. It never downloads."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from bearing_zoo.datasets.base import Dataset, DatasetEntry, DatasetInfo, abbreviate_list
from bearing_zoo.datasets.directory import MissingDatasetError
from bearing_zoo.datasets.xjtu import NOMINAL_START_TIME
from bearing_zoo.errors import InputError
from bearing_zoo.io import read_array
from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.utils.optional_imports import import_extra

PREFIX = "bearing-datasets:"
_MISSING_VALUES = ("unknown", "none")
_LABELS = {"normal": "healthy", "rolling_element": "ball"}


def load_external_dataset(name: str, root: str | Path | None = None) -> Dataset:
    """Open `bearing-datasets:NAME[:CHANNEL]` in `root`, which defaults to the package's own setting.

    Each acquisition gives one entry, by default from its first accelerometer, so that simultaneous channels
    cannot end up in different parts of a split.
    """
    external_name, _, channel = name.removeprefix(PREFIX).partition(":")
    package = import_extra("bearing_datasets", "datasets")
    try:
        built = package.open(external_name, root)
    except (FileNotFoundError, ValueError) as error:  # Both messages name the command to run.
        raise MissingDatasetError(f"{name}: {error}") from error
    table = built.metadata()
    channels = list(table["channel"].unique())
    if channel:
        table = table[table["channel"] == channel]
    elif "quantity" in table:
        table = table[table["quantity"] == "acceleration"]
    if table.empty:
        raise InputError(
            f"{name}: has no {f'channel {channel!r}' if channel else 'accelerometer'}. "
            f"Use {PREFIX}{external_name}:CHANNEL with one of {abbreviate_list(channels)}."
        )
    entries = tuple(_create_entries(built, table.drop_duplicates("recording_id")))
    title, citation, terms = (
        " ".join(built.manifest[key].split()) for key in ("title", "citation", "license")
    )
    source = f"bearing-datasets build {external_name}"
    return Dataset(DatasetInfo(name, lambda _: entries, title, source, citation, terms), entries)


def _create_entries(built: Any, table: Any) -> Iterator[DatasetEntry]:
    condition_columns = _select_condition_columns(table)
    for values in table.to_dict("records"):
        row = {column: value for column, value in values.items() if value not in _MISSING_VALUES}
        label = "+".join(_LABELS.get(part, part) for part in row.get("fault_type", "").split("+"))
        inner, outer, spin, cage = (float(row.get(column, 0)) for column in ("bpfi", "bpfo", "bsf", "ftf"))
        # The orders describe the bearing at the sensor, which may not be the faulty one.
        has_orders = min(inner, outer, spin, cage) > 0 and (
            row["sensor_at_fault"] or "fault_location" not in row
        )
        yield DatasetEntry(
            row["recording_id"],
            partial(_read_signal, built, row["signal_id"], row["fs"]),
            label or None,
            group=_get_text(row, "bearing_id") or _get_text(row, "run_id"),
            condition=", ".join(f"{column}={values[column]}" for column in condition_columns) or None,
            rpm=float(row.get("speed_rpm", 0)) or None,
            orders=FaultOrders(inner, outer, 2 * spin, cage) if has_orders else None,
            bearing_model=_get_text(row, "bearing_model"),
            time=NOMINAL_START_TIME + timedelta(seconds=row["time_s"]) if "time_s" in row else None,
        )


def _select_condition_columns(table: Any) -> list[str]:
    """A measured speed differs between recordings of one condition, so only round speeds count."""
    if "operating_condition" in table:
        return ["operating_condition"]
    has_set_speeds = "speed_rpm" in table and all(
        rpm in _MISSING_VALUES or float(rpm) % 10 == 0 for rpm in table["speed_rpm"]
    )
    return ["load"] * ("load" in table) + ["speed_rpm"] * has_set_speeds


def _get_text(row: dict[str, Any], column: str) -> str | None:
    return str(row[column]) if column in row else None


def _read_signal(built: Any, signal_id: str, sample_rate: float) -> Recording:
    return read_array(built.signal(signal_id), float(sample_rate), source=f"{built.name}:{signal_id}")
