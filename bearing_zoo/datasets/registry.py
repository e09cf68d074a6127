"""The registry of data sets."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from bearing_zoo.datasets import cwru, external, hust, ims, jnu, mfpt, paderborn, simulated, xjtu
from bearing_zoo.datasets.base import Dataset, DatasetEntry, DatasetInfo, abbreviate_list
from bearing_zoo.datasets.directory import MissingDatasetError, get_data_directory
from bearing_zoo.errors import InputError
from bearing_zoo.io import read_manifest
from bearing_zoo.signal.recording import LabeledRecording

DatasetLoader: TypeAlias = str | PathLike[str] | Callable[[], Iterable[DatasetEntry | LabeledRecording]]

REGISTRY = {m.INFO.name: m.INFO for m in (cwru, mfpt, ims, hust, paderborn, jnu, xjtu, simulated)}
_BUILT_IN_NAMES = tuple(REGISTRY)
REAL_DATASETS = tuple(name for name in REGISTRY if name != simulated.INFO.name)


def list_datasets() -> list[str]:
    """List the registered data sets, whether or not their files are present.

    Returns:
        The names that `load_dataset` accepts.

    Examples:
        >>> list_datasets()[:8]
        ['cwru', 'mfpt', 'ims', 'hust', 'paderborn', 'jnu', 'xjtu', 'simulated']
    """
    return list(REGISTRY)


def load_dataset(
    name: str | PathLike[str],
    data: str | Path | None = None,
    subset: str | None = None,
    download: bool = False,
) -> Dataset:
    """List the recordings of a data set, without reading their signals.

    Args:
        name (str | PathLike): A registered name, the path of a manifest, or `bearing-datasets:NAME` for a
            data set that the `bearing-datasets` package has built.
        data (str | Path | None): The directory that has a subdirectory for each data set. Defaults to
            `BEARING_ZOO_DATA`, else the user's cache directory.
        subset (str | None): The name of a fixed selection, such as "reference", which is identical in every
            copy of the data set. Defaults to None, which lists all recordings that are present.
        download (bool): Whether to download missing files first. Only "cwru" supports it. Defaults to False.

    Returns:
        The recordings, with the data set's source, citation and license in `info`.

    Raises:
        InputError: If the name or the subset is unknown, no file is present, or a file of `subset` is
            missing. The message says where to get the files.

    Examples:
        >>> entry = load_dataset("simulated")[1]
        >>> entry.label, entry.condition, entry.rpm, entry.recording.sample_rate
        ('inner_007', '0hp', 1797, 12000)
    """
    if isinstance(name, str) and name.startswith(external.PREFIX):
        if subset is not None:
            raise InputError(f"{name}: has no subset {subset!r}. Use `select` to choose recordings.")
        return external.load_external_dataset(name, data)
    info = get_dataset_info(name)
    if subset is not None and subset not in info.subsets:
        raise InputError(f"{info.name}: has no subset {subset!r}. The subsets are {list(info.subsets)}.")
    directory = get_data_directory(data)
    selection = None if subset is None else info.subsets[subset]
    if download and info.download:
        info.download(directory, selection.names if selection else None)
    entries = tuple(info.list_entries(directory))
    if not entries:
        raise MissingDatasetError(
            f"{info.name}: no recordings are present. {describe_remedy(info, directory)}"
        )
    if selection is None:
        return Dataset(info, entries)
    by_name = {entry.name: entry for entry in entries}
    if missing := [entry_name for entry_name in selection.names if entry_name not in by_name]:
        raise MissingDatasetError(
            f"{info.name}: the subset {subset!r} lacks {abbreviate_list(missing, 3)}. "
            f"{describe_remedy(info, directory)}"
        )
    selected = (replace(by_name[key], max_samples=selection.max_samples.get(key)) for key in selection.names)
    return Dataset(info, tuple(selected))


def register_dataset(
    name: str,
    loader: DatasetLoader,
    *,
    title: str = "",
    source: str = "",
    citation: str = "",
    license: str = "",
    notes: str = "",
) -> None:
    """Add a data set to the registry of this process. Registering a name again replaces it.

    Args:
        name (str): The name for `load_dataset` and for experiment files.
        loader (str | PathLike | callable): A manifest, or a function without arguments that returns the
            recordings as `DatasetEntry` objects. It is evaluated by each call of `load_dataset`.
        title (str): A one-line description. Defaults to "", like the following arguments.
        source (str): Where to get the files.
        citation (str): The publication to cite.
        license (str): The terms of use.
        notes (str): The caveats to report with any score.

    Raises:
        InputError: If `name` is that of a built-in data set, or `loader` is neither a file nor callable.

    Examples:
        >>> entries = [DatasetEntry("a", "a.wav", "inner", group="pump 1")]
        >>> register_dataset("pumps", entries.copy)
        >>> load_dataset("pumps")[0].group
        'pump 1'
    """
    if not isinstance(name, str) or not name or name in _BUILT_IN_NAMES or name.startswith(external.PREFIX):
        raise InputError(f"{name=} is empty or reserved. Register the data set under another name.")
    if not callable(loader):
        if not (isinstance(loader, str | PathLike) and Path(loader).is_file()):
            raise InputError(
                f"{name}: loader must be a manifest file or a function. Received: {loader!r:.80}"
            )
        loader = partial(_list_manifest_entries, Path(loader).absolute())
    REGISTRY[name] = DatasetInfo(
        name, partial(_call_loader, name, loader), title, source, citation, license, notes
    )


def get_dataset_info(name: str | PathLike[str]) -> DatasetInfo:
    """Return the description of a registered data set or of a manifest."""
    if isinstance(name, str) and name in REGISTRY:
        return REGISTRY[name]
    if not (path := Path(name)).is_file():
        raise InputError(f"{name}: is neither a manifest nor a registered data set ({', '.join(REGISTRY)}).")
    return DatasetInfo(path.name, partial(_call_loader, path.name, partial(_list_manifest_entries, path)))


def describe_remedy(info: DatasetInfo, data_directory: Path) -> str:
    """Return the sentence that says how to get the files of a data set."""
    if info.name not in _BUILT_IN_NAMES:
        return f"Get the files from {info.source}." if info.source else "Check its loader."
    alternative = f", or run `bearing-zoo datasets {info.name} --download`" if info.download else ""
    return f"Unpack the files from {info.source} into {data_directory / info.name}{alternative}."


def _call_loader(name: str, loader: Callable[[], Iterable], _data_directory: Path) -> Iterator[DatasetEntry]:
    items = loader()
    for item in items if isinstance(items, Iterable) else [items]:
        if isinstance(item, LabeledRecording):
            item = DatasetEntry(
                item.recording.source, item.recording, item.label, item.group, None, item.rpm, item.orders
            )
        if not isinstance(item, DatasetEntry):
            raise InputError(
                f"{name}: the loader must return DatasetEntry objects, not {type(item).__name__}."
            )
        yield item


def _list_manifest_entries(path: Path) -> Iterator[DatasetEntry]:
    for row in read_manifest(path):
        relative_path = Path(os.path.relpath(row.path, path.parent)).as_posix()
        name = f"{relative_path}:{row.channel}" if row.channel else relative_path
        yield DatasetEntry(name, row, row.label, row.group, row.condition, row.rpm, row.orders)
