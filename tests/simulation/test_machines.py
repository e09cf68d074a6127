import numpy as np

from bearing_zoo.simulation.machines import sample_machine


def test_sample_machine_is_deterministic():
    first, again, other = (sample_machine(seed).recording.compute_checksum() for seed in (3, 3, 4))
    assert first == again != other


def test_sample_machine_covers_parameter_ranges():
    machines = [sample_machine(seed) for seed in range(80)]
    assert {("inner",), ("outer",), ("ball",), ()} <= {machine.faults for machine in machines}
    rpm, rates = np.array([(m.true_rpm, m.recording.sample_rate) for m in machines]).T
    assert 300 <= rpm.min() < 600 and 4000 < rpm.max() <= 6000
    assert 10_000 <= rates.min() < 12_000 and 60_000 < rates.max() <= 100_000
    assert all(np.isfinite(m.recording.signal).all() and m.recording.channel == "simulated" for m in machines)
