"""The diagnosis as one HTML file that needs no script, font or network."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bearing_zoo.tasks.diagnosis import charts
from bearing_zoo.tasks.diagnosis.result import FAULT_NAMES, SCOPE, Diagnosis
from bearing_zoo.utils.html import write_html


def write_report(results: Sequence[Diagnosis], path: Path, model_name: str) -> None:
    counts = Counter(result.verdict or "unreadable" for result in results)
    context = {"results": results, "counts": counts, "charts": charts, "names": FAULT_NAMES, "scope": SCOPE}
    write_html(path, __package__, model=model_name, **context)
