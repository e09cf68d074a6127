"""Worker counts and the CPU fallback warning, with a mock driver and mock devices."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import tensorflow as tf

from bearing_zoo.runner import workers
from bearing_zoo.utils import hardware

CUDA_SUCCESS, CUDA_ERROR_NO_DEVICE, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 0, 100, 803


@pytest.fixture(autouse=True)
def clear_caches():
    functions = (hardware.has_cuda_device, hardware.report_cpu_fallback, workers._detect_gpu_count)
    for function in functions:
        function.cache_clear()
    yield
    for function in functions:
        function.cache_clear()


@pytest.mark.parametrize(
    ("driver_status", "loaded_gpu_count", "requested_count", "expected_count", "warning_count"),
    [
        (CUDA_ERROR_NO_DEVICE, 0, None, 16, 0),
        (CUDA_SUCCESS, 1, None, 2, 0),
        (CUDA_SUCCESS, 3, None, 6, 0),
        (CUDA_SUCCESS, 1, 5, 5, 0),
        (CUDA_SUCCESS, 0, None, 16, 1),
        (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 0, 5, 5, 1),
    ],
)
def test_worker_count_and_warning_follow_the_loaded_gpus(
    monkeypatch, capsys, driver_status, loaded_gpu_count, requested_count, expected_count, warning_count
):
    worker_counts = []

    def create_executor(count, on_jax):
        worker_counts.append(count)
        return ThreadPoolExecutor(1)

    driver = SimpleNamespace(cuInit=lambda flags: driver_status)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(hardware, "ctypes", SimpleNamespace(CDLL=lambda name: driver))
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: ["gpu"] * loaded_gpu_count)
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 16)
    monkeypatch.setattr(workers, "_start_local_pool", create_executor)
    for _ in range(2):
        assert len(list(workers.run_jobs(abs, [(1,)] * 20, requested_count))) == 20
    assert worker_counts[-1] == expected_count
    assert capsys.readouterr().err.count('pip install ".[gpu]"') == warning_count


def test_hidden_devices_select_the_cpu_without_a_warning(monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    monkeypatch.setattr(hardware, "ctypes", None)
    hardware.report_cpu_fallback("tensorflow")
    assert capsys.readouterr().err == ""
