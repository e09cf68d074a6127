"""A resumable HTTP download with SHA-256 verification."""

import hashlib
import os
import re
import time
from pathlib import Path

MAX_STALLED_ATTEMPTS = 5
MAX_CHECKSUM_FAILURES = 2  # The first can be due to a corrupt partial file from an earlier invocation.
_TIMEOUT_SECONDS = 10  # With the retries and their delays, an unreachable host is reported in about a minute.
_CHUNK_BYTES = 1 << 16
_TRANSIENT_STATUS_CODES = (408, 429, 500, 502, 503, 504)


class DownloadError(Exception):
    """The download failed. The message is the cause, as a phrase."""


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download_file(url: str, path: Path, expected_sha256: str) -> None:
    """Download `url` to `path`, which is created only once its checksum is verified.

    Bytes accumulate in `<path>.part`, from which a later call resumes. A lock serializes the processes that
    download into one directory.
    """
    from filelock import FileLock  # Slow to import, like `requests`.

    partial_path = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".download.lock")):
            if path.is_file():  # Another process completed it.
                return
            for _ in range(MAX_CHECKSUM_FAILURES):
                if _resume_until_complete(url, partial_path, expected_sha256):
                    with partial_path.open("rb+") as file:
                        os.fsync(file.fileno())
                    partial_path.replace(path)
                    return
                partial_path.unlink()
    except OSError as error:  # The base class of the `requests` errors too, whose messages are long.
        raise DownloadError(error.strerror or type(error).__name__) from error
    raise DownloadError("SHA-256 checksum mismatch")


def _resume_until_complete(url: str, partial_path: Path, expected_sha256: str) -> bool:
    """Request the remaining bytes until the checksum matches (True) or the server has no more (False).

    Progress means exceeding the largest size so far, so the loop also ends if the server ignores `Range`.
    """
    partial_path.touch()
    max_size, stalled_count = partial_path.stat().st_size, 0
    while True:
        failure = _request_remaining_bytes(url, partial_path)
        if not failure and compute_sha256(partial_path) == expected_sha256:
            return True
        if (size := partial_path.stat().st_size) > max_size:
            max_size, stalled_count = size, 0
        elif not failure:
            return False
        elif (stalled_count := stalled_count + 1) < MAX_STALLED_ATTEMPTS:
            time.sleep(stalled_count)
        else:
            raise DownloadError(f"{failure}; no progress in {stalled_count} attempts")


def _request_remaining_bytes(url: str, partial_path: Path) -> str | None:
    """Write one response to `partial_path` at its stated offset. Return the cause of a transient failure."""
    import requests
    import urllib3

    size = partial_path.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={size}-"} if size else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            if response.status_code in _TRANSIENT_STATUS_CODES:
                return f"HTTP {response.status_code}"
            if response.status_code == requests.codes.range_not_satisfiable:
                return None
            if not response.ok:
                raise DownloadError(f"HTTP {response.status_code}")
            content_range = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
            with partial_path.open("ab") as file:
                file.truncate(int(content_range[1]) if content_range else 0)
                # `iter_content` would discard the bytes of an incomplete chunk when the connection drops.
                while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
                    file.write(chunk)
    except (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError) as error:
        return type(error).__name__
    return None
