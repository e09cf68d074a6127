"""Time whole `predict` and `diagnose` processes, with their peak memory. For Linux and macOS."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from bearing_zoo.utils.hardware import describe_environment
from bearing_zoo.utils.markdown import print_markdown_table

PRESETS = ["gcos.cwru", "gmnr.cwru", "spectral.cwru"]
SAMPLE_RATE = 48_000
CLI = "from bearing_zoo.cli import main; main()"
# In another process, because a child's peak memory starts at its parent's.
SIMULATION = """
import numpy, scipy.io
from bearing_zoo.datasets.simulated import simulate_rig_recording
signal = simulate_rig_recording("inner_007", 0).resample(48_000).signal
numpy.save("signal.npy", signal)
scipy.io.savemat("ten.mat", {"x": numpy.resize(signal, 480_000)})
"""


def write_inputs(directory: Path, bulk_seconds: int, file_count: int) -> None:
    subprocess.run([sys.executable, "-c", SIMULATION], cwd=directory, check=True)
    signal = np.resize(np.load(directory / "signal.npy"), 10 * SAMPLE_RATE)
    soundfile.write(directory / "ten.wav", signal, SAMPLE_RATE, "FLOAT")
    with soundfile.SoundFile(directory / "long.wav", "w", SAMPLE_RATE, 1, "FLOAT") as file:
        for _ in range(bulk_seconds // 10):
            file.write(signal)
    (directory / "files").mkdir()
    for index in range(file_count):
        soundfile.write(directory / f"files/{index}.wav", signal[:SAMPLE_RATE], SAMPLE_RATE, "FLOAT")


def measure_process(program: str, arguments: str, directory: Path, repeats: int, path: str = "") -> tuple:
    """Return the median wall seconds, CPU seconds and peak megabytes, with `path` as PYTHONPATH."""
    command, samples = [sys.executable, "-c", program, *arguments.split()], []
    options = {"cwd": directory, "env": os.environ | {"PYTHONPATH": path}, "stdout": subprocess.DEVNULL}
    for _ in range(repeats):
        start_time = time.perf_counter()
        with subprocess.Popen(command, **options) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"`{arguments}` failed.")
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        samples.append((time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, megabytes))
    return tuple(np.median(samples, axis=0))


def print_startup_table(directory: Path, repeats: int) -> None:
    commands = [f"predict {name} ten.wav" for name in PRESETS] + [
        "diagnose ten.wav --rpm 1797 --bearing 6205"
    ]
    commands += [x.replace("ten.wav", f"ten.mat --sample-rate {SAMPLE_RATE}") for x in commands[-2:]]
    results = {"import tensorflow": measure_process("import tensorflow", "", directory, repeats)}
    results |= {command: measure_process(CLI, command, directory, repeats) for command in commands}
    baseline = results["import tensorflow"][0]
    rows = [
        [command, f"{wall:.2f}", f"{wall / baseline:.0%}", f"{cpu:.2f}", f"{peak:.0f}"]
        for command, (wall, cpu, peak) in results.items()
    ]
    print_markdown_table(["10 s at 48 kHz", "seconds", "of the import", "CPU seconds", "peak MB"], rows)


def print_bulk_table(directory: Path, inputs: dict[str, str], baseline: Path | None) -> None:
    rows = []
    for name in PRESETS:
        for label, file in inputs.items():
            wall, cpu, peak = measure_process(CLI, f"predict {name} {file}", directory, 1)
            rows.append([name, label, f"{wall:.1f}", f"{cpu:.1f}", f"{peak:,.0f}"])
            if baseline:
                previous = measure_process(
                    CLI, f"predict {name} {file}", directory, 1, str(baseline.resolve())
                )[0]
                rows[-1] += [f"{previous:.1f}", f"{previous / wall:.1f}x"]
    header = ["model", "48 kHz WAV", "seconds", "CPU seconds", "peak MB"]
    print_markdown_table(header + (["baseline seconds", "gain"] if baseline else []), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="Another checkout, whose bulk `predict` is timed too.")
    parser.add_argument("--tiny", action="store_true", help="Only check that the benchmark runs.")
    arguments = parser.parse_args()
    seconds, file_count, repeats = (10, 2, 1) if arguments.tiny else (3600, 1000, 5)
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), seconds, file_count)
        print_startup_table(Path(scratch), repeats)
        inputs = {f"{seconds:,} s": "long.wav", f"{file_count:,} files of 1 s": "files"}
        print_bulk_table(Path(scratch), inputs, arguments.baseline)
    print("; ".join(describe_environment().values()))
