from types import SimpleNamespace

import numpy as np
import pytest

from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import SpeedProfile
from bearing_zoo.tasks.diagnosis.envelope.verdict import select_faults
from bearing_zoo.tasks.diagnosis.result import Evidence
from bearing_zoo.tasks.diagnosis.verdict import decide_verdict, explain_uncertainty


def format_verdict(
    probabilities, masked=None, fraction=0.0, heights=(18, 10), revolutions=100, sample_rate=12_000
):
    evidence = {
        fault: Evidence(p, 4.0, 4.01, (1000, 2000), heights, (), "hum" if fault == masked else None)
        for fault, p in zip(FAULTS, probabilities, strict=True)
    }
    faults, conflict = select_faults(evidence)
    findings = SimpleNamespace(
        evidence=evidence,
        faults=faults,
        uncertainty=conflict or explain_uncertainty(evidence, dict.fromkeys(FAULTS, fraction), 0.3),
        reservation=None,
        revolutions=revolutions,
        profiles=[SpeedProfile.from_constant(1800, 0, 1)],
    )
    noise = np.random.default_rng(0).standard_normal(sample_rate, np.float32)
    return ": ".join(decide_verdict(findings, Recording(noise, sample_rate)))


@pytest.mark.parametrize(
    ("probabilities", "options", "expected"),
    [
        ((0.02, 0.1, 0.01), {}, "healthy: No race or ball"),
        ((0.02, 0.95, 0.5), {}, "outer: Impacts repeat at the outer race order"),
        ((0.999, 0.02, 0.9), {}, "A weaker ball signature"),
        ((0.95, 0.93, 0.01), {}, "uncertain: Conflicting evidence: inner race and outer race"),
        ((0.02, 0.5, 0.01), {}, "uncertain: The outer race signature is too weak"),
        ((0.02, 0.75, 0.01), {}, "uncertain: "),
        ((0.02, 0.75, 0.01), {"heights": (25, 15)}, "outer: "),
        ((0.99999, 0.02, 0.999), {}, "uncertain: Conflicting"),
        ((0.99, 0.02, 0.01), {"revolutions": 6}, "uncertain: Too few revolutions"),
        ((0.01, 0.02, 0.99), {"masked": "ball"}, "uncertain: The ball order (4.000) can't be told"),
        ((0.01, 0.02, 0.01), {"masked": "ball"}, "uncertain: The ball order"),
        ((0.99, 0.02, 0.01), {"masked": "ball"}, "inner: "),
        ((0.2, 0.02, 0.01), {"fraction": 0.2}, "shows in only 20%"),
        ((0.04, 0.02, 0.01), {"fraction": 0.03}, "shows in only 3%"),
        ((0.04, 0.02, 0.01), {"fraction": 0.03, "heights": (8, 5)}, "healthy: "),
        ((0.999, 0.02, 0.01), {"heights": (0, 0)}, "uncertain: The inner race signature is too weak"),
        ((0.01, 0.02, 0.01), {"sample_rate": 4000}, "uncertain: No signature was found, but 4000 Hz"),
    ],
)
def test_decide_verdict_returns_verdict_and_reason(probabilities, options, expected):
    assert expected in format_verdict(probabilities, **options)
