"""Imports of optional dependencies."""

from importlib import import_module
from types import ModuleType

from bearing_zoo.errors import InputError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise InputError with the command that installs `extra`."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        remedy = f'In your clone of bearing_zoo, run: pip install ".[{extra}]"'
        raise InputError(f"{error.name} is not installed. {remedy}") from error
