"""False warnings of `monitor` on simulated healthy fleets, and its cost against the fleet's size.

python benchmarks/monitoring.py [false-warnings] [cost] [cost-with-bearing]
"""

import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from time import perf_counter

import numpy as np
import soundfile

from bearing_zoo.simulation.fleet import BEARING, SimulatedPoint
from bearing_zoo.tasks.monitoring.baseline import Measurement
from bearing_zoo.tasks.monitoring.features import compute_features
from bearing_zoo.tasks.monitoring.result import ALARM, WARNING
from bearing_zoo.tasks.monitoring.tracker import PointTracker
from bearing_zoo.utils.markdown import print_markdown_table

POINT_COUNT, RECORDING_COUNT, BASELINE_COUNT = 20, 50, 10
FIRST_SEED = 1000  # The settings were chosen with seeds 0 to 19.

# The half-width of each condition's uniform variation, and the conditions' ratios after a step at mid-run.
SCENARIOS = {
    "load ±20 %, speed ±3 %, mounting ±5 %": ({"load": 0.2, "speed": 0.03, "mounting": 0.05}, {}),
    "load ±50 %": ({"load": 0.5}, {}),
    "speed ±8 %": ({"speed": 0.08}, {}),
    "mounting ±10 %": ({"mounting": 0.1}, {}),
    "load steps up by 30 %": ({}, {"load": 1.3}),
    "load steps up by 60 %": ({}, {"load": 1.6}),
    "mounting steps up by 10 %": ({}, {"mounting": 1.1}),
}
# Linux only. `ru_maxrss` would include the parent's memory.
COST_SCRIPT = """import sys, time, bearing_zoo as bz
bz.monitor(sys.argv[1], report=sys.argv[2], overwrite=True)
print(time.process_time(), open("/proc/self/status").read())"""


def count_false_warnings(variations: dict[str, float], steps: dict[str, float]) -> list[str]:
    """Return the number of points with a warning and with an alarm. The speed is not stated."""
    warning_count = alarm_count = 0
    for seed in range(FIRST_SEED, FIRST_SEED + POINT_COUNT):
        point, tracker, rng = SimulatedPoint(seed), PointTracker(BASELINE_COUNT), np.random.default_rng(seed)
        statuses = set()
        for index in range(RECORDING_COUNT):
            conditions = {name: 1 + rng.uniform(-width, width) for name, width in variations.items()}
            signal = point.record(index, **conditions, **(steps if index >= RECORDING_COUNT // 2 else {}))
            statuses.add(tracker.update(Measurement(compute_features(signal, point.sample_rate))).status)
        warning_count += bool(statuses & {WARNING, ALARM})
        alarm_count += ALARM in statuses
    return [str(warning_count), str(alarm_count)]


def measure_cost(directory: Path, point_count: int, bearing: str = "") -> list[str]:
    """Run `monitor` in a new process on points of 100 recordings each. Every point reads the same files."""
    point = SimulatedPoint(0, sample_rate=25_600)
    lines = ["file,machine,point,time,unit,rpm,bearing"]
    for index in range(100):
        signal = point.record(index, fault_level=max(index - 70, 0) / 10)
        soundfile.write(directory / f"{index}.wav", signal, int(point.sample_rate), "FLOAT")
        time = date(2025, 1, 1) + timedelta(index)
        lines += [
            f"{index}.wav,machine {k // 2},point {k},{time},g,{point.rpm},{bearing}"
            for k in range(point_count)
        ]
    manifest, report = directory / "fleet.csv", directory / "fleet.html"
    manifest.write_text("\n".join(lines))
    start_time = perf_counter()
    output = subprocess.check_output([sys.executable, "-c", COST_SCRIPT, manifest, report], text=True)
    wall_seconds = perf_counter() - start_time
    seconds, megabytes = float(output.split()[0]), int(output.split("VmHWM:")[1].split()[0]) / 1000
    return [
        f"{100 * point_count:,}",
        f"{wall_seconds:.1f}",
        f"{seconds:.1f}",
        f"{megabytes:.0f}",
        f"{report.stat().st_size / 1e6:.2f}",
    ]


def main(sections: list[str]) -> None:
    if "false-warnings" in sections:
        rows = [[name, *count_false_warnings(*scenario)] for name, scenario in SCENARIOS.items()]
        print_markdown_table(
            [f"{POINT_COUNT} simulated healthy points", "with a warning", "with an alarm"], rows
        )
    header = ["recordings", "seconds", "CPU seconds", "peak memory (MB)", "report (MB)"]
    with tempfile.TemporaryDirectory() as directory:
        if "cost" in sections:
            print_markdown_table(header, [measure_cost(Path(directory), count) for count in (1, 10, 50)])
        if "cost-with-bearing" in sections:
            print_markdown_table(header, [measure_cost(Path(directory), 10, BEARING)])


if __name__ == "__main__":
    main(sys.argv[1:] or ["false-warnings", "cost", "cost-with-bearing"])
