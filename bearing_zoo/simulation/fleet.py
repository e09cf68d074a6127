"""Simulated measuring points, recorded repeatedly under varying load, speed and sensor mounting."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.simulation.sources import (
    BackgroundNoise,
    Resonance,
    Tones,
    VibrationSource,
    create_bearing_fault,
    simulate_signal,
)
from bearing_zoo.utils.files import write_text

BEARING = "6205"


@dataclass(frozen=True)
class SimulatedPoint:
    """A sensor on a machine with a 6205 bearing. `seed` determines its resonances and tones."""

    seed: int
    rpm: float = 1780.0
    sample_rate: float = 12_800.0
    seconds: float = 1.0

    def record(
        self,
        index: int,
        *,
        fault: str = "outer",
        fault_level: float = 0.0,
        unbalance: float = 1.0,
        load: float = 1.0,
        speed: float = 1.0,
        mounting: float = 1.0,
    ) -> np.ndarray:
        """Return recording number `index`, in g.

        `fault_level` is the fault's RMS over the structural noise's. The others are ratios to the nominal
        condition: `unbalance` scales the shaft's first harmonic; `load` scales the structural noise and the
        gear mesh; `speed` scales the shaft speed, and the levels with it; `mounting` scales the frequencies
        of the resonances, and their gain.
        """
        rng = np.random.default_rng(self.seed)
        frequencies = self.sample_rate * rng.uniform(0.06, 0.36, 3)
        resonances = tuple(
            Resonance(hz * mounting, rng.uniform(0.03, 0.1), rng.uniform(0.4, 1)) for hz in frequencies
        )
        level = rng.uniform(0.1, 0.3)
        structural_level = level * load * speed**1.5 * mounting
        shaft_amplitudes = rng.uniform(0.015, 0.03) * speed**2 * np.array([unbalance, 0.5, 0.3])
        mesh_amplitudes = level * load * speed * rng.uniform(0.1, 0.8, 2)
        sources: list[VibrationSource] = [
            BackgroundNoise(0.2 * level),
            BackgroundNoise(structural_level, resonances),
            Tones(1, tuple(shaft_amplitudes)),
            Tones(int(rng.integers(13, 50)), tuple(mesh_amplitudes), depth=0.1),
        ]
        if fault_level:
            sources.append(
                create_bearing_fault(fault, BEARINGS[BEARING], fault_level * structural_level, resonances)
            )
        recording_rng = np.random.default_rng([self.seed, index])
        return simulate_signal(sources, self.rpm * speed, self.seconds, self.sample_rate, recording_rng)


def write_simulated_fleet(directory: Path, recording_count: int = 24, with_bearing: bool = True) -> Path:
    """Write weekly recordings of four machines and their manifest, and return the manifest's path.

    The pump develops an outer-race fault at its drive end, the fan an unbalance, the conveyor's sensor
    fails, and the compressor stays healthy. If `with_bearing`, the manifest names the pump's bearing.
    """
    rng = np.random.default_rng(0)
    growth = np.clip(np.linspace(-1.5, 1, recording_count), 0, 1)
    points: dict[tuple[str, str], dict[str, np.ndarray]] = {
        ("Simulated compressor", "drive end"): {},
        ("Simulated conveyor", "drive end"): {},
        ("Simulated fan", "drive end"): {"unbalance": 1 + 1.3 * growth},
        ("Simulated pump", "drive end"): {"fault_level": 3.5 * growth},
        ("Simulated pump", "fan end"): {"fault_level": 0.9 * growth},
    }
    (directory / "recordings").mkdir(parents=True, exist_ok=True)
    lines = ["file,machine,point,time,unit,rpm,bearing"]
    for seed, ((machine, name), trends) in enumerate(points.items()):
        point = SimulatedPoint(seed)
        for index in range(recording_count):
            conditions: dict[str, Any] = {key: values[index] for key, values in trends.items()}
            signal = point.record(index, load=rng.uniform(0.9, 1.1), **conditions)
            if machine == "Simulated conveyor" and index >= recording_count - 2:
                signal = rng.normal(0, 0.001, len(signal))
            file, time = f"recordings/{seed}-{index}.wav", date(2025, 1, 6) + timedelta(weeks=index)
            soundfile.write(directory / file, signal, int(point.sample_rate), "FLOAT")
            bearing = BEARING if with_bearing and machine == "Simulated pump" else ""
            lines.append(f"{file},{machine},{name},{time},g,{point.rpm:g},{bearing}")
    write_text(directory / "fleet.csv", "\n".join(lines) + "\n")
    return directory / "fleet.csv"
