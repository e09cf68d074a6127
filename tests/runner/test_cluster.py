"""Dask's failure modes, on loopback clusters."""

import os
import threading
import time

import pytest

import bearing_zoo as bz
from bearing_zoo.runner.store import read_rows
from bearing_zoo.runner.workers import run_jobs

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def create_cluster(**options):
    return distributed.LocalCluster(
        threads_per_worker=1,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **options,
    )


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_cluster_resumes_paused_worker_and_restores_threshold():
    with create_cluster(n_workers=1, processes=False, memory_limit="10MB") as cluster:
        [worker] = cluster.workers.values()
        wait_until(lambda: worker.status == distributed.Status.paused)
        results, jobs = [], run_jobs(abs, [(-1,), (-2,)], cluster=cluster.scheduler_address)
        thread = threading.Thread(target=results.extend, args=(jobs,), daemon=True)
        thread.start()
        thread.join(timeout=60)
        assert sorted(results) == [(0, 1), (1, 2)]
        assert worker.memory_manager.memory_pause_fraction == 0.8


def test_cluster_reports_killed_workers_in_one_line():
    with create_cluster(n_workers=1) as cluster:
        cluster.scheduler.allowed_failures = 0
        with pytest.raises(ChildProcessError, match=r"^[^\n]*Finished runs are saved[^\n]*--memory-limit"):
            list(run_jobs(os._exit, [(1,)], cluster=cluster.scheduler_address))


def test_cluster_reports_stopped_scheduler_in_one_line():
    # The cluster's own shutdown waits for the stopped scheduler until this timeout.
    short_timeout = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with short_timeout, create_cluster(n_workers=0, processes=False) as cluster:

        def stop_scheduler():
            wait_until(lambda: cluster.scheduler.tasks)
            cluster.sync(cluster.scheduler.close)

        thread = threading.Thread(target=stop_scheduler)
        thread.start()
        with pytest.raises(ConnectionError, match="scheduler stopped"):
            list(run_jobs(abs, [(1,)], cluster=cluster.scheduler_address))
        thread.join()


def test_cluster_finishes_each_job_once_after_a_worker_dies(tmp_path):
    def square_or_exit_once(n):
        if n == 2 and not (tmp_path / "exited").exists():
            (tmp_path / "exited").touch()
            os._exit(1)
        return n * n

    with create_cluster(n_workers=2) as cluster:
        results = list(
            run_jobs(square_or_exit_once, [(n,) for n in range(5)], cluster=cluster.scheduler_address)
        )
    assert sorted(results) == [(n, n * n) for n in range(5)] and (tmp_path / "exited").exists()


def test_reproduce_trains_on_a_cluster(tmp_path):
    path = tmp_path / "small.toml"
    path.write_text('title = "Small"\nrows = [{ label = "bp", model = "bp", windows = "gcos", epochs = 2 }]')
    with create_cluster(n_workers=1, processes=False, memory_limit=0) as cluster:
        bz.reproduce(path, runs=2, data="simulated", out=tmp_path, cluster=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 2
    rows = read_rows(tmp_path / "small/runs.csv")
    assert sorted((row["seed"], row["epochs"]) for row in rows) == [("0", "2"), ("1", "2")]
