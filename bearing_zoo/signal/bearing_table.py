"""The user's own table of bearings: a CSV file that an environment variable names."""

import csv
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bearing_zoo.errors import InputError

TABLE_VARIABLE = "BEARING_ZOO_BEARINGS"
_ORDER_COLUMNS = ("inner", "outer", "ball", "cage")
_GEOMETRY_COLUMNS = ("balls", "ball_diameter", "pitch_diameter")
_TITLE_ALIASES = {"bearing": "name", "designation": "name", "bpfi": "inner", "bpfo": "outer", "ftf": "cage"}
_LAYOUT = f"`name`, then {', '.join(_ORDER_COLUMNS)} or {', '.join(_GEOMETRY_COLUMNS)}"


def iterate_user_table() -> Iterator[tuple[str, str, dict[str, float]]]:
    """Yield each row's location, its name, and either its four orders or its geometry, by column."""
    if not (path := os.environ.get(TABLE_VARIABLE)):
        return
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is not a readable UTF-8 file. Check {TABLE_VARIABLE}.") from error
    headers = (
        (index, delimiter, titles)
        for index, line in enumerate(lines)
        for delimiter in ",;\t"
        if "name" in (titles := list(map(_normalize_title, line.split(delimiter)))) and len(titles) > 3
    )
    index, delimiter, titles = next(headers, (0, "", []))
    if not titles:
        raise InputError(f"{path}: has no header with the columns {_LAYOUT}. Add one.")
    for number, cells in enumerate(csv.reader(lines[index + 1 :], delimiter=delimiter), index + 2):
        if row := {title: cell.strip() for title, cell in zip(titles, cells, strict=False) if cell.strip()}:
            source = f"{path}: line {number}"
            if any(cells[len(titles) :]):
                raise InputError(f"{source}: has more cells than the header. Write decimals with a point.")
            columns = _ORDER_COLUMNS if "inner" in row else (*_GEOMETRY_COLUMNS, "contact_angle")
            try:
                values = {x: float(({"contact_angle": "0"} | row)[x].replace(",", ".")) for x in columns}
                yield source, row["name"], values
            except (KeyError, ValueError) as error:
                raise InputError(f"{source}: needs {_LAYOUT} as numbers. Complete the row.") from error


def _normalize_title(title: str) -> str:
    """`Ball diameter (mm)` becomes `ball_diameter`."""
    name = "_".join(re.findall(r"[a-z]+", re.sub(r"[(\[].*", "", title.casefold())))
    return _TITLE_ALIASES.get(name, name)
