"""List the recording files in directories."""

import re
from pathlib import Path

# A list of extensions to include would not work: some rigs' files have none, or end in the time of day.
_IGNORED_NAME = re.compile(
    r"(\.|~\$|__).*|.*~|thumbs\.db|desktop\.ini"
    r"|(read_?me|licen[cs]e|copying|changelog)(\b[^.]*)?(\.(txt|rtf))?|note(\.txt)?"
    r"|notes(\.(txt|rtf|odt|log|csv|xlsx?))?|(manifest|labels)(\.(?!wav$)\w+)?"
    r"|.*\.(md|rst|pdf|docx?|html?|png|jpe?g|svg|json|ya?ml|toml|xml|ini|py|ipynb|m|pkl|keras|zip|tdms_index)",
    re.IGNORECASE,
)


def list_files(path: Path) -> list[Path]:
    """Return `[path]` for a file, or the recordings in a directory and its subdirectories."""
    if not path.is_dir():
        return [path]
    entries = [entry for entry in path.iterdir() if not _IGNORED_NAME.fullmatch(entry.name)]
    return [
        file
        for entry in sorted(entries, key=lambda entry: get_natural_sort_key(entry.name))
        for file in list_files(entry)
    ]


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Sort `run2` before `run10`."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts], name
