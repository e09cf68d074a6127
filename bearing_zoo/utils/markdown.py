"""Markdown tables, padded to be readable in a terminal."""

import re
from collections.abc import Sequence


def escape_markdown(text: str) -> str:
    """Escape markup characters in `text`, and collapse its whitespace."""
    return re.sub(r"([\\`*|<>\[\]&])", r"\\\1", " ".join(text.split()))


def format_markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table with escaped cells. The first column is left-aligned, and the others right-aligned."""
    lines = [[escape_markdown(cell) for cell in line] for line in (header, *rows)]
    first_width, *widths = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first_width, *("-" * (width - 1) + ":" for width in widths)])
    padded = ([line[0].ljust(first_width), *map(str.rjust, line[1:], widths)] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def print_markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(format_markdown_table(header, rows), end="\n\n")
