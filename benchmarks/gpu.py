"""Time Table 6 on a GPU under each precision policy, with its mean accuracy, beside PyTorch.

Needs the `gpu`, `stack-gpu` and `peers` extras. PyTorch has only the `gcos` row, with the same windows,
learning rates and early stopping, in two processes. Without a GPU, this does nothing.
"""

import argparse
import csv
import re
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path

import numpy as np
from training import REPRODUCE, TORCH_PEER, measure_commands, write_run_data

from bearing_zoo.datasets.protocols import WINDOW_LAYOUTS, PaperProtocol
from bearing_zoo.runner.recordings import read_loads
from bearing_zoo.signal.noise import Noise
from bearing_zoo.training.config import TrainingConfig
from bearing_zoo.utils.hardware import has_cuda_device
from bearing_zoo.utils.markdown import print_markdown_table

POLICIES = ["float32", "mixed_bfloat16", "mixed_float16"]


def write_peer_runs(experiment: dict, data: str | None, directory: Path) -> list[Path]:
    from bearing_zoo.training.learning_rates import compute_epoch_learning_rates

    settings, layout = experiment["settings"], WINDOW_LAYOUTS["gcos"]
    config = TrainingConfig(settings["epochs"], settings["schedule"], settings["learning_rate"])
    steps = -(-10 * layout.counts[0] // config.batch_size)
    rates = [compute_epoch_learning_rates(config, steps, epoch, []) for epoch in range(config.epochs)]
    recordings = {0: read_loads([0], data)[0].recordings}
    return [
        write_run_data(
            directory / f"{column['label']}-{seed}.npz",
            PaperProtocol(recordings, layout, 0, seed),
            Noise("gaussian", column["snr_db"]),
            learning_rates=rates,
            patience=settings["patience"],
        )
        for column in experiment["columns"]
        for seed in range(experiment["runs"])
    ]


def measure_table(path: Path, options: list) -> tuple[float, list[float]]:
    """Return the seconds of `reproduce` from start to exit, and the accuracy of each run."""
    with tempfile.TemporaryDirectory() as out:
        seconds, _, _ = measure_commands([[*REPRODUCE, path, "--out", out, *options]], {})
        with next(Path(out).rglob("runs.csv")).open() as file:
            return seconds, [float(row["accuracy"]) for row in csv.DictReader(file)]


def print_table(data: str | None, is_tiny: bool, directory: Path) -> None:
    text = files("bearing_zoo.experiments").joinpath("gcos-table6.toml").read_text("utf-8")
    text = re.sub(r".*footnote = true.*\n", "", text)  # That row is not a network.
    if is_tiny:
        text = 'title = "Tiny"\nruns = 1\nrows = [{ label = "gcos", model = "bp" }]\n' + (
            'columns = [{ label = "0", noise = "gaussian", snr_db = 0 }]\n'
            + text[text.index("[settings]") :].replace("epochs = 100", "epochs = 1")
        )
    (path := directory / "table6.toml").write_text(text)
    run_paths, rows = write_peer_runs(tomllib.loads(text), data, directory), []
    for policy in POLICIES[:1] if is_tiny else POLICIES:
        options, results = ["--precision", policy, *(["--data", data] if data else [])], {}
        if not is_tiny:
            results["all rows, TensorFlow"] = measure_table(path, options)
            results["all rows, --stack 40"] = measure_table(path, [*options, "--stack", 40])
        results["gcos, --stack 40"] = measure_table(path, [*options, "--stack", 40, "--only", "row=gcos"])
        for mode in ["eager"] if is_tiny else ["eager", "compiled"]:
            peer = [*TORCH_PEER, "gcos", "cpu" if is_tiny else "cuda", policy.removeprefix("mixed_"), mode]
            seconds, _, output = measure_commands([[*peer, *run_paths[i::2]] for i in range(2)], {})
            results[f"gcos, PyTorch {mode}"] = (
                seconds,
                list(map(float, re.findall(r"accuracy=(\S+)", output))),
            )
        for name, (seconds, scores) in results.items():
            rows.append([name, policy, str(len(scores)), f"{seconds:.0f}", f"{100 * np.mean(scores):.2f}"])
    print_markdown_table(["Table 6", "policy", "runs", "seconds", "mean accuracy (%)"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="As for `reproduce`.")
    parser.add_argument(
        "--tiny", action="store_true", help="Only check that the benchmark runs, on any device."
    )
    arguments = parser.parse_args()
    if not (arguments.tiny or has_cuda_device()):
        parser.exit(message="No NVIDIA GPU is visible, so the GPU benchmark is skipped.\n")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(arguments.data, arguments.tiny, Path(scratch))
