"""MkDocs hooks that add the repository files outside docs/ to the site, and keep their links valid."""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
# Repository path -> site path.
EXTERNAL_FILES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "LICENSE": "LICENSE.txt",
    "CITATION.cff": "CITATION.cff",
    "docs/claims.toml": "claims.txt",
    **{f"bearing_zoo/presets/{p.name}": f"presets/{p.name}" for p in ROOT.glob("bearing_zoo/presets/*.md")},
}


def on_files(files: Files, config: Any) -> None:
    for source, destination in EXTERNAL_FILES.items():
        files.append(File.generated(config, destination, abs_src_path=str(ROOT / source)))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    source_directory = posixpath.dirname(Path(page.file.abs_src_path).relative_to(ROOT).as_posix())

    def rewrite_link(match: re.Match) -> str:
        target = posixpath.normpath(posixpath.join(source_directory, match[0]))
        destination = EXTERNAL_FILES.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(destination, posixpath.dirname(page.file.src_uri) or ".")

    return re.sub(r"(?<=\]\()(?!https?:)[\w./-]+(?=[)#])", rewrite_link, markdown)
