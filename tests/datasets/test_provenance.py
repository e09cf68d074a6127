import numpy as np
import pytest
from scipy.signal import resample_poly

from bearing_zoo.datasets.origins import find_overlaps
from bearing_zoo.datasets.provenance import count_seen_samples, create_provenance_entry
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.io import read_recording
from bearing_zoo.signal.recording import Recording

SAMPLE_RATE = 12_000


@pytest.fixture(scope="module")
def original():
    return Recording(simulate_rig_recording("outer_007", 0).signal[:60_000], SAMPLE_RATE)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("sample_rate", [4000, 12_000, 44_100])
def test_seen_samples_locates_a_converted_excerpt(original, seed, sample_rate):
    rng = np.random.default_rng(seed)
    start = rng.integers(15_000, 30_000)
    signal = resample_poly(original.signal[start : start + 30_000], sample_rate, SAMPLE_RATE)
    quantized = np.round(signal / np.abs(signal).max() * rng.choice([127, -32_767])) + rng.normal()
    [actual] = count_seen_samples(
        [Recording(np.float32(quantized), sample_rate)], [create_provenance_entry(original, 40_000)]
    )
    assert actual == pytest.approx((40_000 - start) * sample_rate / SAMPLE_RATE, abs=1)


def test_seen_samples_handles_the_unseen_tail_and_a_longer_copy(original):
    trained_on = [create_provenance_entry(Recording(original.signal[10_000:], SAMPLE_RATE), 30_000)]
    tail = Recording(original.signal[40_000:], SAMPLE_RATE)
    assert count_seen_samples([tail, original], trained_on) == [0, 40_000]


@pytest.mark.parametrize("noise_level", [0.1, 0.01])
def test_periodic_signals_with_independent_noise_do_not_overlap(noise_level):
    rng, time = np.random.default_rng(0), np.arange(24_000) / SAMPLE_RATE
    tone = np.sin(2 * np.pi * 900 * time)
    signals = [tone, tone * np.exp(-800 * (time % (1 / 107)))] * 3
    noisy = [np.float32(signal + rng.normal(0, noise_level, len(time))) for signal in signals]
    assert find_overlaps([Recording(signal, SAMPLE_RATE) for signal in noisy]) == []


def test_real_recordings_of_one_bearing_do_not_overlap(rig):
    paths = [rig("cwru") / f"{number}.mat" for number in (105, 106, 107, 108, 130, 131, 132, 133)]
    recordings = [read_recording(path, SAMPLE_RATE, channel) for path in paths for channel in ("DE", "FE")]
    assert find_overlaps(recordings) == []


def test_seen_samples_and_overlaps_are_found_in_multichannel_recordings(original):
    noise = np.random.default_rng(0).standard_normal(len(original.signal), "float32")
    first, swapped = (
        Recording(np.c_[pair], SAMPLE_RATE) for pair in ((original.signal, noise), (noise, original.signal))
    )
    assert count_seen_samples([swapped, original], [create_provenance_entry(first, 40_000)]) == [40_000] * 2
    assert find_overlaps([first, original])
