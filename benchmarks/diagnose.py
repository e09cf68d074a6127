"""Time `diagnose` on simulated signals, with the model loaded. Run: python benchmarks/diagnose.py [--hour]"""

import resource
import sys
import time

import numpy as np

import bearing_zoo as bz
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.simulation.sources import (
    BackgroundNoise,
    Resonance,
    Tones,
    VibrationSource,
    create_bearing_fault,
    simulate_signal,
)

RPM = 1800


def generate_signal(seconds: int, sample_rate: int, level: float = 0.2) -> np.ndarray:
    sources: list[VibrationSource] = [
        create_bearing_fault("outer", BEARINGS["6205"], level, (Resonance(3000),)),
        Tones(1, (0.05, 0.02)),
        BackgroundNoise(0.1),
    ]
    return np.tile(simulate_signal(sources, RPM, 10, sample_rate, seed=0), seconds // 10)


def print_timing(seconds: int, sample_rate: int, repeats: int, case: str = "faulty") -> None:
    samples, times = generate_signal(seconds, sample_rate, 0 if case == "healthy" else 0.2), []
    rpm = (0.6 * RPM, 1.5 * RPM) if case == "range" else RPM
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        bz.diagnose(samples, rpm, "6205", sample_rate=sample_rate)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = np.median(times, axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"| {case} | {seconds} | {sample_rate} | {wall:.3f} | {cpu:.3f} "
        f"| {samples.nbytes / 2**20:.0f} | {peak:.0f} |"
    )


if __name__ == "__main__":
    bz.diagnose(generate_signal(10, 12_000), RPM, "6205", sample_rate=12_000)  # Loads and traces the model.
    print("| case | signal (s) | rate (Hz) | wall (s) | CPU (s) | signal (MiB) | peak memory so far (MiB) |")
    print("|---:" * 7 + "|")
    for rate in (12_000, 25_600, 48_000, 100_000):
        for name in ("faulty", "healthy", "range"):
            print_timing(10, rate, repeats=3 if name == "range" else 7, case=name)
    if "--hour" in sys.argv:
        for length in (360, 3600):
            print_timing(length, 25_600, repeats=1)
