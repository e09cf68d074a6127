"""An executor on a Dask cluster. Requires the `cluster` extra."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from uuid import uuid4

import dask
from distributed import Client, KilledWorker, Status, Worker, WorkerPlugin

from bearing_zoo.errors import InputError

_CONNECT_TIMEOUT_SECONDS = 15


class DisablePausePlugin(WorkerPlugin):
    """Stops workers from pausing at 80 % of their memory limit.

    A paused worker waits for its memory use to fall, but TensorFlow never releases that memory. Without
    the pause, the worker continues, and its nanny restarts it if it reaches 95 %.
    """

    def setup(self, worker: Worker) -> None:
        worker.memory_manager.memory_pause_fraction = False
        if worker.status == Status.paused:
            worker.status = Status.running

    def teardown(self, worker: Worker) -> None:
        if not any(isinstance(plugin, DisablePausePlugin) for plugin in worker.plugins.values()):
            worker.memory_manager.memory_pause_fraction = dask.config.get("distributed.worker.memory.pause")


@contextmanager
def connect_to_cluster(address: str) -> Iterator[Executor]:
    """Yield an executor for the scheduler at `address`, and translate Dask's failures to one-line errors."""
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: cannot connect to a Dask scheduler. Start one with `dask scheduler`."
        ) from error
    plugin_name = f"bearing-zoo-{uuid4()}"  # Unique, as several clients can share a cluster.
    with client:
        client.register_plugin(DisablePausePlugin(), name=plugin_name)
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise ChildProcessError(
                f"{address}: every Dask worker that ran one job died, the last at "
                f"{error.last_worker.address}. Finished runs are saved. Check the worker logs, and raise "
                "--memory-limit if memory was exhausted."
            ) from error
        except CancelledError as error:
            raise ConnectionError(
                f"{address}: the Dask scheduler stopped or cancelled the jobs. Finished runs are saved. "
                "Run the command again to resume."
            ) from error
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(plugin_name)
