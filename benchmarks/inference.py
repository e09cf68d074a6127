"""Time each export beside `model.predict`: `python benchmarks/inference.py [MODEL]...`.

The models are the CWRU presets by default. Accuracy is scored on CWRU's test parts, from BEARING_ZOO_DATA.
Each runtime has its default settings, and gets all the windows in one call if it accepts a batch.
"""

import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

import bearing_zoo as bz
from bearing_zoo.backend.runtime import load_savedmodel
from bearing_zoo.datasets.protocols import WINDOW_LAYOUTS, StrictProtocol
from bearing_zoo.exporters.pipeline import FORMATS
from bearing_zoo.runner.recordings import read_loads
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.utils.hardware import describe_environment
from bearing_zoo.utils.markdown import print_markdown_table

PRESETS = ["gcos.cwru", "gmnr.cwru", "spectral.cwru"]
WINDOW_COUNT = 2048


def measure_seconds(call: Callable[[], Any], repeats: int) -> float:
    """Return the median, after a first call that traces and compiles."""
    call()
    return median(timeit.repeat(call, number=1, repeat=repeats))


def load_runtime(path: Path, format: str) -> Callable[[np.ndarray], np.ndarray]:
    if format == "savedmodel":
        model = load_savedmodel(path)
        return lambda windows: model.run(windows=windows)["probabilities"]
    if format == "onnx":
        session = onnxruntime.InferenceSession(path)
        return lambda windows: session.run(None, {"windows": windows})[0]
    runner = Interpreter(str(path)).get_signature_runner()
    return lambda windows: np.concatenate([runner(windows=x[None])["probabilities"] for x in windows])


def create_noisy_test_windows() -> LabeledWindows:
    loads = {load: rig.recordings for load, rig in read_loads(range(4), None).items()}
    protocol = StrictProtocol(loads, WINDOW_LAYOUTS["gcos"], train_load=0, seed=0)
    parts = [protocol.create_scoring_windows(Noise("gaussian", 0), load, "test") for load in loads]
    chosen = np.random.default_rng(0).permutation(sum(map(len, parts)))[:WINDOW_COUNT]
    return LabeledWindows(
        np.concatenate([p.x for p in parts])[chosen], np.concatenate([p.y for p in parts])[chosen]
    )


def print_tables(models: list[str], directory: Path) -> None:
    test, speeds, accuracies = create_noisy_test_windows(), [], []
    for name in models:
        model = bz.load_model(name)
        runtimes = {
            "model.predict": partial(model.predict, verbose=0),
            "bz.predict": partial(bz.predict, name, sample_rate=bz.model_card(model).sample_rate),
            **{x: load_runtime(bz.export(model, directory / x, x, overwrite=True).path, x) for x in FORMATS},
        }
        times = {
            route: (measure_seconds(partial(run, test.x[:1]), 15), measure_seconds(partial(run, test.x), 2))
            for route, run in runtimes.items()
        }
        for route, (single, bulk) in times.items():
            gains = [f"{gain:.1f}x" for gain in np.divide(times["model.predict"], (single, bulk))]
            speeds.append(
                [name, route, f"{single * 1000:.2f}", gains[0], f"{len(test) / bulk:,.0f}", gains[1]]
            )
        scores = [np.mean(runtimes[x](test.x).argmax(axis=1) == test.y) for x in ("onnx", "litert-int8")]
        sizes = [f"{(directory / x).stat().st_size / 1000:,.0f}" for x in ("litert", "litert-int8")]
        accuracies.append([name, *(f"{100 * score:.2f}" for score in scores), *sizes])
    print("All routes but `model.predict` also compute the familiarity score.\n")
    print_markdown_table(["model", "route", "one window (ms)", "gain", "windows a second", "gain"], speeds)
    print(f"{WINDOW_COUNT:,} windows from CWRU's test parts at all four loads, with white noise at 0 dB.\n")
    print_markdown_table(["model", "float32 (%)", "int8 (%)", "litert (kB)", "litert-int8 (kB)"], accuracies)
    print("; ".join(describe_environment().values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_tables(sys.argv[1:] or PRESETS, Path(scratch))
