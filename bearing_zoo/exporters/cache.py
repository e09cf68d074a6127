"""Storage of converted ONNX graphs: beside each preset, and in the user's cache directory.

An entry is a SHA-256 digest followed by the graph. The digest covers the graph and its key, so a damaged
entry, or one of another model, is never used.
"""

import os
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from bearing_zoo.errors import InputError
from bearing_zoo.utils.files import write_atomically

SUFFIX = ".graph"
MAX_ENTRIES = 64
_DIGEST_SIZE = 32


def read_entry(path: Path, key: bytes) -> bytes | None:
    """Return the graph that `path` holds for `key`, or None."""
    with suppress(OSError):
        content = path.read_bytes()
        if sha256(key + content[_DIGEST_SIZE:]).digest() == content[:_DIGEST_SIZE]:
            return content[_DIGEST_SIZE:]
    return None


def write_entry(path: Path, key: bytes, graph: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(sha256(key + graph).digest() + graph)


def read_cached_graph(checksum: bytes) -> bytes | None:
    """Return the cached graph of the model file with `checksum`, or None."""
    return read_entry(*_locate_entry(checksum))


def write_cached_graph(checksum: bytes, graph: bytes) -> None:
    """Store `graph` if the cache is writable, and delete the oldest entries beyond `MAX_ENTRIES`."""
    path, key = _locate_entry(checksum)
    with suppress(OSError, InputError):
        write_entry(path, key, graph)
        for old_path in sorted(path.parent.glob("?" * 64 + SUFFIX), key=os.path.getmtime)[:-MAX_ENTRIES]:
            old_path.unlink()


def _locate_entry(checksum: bytes) -> tuple[Path, bytes]:
    from platformdirs import user_cache_dir

    directory = Path(os.environ.get("BEARING_ZOO_CACHE") or user_cache_dir("bearing_zoo")).expanduser()
    return directory / "graphs" / f"{checksum.hex()}{SUFFIX}", checksum + _compute_source_digest()


@cache
def _compute_source_digest() -> bytes:
    """Hash the package's code, because a graph depends on the layers and the converter that produced it."""
    return sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))).digest()
