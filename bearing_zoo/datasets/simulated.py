"""A simulated test rig with CWRU's classes, speeds and bearing, for the demo and the tests."""

from bearing_zoo.datasets import cwru
from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.signal.recording import Recording
from bearing_zoo.simulation.sources import (
    BackgroundNoise,
    Resonance,
    Tones,
    VibrationSource,
    create_bearing_fault,
    simulate_signal,
)

DURATION_SECONDS = 10.2

# Each fault's main resonance in Hz, and its RMS in g.
_FAULTS = {
    "inner_007": (2600, 0.28),
    "inner_014": (1400, 0.20),
    "inner_021": (3800, 0.50),
    "ball_007": (3200, 0.13),
    "ball_014": (800, 0.16),
    "ball_021": (4400, 0.22),
    "outer_007": (2000, 0.60),
    "outer_014": (5000, 0.11),
    "outer_021": (1100, 0.42),
}


def simulate_rig_recording(label: str, load: int) -> Recording:
    """Return the deterministic recording of one of `cwru.CLASSES` at a `load` of 0 to 3 hp."""
    if label not in cwru.CLASSES or load not in range(len(cwru.RPM)):
        raise InputError(f"Expected load 0 to 3 and a label in {cwru.CLASSES}. Received: {load=}, {label=}.")
    sources: list[VibrationSource] = [Tones(1, (0.04, 0.02 + 0.005 * load, 0.01)), BackgroundNoise(0.05)]
    if label != "healthy":
        resonance_hz, rms = _FAULTS[label]
        resonances = (Resonance(resonance_hz, damping=120 / resonance_hz), Resonance(3500, gain=0.3))
        fault = label.partition("_")[0]
        sources.append(create_bearing_fault(fault, BEARINGS["6205"], rms * (1 + 0.03 * load), resonances))
    seed = cwru.CLASSES.index(label) * len(cwru.RPM) + load
    rpm = cwru.RPM[load]
    signal = simulate_signal(sources, rpm, DURATION_SECONDS, cwru.SAMPLE_RATE, seed, speed_wander=0.0005)
    return Recording(signal, cwru.SAMPLE_RATE, "simulated", f"simulated:{label}:{load}")
