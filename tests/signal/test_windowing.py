import numpy as np
import pytest

from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.errors import InputError
from bearing_zoo.signal import windowing
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.windowing import frame_signal


@pytest.mark.parametrize("rate", [12_000, 48_000, 48_828, 5_120, 12_001])
def test_iterate_window_blocks_yields_each_window_once(monkeypatch, rate):
    monkeypatch.setattr(windowing, "BLOCK_WINDOWS", 4)
    seconds = np.arange(rate) / rate
    recording = Recording(np.float32(np.sin(20 * seconds) + seconds), rate)
    blocks = list(windowing.iterate_window_blocks(recording, 12_000))
    assert [len(block) for block in blocks] == [4, 4, 3]
    expected = frame_signal(recording.resample(12_000).signal)
    np.testing.assert_allclose(np.concatenate(blocks)[:, 30:], expected[:, 30:], atol=0.01)


@pytest.mark.parametrize(("rate", "message"), [(48_000, "less than one window"), (12, "the rate is in Hz")])
def test_iterate_window_blocks_rejects_short_or_undersampled_recording(rate, message):
    with pytest.raises(InputError, match=f"pump.wav: .*{message}"):
        list(windowing.iterate_window_blocks(Recording(np.ones(4000), rate, source="pump.wav"), 12_000))


def test_frame_signal_keeps_channels_in_the_last_axis():
    signal = np.arange(50).reshape(25, 2)
    np.testing.assert_array_equal(frame_signal(signal, 7, 10), [signal[i : i + 10] for i in (0, 7, 14)])


def test_crop_sampler_keeps_channels_aligned():
    ramp = np.arange(5000, dtype="float32")
    sampler = RandomCropSampler([(np.column_stack([ramp, -ramp]), 0)], 8, window_length=301)
    windows = sampler.sample_epoch(np.random.default_rng(0)).x
    np.testing.assert_allclose(windows[..., 0], windows[:, :1, 0] + np.arange(301), atol=1e-2)
    np.testing.assert_allclose(windows[..., 1], -windows[..., 0], atol=1e-2)
