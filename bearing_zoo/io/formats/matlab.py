"""MATLAB files of every version, with structs and cells. CWRU files are identified."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.channel import Channel, check_size
from bearing_zoo.io.formats import cwru_catalog, dspace, hdf5
from bearing_zoo.io.formats.arrays import extract_variable_channels
from bearing_zoo.io.rates import FileRate


def read_matlab(path: Path) -> list[Channel]:
    with path.open("rb") as stream:
        stream.seek(512)  # The header's text does not always name version 7.3.
        is_hdf5 = stream.read(4) == b"\x89HDF"
    variables = hdf5.read_variables(path) if is_hdf5 else _read_v5_variables(path)
    channels = dspace.extract_channels(variables) or extract_variable_channels(variables)
    if not channels:
        raise InputError("contains no numeric signal. Save the columns of a MATLAB table as arrays.")
    names = [channel.name for channel in channels]
    if (file := cwru_catalog.identify_cwru_file(names)) is None:
        return channels
    default_name, rate = cwru_catalog.find_signal_variable(file, names), FileRate(float(file.sample_rate))
    return [
        replace(channel, file_rate=channel.file_rate or rate, is_default=channel.name == default_name)
        for channel in channels
        if not cwru_catalog.is_extraneous_variable(file, channel.name)
    ]


def _read_v5_variables(path: Path) -> dict[str, np.ndarray]:
    from scipy.io.matlab import loadmat, varmats_from_mat, whosmat

    with path.open("rb") as stream:
        try:
            headers = whosmat(stream)
        except TypeError:  # An object (string, table, datetime) has no shape, and SciPy names it "None".
            parts = varmats_from_mat(stream)
            headers = [header for name, part in parts if name != "None" for header in whosmat(part)]
            del parts
        check_size(8 * sum(int(np.prod(shape)) for _, shape, _ in headers))
        names = [name for name, _, _ in headers if not name.startswith("__")]
        return dict(_flatten_variable("", loadmat(stream, simplify_cells=True, variable_names=names)))


def _flatten_variable(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if hasattr(value, "_fieldnames"):  # SciPy leaves the structs of a mixed cell array unconverted.
        value = {field: getattr(value, field) for field in value._fieldnames}
    if isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith("__"):
                yield from _flatten_variable(f"{name}.{key}" if name else key, item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object and value.ndim):
        for index, item in enumerate(value):
            yield from _flatten_variable(f"{name}[{index}]", item)
    else:
        yield name, np.asarray(value)
