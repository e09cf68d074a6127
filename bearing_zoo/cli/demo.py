"""A demonstration on simulated recordings: `python -m bearing_zoo.cli.demo [OUT]`, or `make demo`."""

import shlex
import sys
from pathlib import Path

import soundfile

from bearing_zoo.cli import main
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.simulation.fleet import write_simulated_fleet


def _write_wav(path: Path, label: str, load: int) -> None:
    recording = simulate_rig_recording(label, load)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, recording.signal, int(recording.sample_rate), "FLOAT")


def _run_command(*arguments: str | Path) -> None:
    print(f"\n$ bearing-zoo {shlex.join(map(str, arguments))}", flush=True)
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as stop:
        if stop.code:
            raise


def run_demo(out: Path) -> None:
    directory = out / "demo"
    recordings, model = directory / "simulated", directory / "simulated.keras"
    print("All recordings in this demo are simulated.")
    _run_command("reproduce", "demo", "--data", "simulated", "--out", out)
    for label in ("healthy", "inner_007", "outer_007"):
        for load in range(3):
            _write_wav(recordings / label.partition("_")[0] / f"{load}hp.wav", label, load)
    test_file = directory / "simulated-outer-fault.wav"
    _write_wav(test_file, "outer_007", 3)
    _run_command("finetune", "spectral.cwru", recordings, "--out", model, "--overwrite")
    _run_command("predict", model, test_file)
    _run_command("export", model, "--format", "savedmodel", "--out", directory / "savedmodel", "--overwrite")
    report = ("--report", directory / "diagnosis.html", "--overwrite")
    _run_command("diagnose", test_file, "--rpm", "1730", "--bearing", "6205", *report)
    options = ("--report", directory / "fleet.html", "--title", "Simulated fleet", "--overwrite")
    _run_command("monitor", write_simulated_fleet(directory / "simulated-fleet"), *options)


if __name__ == "__main__":
    run_demo(Path(sys.argv[1] if len(sys.argv) > 1 else "results"))
