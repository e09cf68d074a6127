"""`bearing-zoo datasets`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bearing_zoo.errors import InputError

if TYPE_CHECKING:
    from bearing_zoo.datasets.base import Dataset, DatasetInfo


def print_datasets(
    name: Annotated[str | None, typer.Argument(help="Describe this data set or manifest in full.")] = None,
    data: Annotated[Path | None, typer.Option(help="The data directory. Default: BEARING_ZOO_DATA.")] = None,
    download: Annotated[bool, typer.Option("--download", help="Download the missing files of cwru.")] = False,
) -> None:
    """Show which data sets are present, and how to get the others."""
    from bearing_zoo.datasets.directory import get_data_directory
    from bearing_zoo.datasets.registry import REGISTRY, describe_remedy, load_dataset

    if download and not (name in REGISTRY and REGISTRY[name].download):
        remedy = "`bearing-zoo datasets` shows where to get the others."
        raise InputError(f"--download works only as in `bearing-zoo datasets cwru --download`. {remedy}")
    if name is not None and name not in REGISTRY:
        unregistered = load_dataset(name, data)
        return _print_details(unregistered.info, unregistered)
    directory = get_data_directory(data)
    if name is not None:
        dataset = load_dataset(name, data, download=True) if download else _find_dataset(name, data)
        return _print_details(REGISTRY[name], dataset, describe_remedy(REGISTRY[name], directory))
    print(f"Data directory: {directory}\n")
    for info in REGISTRY.values():
        print(f"{info.name:11}{info.title}")
        try:
            dataset = _find_dataset(info.name, data)
        except InputError as error:  # One damaged data set must not hide the others.
            print(f"{'':11}unreadable: {error}")
            continue
        print(f"{'':11}{_summarize(dataset) if dataset else f'missing. {describe_remedy(info, directory)}'}")
    print("\n`bearing-zoo datasets NAME` shows the classes, the citation and the license.")


def _find_dataset(name: str, data: Path | None) -> "Dataset | None":
    from bearing_zoo.datasets.directory import MissingDatasetError
    from bearing_zoo.datasets.registry import load_dataset

    try:
        return load_dataset(name, data)
    except MissingDatasetError:
        return None


def _summarize(dataset: "Dataset") -> str:
    counts = {"recording": len(dataset), "bearing": len(dataset.get_values("group"))}
    summary = "present: " + " of ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
    names = set(dataset.get_values("name"))
    incomplete = [name for name, subset in dataset.info.subsets.items() if not names.issuperset(subset.names)]
    return summary + (f" (incomplete subsets: {', '.join(incomplete)})" if incomplete else "")


def _print_details(info: "DatasetInfo", dataset: "Dataset | None", remedy: str = "") -> None:
    from bearing_zoo.datasets.base import abbreviate_list

    rows = {
        "Status": _summarize(dataset) if dataset else f"missing. {remedy}",
        "Classes": abbreviate_list(dataset.get_values("label")) if dataset else "",
        "Conditions": abbreviate_list(dataset.get_values("condition")) if dataset else "",
        "Subsets": ", ".join(f"{name} ({len(subset.names)})" for name, subset in info.subsets.items()),
        "Source": info.source,
        "Citation": info.citation,
        "License": info.license,
        "Notes": info.notes,
    }
    print(": ".join(filter(None, (info.name, info.title))))
    for title, text in rows.items():
        if text:
            print(f"  {title + ':':12}{text}")
