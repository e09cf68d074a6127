"""LaTeX versions of the tables of a report."""

import re

_TABLE = re.compile(r"(?m)^(.*)\n\n((?:\|.*\n)+)")  # A table, and the line that introduces it.
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "…": r"\ldots{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def convert_tables_to_latex(markdown: str) -> str:
    """Return a booktabs `table` for each table of a report, with the preceding line as its caption."""
    tables = []
    for caption, table in _TABLE.findall(markdown):
        header, _, *body = (
            [_escape_latex(cell) for cell in re.findall(r"\| ((?:\\.|[^|\\])*)", line)]
            for line in table.splitlines()
        )
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_escape_latex(caption.lstrip('# '))}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            r"\toprule",
            rf"{' & '.join(header)} \\ \midrule",
            *(rf"{' & '.join(cells)} \\" for cells in body),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        tables.append("\n".join(lines) + "\n")
    return "\n".join(["% Requires \\usepackage{booktabs}.", *tables])


def _escape_latex(markdown: str) -> str:
    return re.sub(r"\\(.)", r"\1", markdown.strip()).translate(_ESCAPES)
