"""HDF5 files, including MATLAB v7.3."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bearing_zoo.io.channel import Channel, check_size
from bearing_zoo.io.formats.arrays import extract_variable_channels
from bearing_zoo.io.rates import is_interval_name, parse_named_rate

_MAX_STRING_LENGTH = 256


def read_hdf5(path: Path) -> list[Channel]:
    return extract_variable_channels(read_variables(path))


def read_variables(path: Path) -> dict[str, np.ndarray]:
    """Return datasets and rate attributes, named as in `group.dataset` and `group.dataset.attribute`."""
    import h5py

    variables: dict[str, np.ndarray] = {}
    with h5py.File(path, "r") as file:
        nodes = dict(_iterate_nodes("", file))
        datasets = {name: node for name, node in nodes.items() if isinstance(node, h5py.Dataset)}
        check_size(sum(dataset.nbytes for dataset in datasets.values()))
        for name, dataset in datasets.items():
            array = _read_dataset(dataset)
            fields = array.dtype.names or ()
            variables |= {f"{name}.{field}": array[field] for field in fields} or {name: array}
        for name, node in nodes.items():
            rate_keys = [key for key in node.attrs if parse_named_rate(key) or is_interval_name(key)]
            variables |= {_join_name(name, key): np.asarray(node.attrs[key]) for key in rate_keys}
    return variables


def _iterate_nodes(name: str, node: Any) -> Iterator[tuple[str, Any]]:
    """Yield every group and dataset with data, following references in MATLAB cells and structs."""
    import h5py

    if isinstance(node, h5py.Group) and "MATLAB_sparse" not in node.attrs:
        yield name, node
        for key in node:
            if not key.startswith("#") and isinstance(node.get(key, getlink=True), h5py.HardLink):
                yield from _iterate_nodes(_join_name(name, key), node[key])
    elif isinstance(node, h5py.Dataset) and h5py.check_ref_dtype(node.dtype):
        parent, _, field = name.rpartition(".")
        is_struct_field = parent and "MATLAB_class" not in node.attrs
        for index, reference in enumerate(np.ravel(node[()])):
            element = f"{parent}[{index}].{field}" if is_struct_field else f"{name}[{index}]"
            if reference:
                yield from _iterate_nodes(element, node.file[reference])
    elif isinstance(node, h5py.Dataset) and _has_data(node):
        yield name, node


def _has_data(dataset: Any) -> bool:
    """MATLAB stores empty arrays, logical arrays and objects as integers too."""
    if not dataset.size or "MATLAB_empty" in dataset.attrs:
        return False
    matlab_class = _get_matlab_class(dataset)
    if matlab_class == "char":
        return bool(dataset.size <= _MAX_STRING_LENGTH)
    return not matlab_class or matlab_class.startswith(("double", "single", "int", "uint"))


def _read_dataset(dataset: Any) -> np.ndarray:
    array, matlab_class = np.asarray(dataset[()]), _get_matlab_class(dataset)
    if matlab_class == "char":
        return np.asarray("".join(map(chr, array.ravel())))
    if array.dtype.names == ("real", "imag"):
        array = array["real"] + 1j * array["imag"]
    return array.T if matlab_class else array  # MATLAB arrays are column-major.


def _get_matlab_class(dataset: Any) -> str:
    return str(np.asarray(dataset.attrs.get("MATLAB_class", ""), "S").item().decode())


def _join_name(parent: str, key: str) -> str:
    return f"{parent}.{key}" if parent else key
