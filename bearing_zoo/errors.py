"""The exception for invalid input."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Invalid input. The message is one line that names the file, the cause and the remedy.

    Examples:
        >>> import bearing_zoo as bz
        >>> try:
        ...     bz.read_recording("missing.wav")
        ... except bz.InputError as error:
        ...     print(error)
        missing.wav: no such file. Check the path.
    """


class ConstantSignalError(InputError):
    """A readable channel holds a single value, as that of a disconnected sensor does."""


@contextmanager
def prefix_errors_with_source(source: object) -> Iterator[None]:
    """Re-raise an InputError, OSError or MemoryError as an InputError whose message starts with `source`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{source}: {cause}. Check the path and its permissions.") from error
    except MemoryError as error:
        raise InputError(f"{source}: does not fit in memory. Split it.") from error
