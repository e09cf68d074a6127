"""Formatting an evaluation for the terminal."""

from typing import Any

from bearing_zoo.utils.markdown import format_markdown_table


def format_evaluation(scores: dict[str, Any]) -> str:
    """Format the scores, the files, the notes and the confusion matrix."""
    lines = [
        f"{file['file']}: {file['label']}, {file['sample_rate']:g} Hz, channel {file['channel']}"
        for file in scores["files"]
    ]
    names, confusion = scores["class_names"], scores["confusion"]
    rows = [
        [name, *map(str, counts), f"{scores['per_class'][name]:.1%}"]
        for name, counts in zip(names, confusion, strict=True)
        if any(counts)
    ]
    table = format_markdown_table(["true (rows), predicted (columns)", *names, "accuracy"], rows)
    summary = f"Held-out accuracy {scores['accuracy']:.1%}, macro F1 {scores['macro_f1']:.1%}"
    bearings = (
        "new bearings" if scores["on_new_bearings"] else "what may be the training bearings, not new ones"
    )
    summary += f", on {sum(map(sum, confusion)):,} windows of {bearings}."
    return "\n".join([summary, "", *lines, *scores["notes"], "", table])
