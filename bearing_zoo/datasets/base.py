"""The types that all data sets share. A data set lists its recordings without reading their signals."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, overload

from bearing_zoo.errors import InputError
from bearing_zoo.io import load_recording
from bearing_zoo.io.reading import ChannelSelector, RecordingInput, RecordingSource, create_selector_list
from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.recording import LabeledRecording, Recording

REFERENCE_SUBSET, SERIES_SUBSET = "reference", "series"
SNAPSHOT_LABEL_NOTE = (
    "The authors publish only each bearing's final failure. The labels are model-labeled: three early "
    "snapshots are taken as healthy, and three late ones as having that failure."
)


@dataclass(frozen=True, eq=False)
class DatasetEntry:
    """One recording of a data set. Its signal is read on demand. Unknown metadata is None.

    Attributes:
        name (str): An identifier that is unique within the data set.
        source (path, Recording or callable): A file, a `Recording`, or a function that returns one.
        label (str | None): The class. It is None for an unlabeled snapshot of a run to failure.
        group (str | None): The physical bearing.
        condition (str | None): The operating condition, such as a load or a set speed.
        rpm (float | None): The shaft speed.
        orders (FaultOrders | None): The bearing's fault orders.
        bearing_model (str | None): The bearing's designation.
        time (datetime | None): When a snapshot of a run to failure was recorded.
        failure (str | None): The published failure with which the bearing's run ended, if it failed.
        max_samples (int | None): The length to which the signal is truncated.

    Examples:
        >>> import numpy as np
        >>> entry = DatasetEntry("pump", Recording(np.sin(np.arange(6000.0)), 12_000), "inner", rpm=1480)
        >>> entry.recording.seconds, entry.read().label
        (0.5, 'inner')
    """

    name: str
    source: RecordingInput | Callable[[], Recording] = field(repr=False)
    label: str | None = None
    group: str | None = None
    condition: str | None = None
    rpm: float | None = None
    orders: FaultOrders | None = field(default=None, repr=False)
    bearing_model: str | None = None
    time: datetime | None = None
    failure: str | None = None
    max_samples: int | None = field(default=None, repr=False)

    @property
    def path(self) -> Path | None:
        """The file that holds the signal, if there is one."""
        if isinstance(self.source, RecordingSource):
            return self.source.path
        return Path(self.source) if isinstance(self.source, str | Path) else None

    @property
    def recording(self) -> Recording:
        """The signal. Each access reads it again, so that iterating over a data set needs little memory."""
        return self._load_recording()

    def read(self, sample_rate: float | None = None, channel: ChannelSelector = None) -> LabeledRecording:
        """Return the signal with its label, physical bearing, speed and orders. See `Dataset.read`."""
        if self.label is None:
            raise InputError(f"{self.name}: has no label. Use `recording` to read the signal alone.")
        recording = self._load_recording(sample_rate, channel)
        return LabeledRecording(recording, self.label, self.group, self.rpm, self.orders)

    def _load_recording(self, sample_rate: float | None = None, channel: ChannelSelector = None) -> Recording:
        source, selectors = self.source, create_selector_list(channel, None)
        if channel is not None and isinstance(source, RecordingSource):
            source = replace(source, channel=None)
        recording = source() if callable(source) else load_recording(source, sample_rate, selectors)
        if self.max_samples is None:
            return recording
        return replace(recording, signal=recording.signal[: self.max_samples].copy())


class Subset(NamedTuple):
    """Fixed entry `names`, and the length to read of those that an excerpt of the data set truncates."""

    names: Sequence[str]
    max_samples: Mapping[str, int] = {}


@dataclass(frozen=True, eq=False)
class DatasetInfo:
    """The description of a data set.

    Attributes:
        name (str): The name for `load_dataset`.
        list_entries (callable): Lists the recordings that are present, given the data directory.
        title (str): A one-line description.
        source (str): Where to get the files.
        citation (str): The publication to cite.
        license (str): The terms of use.
        notes (str): The caveats to report with any score.
        subsets (mapping): The fixed subsets, by name.
        download (callable | None): Downloads entries by name (all for None) into the data directory.

    Examples:
        >>> import bearing_zoo as bz
        >>> bz.load_dataset("simulated").info.title
        'Simulated test rig with the classes of CWRU'
    """

    name: str
    list_entries: Callable[[Path], Iterable[DatasetEntry]] = field(repr=False)
    title: str = ""
    source: str = ""
    citation: str = ""
    license: str = ""
    notes: str = ""
    subsets: Mapping[str, Subset] = field(default_factory=dict, repr=False)
    download: Callable[[Path, Sequence[str] | None], None] | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Sequence[DatasetEntry]):
    """A sequence of `DatasetEntry`, which `train`, `finetune` and `evaluate` accept as their data.

    Attributes:
        info (DatasetInfo): The source, citation, license and caveats.
        entries (tuple of DatasetEntry): The recordings.

    Examples:
        >>> import bearing_zoo as bz
        >>> bz.load_dataset("simulated").select(label=["healthy", "inner_007"], condition="0hp")
        <Dataset 'simulated': 2 recordings>
    """

    info: DatasetInfo
    entries: tuple[DatasetEntry, ...]

    @property
    def name(self) -> str:
        return self.info.name

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> DatasetEntry: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "DatasetEntry | Dataset":
        return replace(self, entries=self.entries[index]) if isinstance(index, slice) else self.entries[index]

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {len(self)} recordings>"

    def get_values(self, field_name: str) -> list[Any]:
        """Return the distinct values of a field of `DatasetEntry`, except None, in order of appearance."""
        if field_name not in (names := [entry_field.name for entry_field in fields(DatasetEntry)]):
            raise InputError(f"{self.name}: recordings have no field {field_name!r}. Use one of {names}.")
        values = dict.fromkeys(getattr(entry, field_name) for entry in self)
        return [value for value in values if value is not None]

    def select(self, **filters: Any) -> "Dataset":
        """Return the entries that match all `filters`, without reading a signal.

        Args:
            **filters: For any field of `DatasetEntry`, the required value, or a list of accepted values.

        Raises:
            InputError: If a field is unknown, a value does not occur, or no entry matches all filters.
        """
        entries = self.entries
        for name, value in filters.items():
            is_list = isinstance(value, Collection) and not isinstance(value, str | FaultOrders)
            accepted, available = set(value) if is_list else {value}, self.get_values(name)
            if unknown := accepted - {None, *available}:
                raise InputError(
                    f"{self.name}: no recording has {name}={min(unknown, key=str)!r}. "
                    f"The values are {abbreviate_list(available) or 'unknown'}."
                )
            entries = tuple(entry for entry in entries if getattr(entry, name) in accepted)
        if not entries:
            raise InputError(f"{self.name}: no recording matches all of {filters}. Remove a filter.")
        return replace(self, entries=entries)

    def read(
        self, sample_rate: float | None = None, channel: ChannelSelector = None
    ) -> list[LabeledRecording]:
        """Read the signals of all labeled entries.

        Args:
            sample_rate (float | None): The rate in Hz of files that state none. Defaults to None.
            channel (str | int | list | None): The channels to read from each file, instead of the entry's
                own. Defaults to None.
        """
        return [entry.read(sample_rate, channel) for entry in self if entry.label is not None]


def abbreviate_list(values: Sequence[Any], max_count: int = 12) -> str:
    """Join the first `max_count` values for a message."""
    suffix = f" and {len(values) - max_count} more" if len(values) > max_count else ""
    return ", ".join(map(str, values[:max_count])) + suffix
