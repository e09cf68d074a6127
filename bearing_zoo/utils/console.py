"""Progress reports and log suppression on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from datetime import timedelta
from pathlib import Path
from typing import Any, TextIO

_LOG_INTERVAL_SECONDS = 20


@contextmanager
def track_progress(task: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps. Shows a bar, or periodic lines in a log."""
    from rich.console import Console  # Imported late: `predict` and `diagnose` do not need it.
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(file=sys.stderr)
    start_time = last_log_time = time.monotonic()
    columns = (*Progress.get_default_columns()[1:], MofNCompleteColumn())
    print(task, file=sys.stderr)
    is_log = not console.is_terminal
    bar = Progress(*columns, console=console, transient=True, disable=is_log, speed_estimate_period=86400)
    with bar:
        task_id = bar.add_task("", total=total)

        def advance_progress() -> None:
            nonlocal last_log_time
            bar.advance(task_id)
            step, now = int(bar.tasks[0].completed), time.monotonic()
            if is_log and now - last_log_time > _LOG_INTERVAL_SECONDS:
                remaining = timedelta(seconds=round((now - start_time) / step * (total - step)))
                print(f"{step}/{total} done, about {remaining} left", file=sys.stderr, flush=True)
                last_log_time = now

        yield advance_progress


class _StreamProxy:
    """Delegates to `target`, which can change after a logging handler has stored the proxy."""

    def __init__(self, target: TextIO) -> None:
        self.target = target

    def __getattr__(self, name: str) -> Any:
        return getattr(self.target, name)

    def close(self) -> None:
        """Leave `target` open: absl's handler closes any stream that is not `sys.stderr` itself."""


@contextmanager
def _redirect_python_stderr(stream: TextIO) -> Iterator[None]:
    """Like `redirect_stderr`, but a library that is imported in the block gets the real stream after it."""
    original = sys.stderr
    proxy: Any = _StreamProxy(stream)
    try:
        with redirect_stderr(proxy):
            yield
    finally:
        proxy.target = original


@contextmanager
def suppress_stderr() -> Iterator[None]:
    """Discard everything that the block writes to standard error, from Python or from C++."""
    sys.stderr.flush()
    original_descriptor = os.dup(2)
    with Path(os.devnull).open("w") as null_stream, _redirect_python_stderr(null_stream):
        os.dup2(null_stream.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original_descriptor, 2)
            os.close(original_descriptor)


@contextmanager
def suppress_native_logs() -> Iterator[None]:
    """Discard what C++ writes to standard error. Python's own messages are still written."""
    encoding = sys.stderr.encoding
    with (
        os.fdopen(os.dup(2), "w", buffering=1, encoding=encoding, errors="replace") as stream,
        suppress_stderr(),
        _redirect_python_stderr(stream),
    ):
        yield
