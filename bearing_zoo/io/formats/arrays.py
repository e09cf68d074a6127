"""NumPy files, and the named arrays that NPZ and MATLAB files contain."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io import rates
from bearing_zoo.io.channel import MAX_CHANNELS, Channel, LazySamples, check_size, drop_metadata_channels

_X_AXIS_STRUCT = "x_values."  # Its `increment` is the sample interval of the sibling struct `y_values`.


def read_npy(path: Path) -> list[Channel]:
    def read_slice(channel_index: int, index: slice) -> np.ndarray:
        # Mapped again for each block, because mapped pages count as resident memory until the map is closed.
        return np.array(extract_array_channels(_open_memmap(path))[channel_index].samples[index])

    return [
        replace(channel, samples=LazySamples(len(channel), partial(read_slice, index)))
        for index, channel in enumerate(extract_array_channels(_open_memmap(path)))
    ]


def _open_memmap(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        if "Python objects" in str(error):
            raise InputError("contains pickled objects, which are unsafe. Save a numeric array.") from error
        raise


def read_npz(path: Path) -> list[Channel]:
    variables = {}
    with np.load(path, allow_pickle=False) as archive:
        check_size(sum(member.file_size for member in archive.zip.infolist()))
        for name in archive:
            try:
                variables[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
    return extract_variable_channels(variables)


def extract_array_channels(array: np.ndarray) -> list[Channel]:
    """Return the fields of a record array, or the series along the longer dimension of a matrix."""
    if array.dtype.names:
        return extract_variable_channels({name: array[name] for name in array.dtype.names})
    if not _is_series(array):
        raise InputError(
            f"expected numbers of shape (samples,) or (samples, channels), with at most {MAX_CHANNELS} "
            f"channels. Received: {array.dtype} of shape {array.shape}."
        )
    matrix = np.atleast_2d(array.squeeze())
    return [Channel("", row) for row in (matrix.T if matrix.shape[0] >= matrix.shape[1] else matrix)]


def _is_series(array: np.ndarray) -> bool:
    shape = array.squeeze().shape
    is_matrix = len(shape) == 2 and min(shape) <= MAX_CHANNELS
    return array.dtype.kind in "iufc" and (len(shape) == 1 or is_matrix)


def extract_variable_channels(variables: Mapping[str, np.ndarray]) -> list[Channel]:
    """Return the series among variables named `name` or `struct.name`, with the innermost scope's rate."""
    rates_by_scope: dict[str, list[rates.FileRate]] = {}
    for name, value in variables.items():
        if rate := _parse_rate_variable(name, value):
            rates_by_scope.setdefault(_get_group(name).removesuffix(_X_AXIS_STRUCT), []).append(rate)
    # Rates in other scopes, such as a struct of settings, are the fallback. A dataset's attribute is not.
    fallback = [r for scope, group in rates_by_scope.items() if scope[:-1] not in variables for r in group]
    channels = []
    for name, value in variables.items():
        scopes = [scope for scope in rates_by_scope if f"{name}.".startswith(scope)]
        columns = extract_array_channels(value) if _is_series(value) else []
        for index, column in enumerate(columns):
            rate = rates.select_rate(rates_by_scope[max(scopes, key=len)] if scopes else fallback)
            column_name = name if len(columns) == 1 else f"{name}[{index}]"
            channels.append(Channel(column_name, column.samples, rate, group=_get_group(name)))
    return drop_metadata_channels(channels)


def _get_group(name: str) -> str:
    return name[: name.rfind(".") + 1]


def _parse_rate_variable(name: str, value: np.ndarray) -> rates.FileRate:
    if value.size != 1 or value.dtype.kind not in "iuf" or not 0 < value.item() < np.inf:
        return rates.UNKNOWN_RATE
    field = name.removeprefix(_get_group(name))
    if rates.is_interval_name(field) and (field != "increment" or _get_group(name).endswith(_X_AXIS_STRUCT)):
        return rates.convert_interval(value.item(), is_inferred=True)
    return rates.parse_named_rate(field, value.item())
