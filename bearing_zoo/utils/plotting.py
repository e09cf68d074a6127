"""The style of all figures, which are drawn without pyplot's global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from bearing_zoo.utils.files import write_atomically

_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
}


@contextmanager
def create_figure(path: Path, title: str, width: float, height: float) -> Iterator[Figure]:
    """Yield an empty figure of `width` by `height` inches, and save it to `path` as a PNG."""
    with mpl.rc_context(_STYLE), write_atomically(path) as temporary_path:  # type: ignore[arg-type]
        figure = Figure((width, height), layout="constrained")
        figure.suptitle(title, wrap=True)
        yield figure
        figure.savefig(temporary_path, dpi=100, metadata={"Software": None})
