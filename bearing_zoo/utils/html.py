"""Reports as single HTML files."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from bearing_zoo import __version__
from bearing_zoo.errors import InputError
from bearing_zoo.utils.files import check_output_path, write_text


def check_report_path(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"{path}: a report is one file whose name ends in .html. Choose such a name.")
    check_output_path(path, overwrite)


def write_html(path: Path, package: str, **context: Any) -> None:
    """Render the `report.html` of `package` with `context` and `version`, escaping all text."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read_template),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template(f"{package}/report.html").render(version=__version__, **context)
    write_text(path, page.encode("utf-8", "replace").decode())  # A file's name need not be valid Unicode.


def _read_template(name: str) -> str:
    package, file_name = name.split("/")
    return files(package).joinpath(file_name).read_text("utf-8")
