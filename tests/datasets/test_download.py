"""The CWRU download, against a loopback server."""

import hashlib
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from bearing_zoo.datasets import cwru, download
from bearing_zoo.datasets.registry import load_dataset
from bearing_zoo.errors import InputError

BODY = random.Random(0).randbytes(10_000)


@dataclass
class ServerState:
    body: bytes = BODY
    max_transfer_bytes: int = len(BODY)
    byte_budget: int = 10**9  # Once it is spent, responses have no body.
    supports_range: bool = True
    sends_content_length: bool = True
    error_codes: list[int] = field(default_factory=list)  # Each is sent once, before any success.
    offsets: list[int] = field(default_factory=list)  # The offset of each request.


@pytest.fixture
def server(monkeypatch):
    state = ServerState()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.offsets.append(int(self.headers.get("Range", "bytes=0-")[len("bytes=") : -1]))
            offset, size = state.offsets[-1] if state.supports_range else 0, len(state.body)
            if self.path != "/mirror/106.mat":
                return self.send_error(404)
            if state.error_codes or offset >= size:
                return self.send_error(state.error_codes.pop() if state.error_codes else 416)
            self.send_response(206 if offset else 200)
            if offset:
                self.send_header("Content-Range", f"bytes {offset}-{size - 1}/{size}")
            if state.sends_content_length:
                self.send_header("Content-Length", str(size - offset))
            self.end_headers()
            chunk = state.body[offset:][: min(state.max_transfer_bytes, state.byte_budget)]
            state.byte_budget -= len(chunk)
            self.wfile.write(chunk)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        base_url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setattr(cwru, "CWRU_URL", f"{base_url}/default/")
        monkeypatch.setenv("BEARING_ZOO_CWRU_URL", f"{base_url}/mirror")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "time", SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.setitem(
            cwru.FILES, 106, replace(cwru.FILES[106], sha256=hashlib.sha256(BODY).hexdigest())
        )
        yield state
        httpd.shutdown()


def fetch_file(data_directory):
    return cwru.locate_cwru_files([cwru.FILES[106]], data_directory)[106].read_bytes()


def write_partial_file(data_directory, content):
    (data_directory / "cwru").mkdir()
    (data_directory / "cwru/106.mat.part").write_bytes(content)


@pytest.mark.parametrize("sends_content_length", [True, False])
def test_truncated_transfers_resume_and_the_file_is_cached(server, tmp_path, sends_content_length):
    server.max_transfer_bytes, server.sends_content_length = 700, sends_content_length
    assert fetch_file(tmp_path) == fetch_file(tmp_path) == BODY
    assert server.offsets == list(range(0, len(BODY), 700))
    assert not list(tmp_path.rglob("*.part"))


def test_download_resumes_after_a_failed_call(server, tmp_path):
    server.byte_budget = 4000
    with pytest.raises(InputError, match="no progress in 5 attempts"):
        fetch_file(tmp_path)
    assert not (tmp_path / "cwru/106.mat").exists()
    server.byte_budget, server.offsets = len(BODY) - 4000, []
    assert fetch_file(tmp_path) == BODY
    assert server.offsets == [4000]


@pytest.mark.parametrize("supports_range", [True, False])
@pytest.mark.parametrize(
    "content", [BODY[:3000], BODY, bytes(3000), BODY * 2], ids=["prefix", "complete", "corrupt", "oversized"]
)
def test_download_recovers_from_any_partial_file(server, tmp_path, content, supports_range):
    server.supports_range = supports_range
    write_partial_file(tmp_path, content)
    assert fetch_file(tmp_path) == BODY


def test_truncation_without_range_support_terminates(server, tmp_path):
    server.supports_range, server.max_transfer_bytes = False, 700
    with pytest.raises(InputError, match="no progress"):
        fetch_file(tmp_path)
    assert len(server.offsets) == 1 + download.MAX_STALLED_ATTEMPTS


def test_concurrent_calls_download_each_byte_once(server, tmp_path):
    """Each call opens its own lock descriptor, so threads contend as processes do."""
    server.max_transfer_bytes = 700
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fetch_file, [tmp_path] * 3)) == [BODY] * 3
    assert server.offsets == list(range(0, len(BODY), 700))


def test_checksum_mismatch_raises_and_discards_the_file(server, tmp_path):
    server.body, server.max_transfer_bytes = BODY[::-1], 4000
    with pytest.raises(InputError, match="checksum mismatch"):
        fetch_file(tmp_path)
    assert not list(tmp_path.rglob("106*"))


def test_http_503_is_retried(server, tmp_path):
    server.error_codes = [503, 503]
    assert fetch_file(tmp_path) == BODY


def test_default_url_is_used_without_a_mirror_and_http_404_is_not_retried(server, monkeypatch, tmp_path):
    monkeypatch.delenv("BEARING_ZOO_CWRU_URL")
    with pytest.raises(InputError, match=r"/default/ \(HTTP 404\)"):
        fetch_file(tmp_path)
    assert server.offsets == [0]


def test_mirror_url_without_a_scheme_is_rejected(server, monkeypatch, tmp_path):
    monkeypatch.setenv("BEARING_ZOO_CWRU_URL", str(tmp_path))
    with pytest.raises(InputError, match="BEARING_ZOO_CWRU_URL must start with http"):
        fetch_file(tmp_path)


def test_connection_error_lists_missing_files_and_hides_credentials(server, monkeypatch, tmp_path):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "BEARING_ZOO_CWRU_URL", f"http://user:secret@127.0.0.1:{closed_port.getsockname()[1]}"
        )
        with pytest.raises(InputError, match=r"97\.mat, 105\.mat.*cwru.*DATA=simulated") as error:
            cwru.locate_cwru_files([cwru.FILES[105], cwru.FILES[97]], tmp_path)
    assert "secret" not in str(error.value)


def test_load_dataset_downloads_only_on_request(server, monkeypatch, tmp_path):
    monkeypatch.setattr(cwru, "CATALOG", {106: cwru.FILES[106]})
    with pytest.raises(InputError, match="datasets cwru --download"):
        load_dataset("cwru", tmp_path)
    assert server.offsets == []
    assert load_dataset("cwru", tmp_path, download=True)[0].path.read_bytes() == BODY
