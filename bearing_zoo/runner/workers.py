"""Running jobs in local worker processes or on a Dask cluster, through one executor interface."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import islice
from typing import Any

import loky

from bearing_zoo.errors import InputError
from bearing_zoo.utils.hardware import has_cuda_device, report_cpu_fallback
from bearing_zoo.utils.optional_imports import import_extra

# Single-threaded processes are faster than one multithreaded process. The glibc thresholds prevent
# each step's large tensors from being unmapped and page-faulted in again.
WORKER_ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    **{f"TF_NUM_{name}_THREADS": "1" for name in ("INTRAOP", "INTEROP")},
    **{f"MALLOC_{name}_THRESHOLD_": str(2**28) for name in ("MMAP", "TRIM")},
    "MALLOC_ARENA_MAX": "1",  # Further arenas unmap their heaps whatever the thresholds.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "6e8",  # A worker that grows by more after its first job is replaced.
}
_JAX_ENVIRONMENT = {
    "KERAS_BACKEND": "jax",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",  # A GPU would round float32 factors to 10 bits.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Workers share the GPU.
}
_JAX_WORKERS = 2  # One compiles while the other trains.
_WORKERS_PER_GPU = 2  # Each holds its own CUDA context in the GPU's memory.
_MAX_PENDING_JOBS = (
    128  # Each job carries its recordings, which a scheduler would otherwise hold all at once.
)
_MAX_CRASHES = 3


def run_jobs(
    function: Callable[..., Any],
    jobs: Sequence[tuple],
    workers: int | None = None,
    cluster: str | None = None,
    on_jax: bool = False,
) -> Generator[tuple[int, Any], None, None]:
    """Yield `(index, function(*jobs[index]))` once for each job, as it finishes. Jobs start in order."""
    if not jobs:
        return
    if cluster:
        import_extra("distributed", "cluster")
        from bearing_zoo.runner.cluster import connect_to_cluster

        yield from _run_with_retries(function, jobs, lambda _: connect_to_cluster(cluster))
        return
    gpu_count = _detect_gpu_count(on_jax) if has_cuda_device() else 0
    max_workers = workers or _get_default_worker_count(gpu_count, on_jax)
    yield from _run_with_retries(
        function, jobs, lambda job_count: _start_local_pool(min(max_workers, job_count), on_jax)
    )


def _get_default_worker_count(gpu_count: int, on_jax: bool) -> int:
    if on_jax:
        return _JAX_WORKERS
    return min(loky.cpu_count(), _WORKERS_PER_GPU * gpu_count) if gpu_count else loky.cpu_count()


@cache
def _detect_gpu_count(on_jax: bool) -> int:
    """Count the GPUs that the backend loads in a worker, so that this process need not import it."""
    [(_, gpu_count)] = _run_with_retries(
        _count_loaded_gpus, [(on_jax,)], lambda _: _start_local_pool(1, on_jax)
    )
    if not gpu_count:
        report_cpu_fallback("jax" if on_jax else "tensorflow")
    return gpu_count


def _count_loaded_gpus(on_jax: bool) -> int:
    if not on_jax:
        import tensorflow as tf

        return len(tf.config.list_physical_devices("GPU"))
    import jax

    try:
        return sum(device.platform != "cpu" for device in jax.devices())
    except RuntimeError as error:
        raise InputError(
            f"JAX could not load the GPU ({str(error).splitlines()[0]}). Check the driver with nvidia-smi, "
            "or omit --stack."
        ) from error


def _run_with_retries(
    function: Callable[..., Any],
    jobs: Sequence[tuple],
    create_executor: Callable[[int], AbstractContextManager[Executor]],
) -> Iterator[tuple[int, Any]]:
    """Resubmit the unfinished jobs to `create_executor(job_count)` after a worker crash."""
    missing = dict(enumerate(jobs))
    for _ in range(_MAX_CRASHES):
        if not missing:
            return
        with create_executor(len(missing)) as executor:
            try:
                for index, result in _iterate_results(executor, function, dict(missing)):
                    del missing[index]
                    yield index, result
            except BrokenExecutor:
                continue
    if missing:
        raise ChildProcessError(
            "Workers crashed repeatedly, possibly out of memory. Finished runs are saved. Lower --workers."
        )


def _iterate_results(
    executor: Executor, function: Callable, jobs: dict[int, tuple]
) -> Iterator[tuple[int, Any]]:
    waiting = iter(jobs.items())
    running: dict[Future, int] = {}
    while True:
        for index, arguments in islice(waiting, _MAX_PENDING_JOBS - len(running)):
            running[executor.submit(function, *arguments)] = index
        if not running:
            return
        finished = wait(running, return_when=FIRST_COMPLETED).done
        # Successes come first, so that they are saved before a failure is raised.
        for future in sorted(finished, key=lambda f: f.cancelled() or f.exception() is not None):
            yield running.pop(future), future.result()


@contextmanager
def _start_local_pool(count: int, on_jax: bool) -> Iterator[Executor]:
    index_queue = loky.backend.get_context().SimpleQueue()
    for index in range(count):
        index_queue.put(index)
    environment = WORKER_ENVIRONMENT | (_JAX_ENVIRONMENT if on_jax else {})
    executor = loky.ProcessPoolExecutor(
        count, initializer=_initialize_worker, initargs=(index_queue, os.getpid(), on_jax), env=environment
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker (was restarted|stopped)")
            yield executor
    finally:
        executor.shutdown(kill_workers=True)


def _initialize_worker(index_queue: Any, parent_pid: int, on_jax: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Errors reach the parent as exceptions.
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    if on_jax:
        return
    import tensorflow as tf

    index_queue.put(index := index_queue.get())  # Requeued for a replacement worker.
    if gpus := tf.config.list_physical_devices("GPU"):
        gpu = gpus[index % len(gpus)]
        tf.config.set_visible_devices(gpu, "GPU")
        tf.config.experimental.set_memory_growth(gpu, True)


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(0.5)
    os._exit(1)
