"""Local worker processes. `on_jax=True` only keeps them from importing TensorFlow, which is slow."""

import os
import sys
import time

from bearing_zoo.runner.workers import run_jobs


def test_run_jobs_retries_after_a_worker_crash(tmp_path):
    def square_or_exit_once(n):
        if n == 2 and not (tmp_path / "exited").exists():
            (tmp_path / "exited").touch()
            os._exit(1)
        return n * n, os.environ["OMP_NUM_THREADS"]

    results = list(run_jobs(square_or_exit_once, [(n,) for n in range(4)], workers=1, on_jax=True))
    assert sorted(results) == [(n, (n * n, "1")) for n in range(4)]


def test_run_jobs_replaces_a_worker_that_leaks_memory():
    def leak_memory(megabytes):
        sys.leaked = b"x" * (megabytes << 20)
        time.sleep(1.1)  # Memory is checked at most once a second.
        return os.getpid()

    results = run_jobs(leak_memory, [(0,), (700,), (0,)], workers=1, on_jax=True)
    first, second, third = (pid for _, pid in sorted(results))
    assert first == second != third
