import numpy as np
import pytest
from scipy.signal import welch

from bearing_zoo.datasets import cwru
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.errors import InputError


def test_recordings_are_deterministic_and_labeled_as_simulated():
    recording = simulate_rig_recording("inner_007", 2)
    assert (recording.source, recording.seconds) == ("simulated:inner_007:2", 10.2)
    assert recording.compute_checksum() == simulate_rig_recording("inner_007", 2).compute_checksum()
    assert recording.compute_checksum() != simulate_rig_recording("inner_007", 1).compute_checksum()


def test_classes_are_separable_from_one_window_across_loads():
    def compute_spectra(load):
        windows = [
            simulate_rig_recording(label, load).signal[:51_200].reshape(-1, 1024) for label in cwru.CLASSES
        ]
        return np.log(welch(np.stack(windows), nperseg=64)[1])

    distances = np.linalg.norm(compute_spectra(3)[:, :, None] - compute_spectra(0).mean(axis=1), axis=-1)
    assert (distances.argmin(axis=-1) == np.arange(10)[:, None]).mean() > 0.99


def test_unknown_class_is_rejected():
    with pytest.raises(InputError, match="cage_007"):
        simulate_rig_recording("cage_007", 0)
