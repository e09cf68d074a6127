"""Time a sweep of training runs in this project and in its peers. Needs the `peers` extra and an idle CPU.

Every contender runs one single-threaded process for each core, and is timed from start to exit. All get the
same simulated windows, layers, batches, epochs and validation. `torch.compile` starts with a warm cache.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from bearing_zoo.datasets.protocols import WINDOW_LAYOUTS, PaperProtocol
from bearing_zoo.runner.recordings import read_loads
from bearing_zoo.runner.workers import WORKER_ENVIRONMENT
from bearing_zoo.signal.augmentation import Augmentation
from bearing_zoo.signal.noise import Noise
from bearing_zoo.utils.hardware import describe_environment, has_bfloat16
from bearing_zoo.utils.markdown import print_markdown_table

CORE_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
EPOCHS = {"tiny": {"gcos": 1, "gmnr": 1}, "short": {"gcos": 15, "gmnr": 2}, "long": {"gcos": 60, "gmnr": 15}}
REPRODUCE = [sys.executable, "-c", "from bearing_zoo.cli import main; main()", "reproduce"]
KERAS_PEER, TORCH_PEER = (
    [sys.executable, Path(__file__).with_name(f"peer_{x}.py")] for x in ("keras", "torch")
)
SINGLE_THREAD = WORKER_ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": "-1", "PJRT_NPROC": "1"}
EXPERIMENT = """title = "Benchmark"
rows = [{{ label = "{0}", model = "{0}" }}]
[settings]
protocol = "paper"
windows = "{0}"
epochs = {1}
schedule = "constant"
learning_rate = 1e-3
"""


def write_run_data(path: Path, protocol: PaperProtocol, noise: Noise, **settings: object) -> Path:
    """Write the windows of one run for the peers, with `learning_rates` (epoch, step) and `patience`."""
    train, validation = protocol.create_training_data(noise, Augmentation(), 0)
    parts = {"train": train, "val": validation, "test": protocol.create_scoring_windows(noise, 0, "test")}
    arrays = {f"{name}_{axis}": getattr(part, axis) for name, part in parts.items() for axis in "xy"}
    np.savez(path, **arrays, **settings)
    return path


def measure_commands(commands: list[list], environment: dict[str, str]) -> tuple[float, float, str]:
    """Run `commands` at once. Return the seconds, the peak total resident bytes, and the output."""
    start_time, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("a+") as log:
        options = {"env": os.environ | environment, "stdout": log, "stderr": log}
        processes = [psutil.Popen(list(map(str, command)), **options) for command in commands]
        while any(process.poll() is None for process in processes):
            with suppress(psutil.Error):
                peak = max(peak, sum(x.memory_info().rss for x in psutil.Process().children(recursive=True)))
            time.sleep(0.2)
        log.seek(0)
        if any(process.wait() for process in processes):
            raise subprocess.SubprocessError(log.read())
        return time.perf_counter() - start_time, peak, log.read()


def list_peers(name: str) -> dict[str, list]:
    """Return each peer's command, which takes the files of its runs as further arguments."""
    peers: dict[str, list] = {}
    for dtype in ["float32", "bfloat16"] if has_bfloat16() else ["float32"]:  # Emulation is only slower.
        for mode in ("eager", "compiled"):
            peers[f"PyTorch, {mode}, {dtype}"] = [*TORCH_PEER, name, "cpu", dtype, mode]
        for backend in ("TensorFlow", "JAX"):
            peers[f"Keras fit, {backend}, {dtype}"] = [*KERAS_PEER, name, backend.lower(), dtype]
    return peers


def print_sweep_table(name: str, sweep: str, peer_pattern: str, directory: Path) -> None:
    epochs, run_count = EPOCHS[sweep][name], 1 if sweep == "tiny" else max(4, CORE_COUNT)
    protocol = PaperProtocol({0: read_loads([0], "simulated")[0].recordings}, WINDOW_LAYOUTS[name], 0, 0)
    window_count = 10 * protocol.layout.counts[0]
    rates = np.full((epochs, -(-window_count // 32)), 1e-3)
    data = write_run_data(directory / "run.npz", protocol, Noise(), learning_rates=rates, patience=0)
    warmup = write_run_data(
        directory / "warmup.npz", protocol, Noise(), learning_rates=rates[:1, :2], patience=0
    )
    (directory / "sweep.toml").write_text(EXPERIMENT.format(name, epochs))
    options = ["--runs", run_count, "--data", "simulated", "--out", directory]
    ours = [*REPRODUCE, directory / "sweep.toml", *options]
    results = {"bearing_zoo": measure_commands([ours], {"CUDA_VISIBLE_DEVICES": "-1"})}
    for peer, command in list_peers(name).items():
        if re.search(peer_pattern, peer):
            if "compiled" in peer:
                measure_commands([[*command, warmup]], SINGLE_THREAD)
            shares = np.array_split([data] * run_count, min(CORE_COUNT, run_count))
            results[peer] = measure_commands([[*command, *paths] for paths in shares], SINGLE_THREAD)
    rows = [
        [
            contender,
            f"{seconds:.0f}",
            f"{run_count * epochs * window_count / seconds:,.0f}",
            f"{seconds / results['bearing_zoo'][0]:.1f}x",
            f"{peak / 1e9:.1f}",
        ]
        for contender, (seconds, peak, _) in results.items()
    ]
    title = f"{name}, {run_count} runs of {epochs} epochs"
    print_markdown_table([title, "seconds", "windows a second", "our lead", "peak GB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=["gcos", "gmnr"], default=["gcos", "gmnr"])
    parser.add_argument("--sweeps", nargs="+", choices=EPOCHS, default=["short", "long"])
    parser.add_argument("--peers", default="", help="A regular expression that selects peers by name.")
    arguments = parser.parse_args()
    for sweep in arguments.sweeps:
        for name in arguments.models:
            with tempfile.TemporaryDirectory() as scratch:
                print_sweep_table(name, sweep, arguments.peers, Path(scratch))
    print("; ".join(describe_environment().values()))
