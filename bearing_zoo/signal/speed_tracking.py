"""Estimating how the shaft speed changes from the vibration alone.

The estimate is relative: it does not say which line is the shaft's. Short frames are resampled at trial rates
of change, and the rate that gives the sharpest spectra wins (a fan-chirp transform). The frame length then
doubles, and the search is repeated on what remains, until one frame spans the recording.
"""

from itertools import pairwise

import numpy as np
from scipy import fft

from bearing_zoo.signal.demodulation import BAND_COUNT, create_taper, resample_frames

_FIRST_FRAME_LENGTH = 1024
_WIDE_SLOPES = 0.02 * np.sinh(np.linspace(-4.2, 4.2, 51))  # Changes of log speed over one frame, up to 0.67.
_NARROW_SLOPES = np.sinh(np.linspace(-4, 4, 19))  # In units of one cycle of error at a quarter of the rate.
_POOLS = ((1, 4), (4, 8), (8, 16), (16, 32))  # Ranges of bands.


def estimate_relative_speed(frames: np.ndarray, point_count: int) -> np.ndarray:
    """Return the speed in each row of `frames` as a fraction of the highest.

    `frames` has the band powers and the low-passed waveform. They are resampled to `point_count` points.
    """
    edges = np.linspace(0, len(frames), point_count + 1)
    channels = _select_channels(resample_frames(frames[:, : BAND_COUNT + 1], edges))
    times, log_speed = np.arange(point_count, dtype=float), np.zeros(point_count)
    lengths = [min(_FIRST_FRAME_LENGTH, point_count)]
    while lengths[-1] < point_count:
        lengths.append(min(2 * lengths[-1], point_count))
    passes = [(lengths[0], _WIDE_SLOPES), *((n, _NARROW_SLOPES * 8 / n) for n in [*lengths, point_count])]
    for frame_length, slopes in passes:
        angles = np.cumsum(np.exp(log_speed - log_speed.max()))
        angles = (angles - angles[0]) * (point_count - 1) / (angles[-1] - angles[0])
        positions = np.interp(times, angles, times)
        tracked = np.array([np.interp(positions, times, channel) for channel in channels], np.float32)
        correction = _estimate_log_speed(tracked, frame_length, slopes)
        log_speed += np.interp(angles, times, correction)
    rows = (np.arange(len(frames)) + 0.5) * point_count / len(frames) - 0.5
    return np.exp(np.interp(rows, times, log_speed - log_speed.max()))


def _select_channels(points: np.ndarray) -> np.ndarray:
    """Return the waveform and the log envelopes of four pools of bands, each with a flat noise floor."""
    power = np.maximum(points[:, :BAND_COUNT], 0)
    levels = power.mean(axis=0)
    logs = np.log(power / (levels + 1e-9 * levels.sum() + 1e-30) + 0.1)
    pools = [logs[:, a:b].mean(axis=1) for a, b in _POOLS]
    channels = np.array([points[:, BAND_COUNT], *pools])
    channels -= channels.mean(axis=1, keepdims=True)
    fft_length = fft.next_fast_len(len(points), real=True)
    spectra = fft.rfft(channels * create_taper(len(points), 32), fft_length)
    starts = np.linspace(0, spectra.shape[1], 17).astype(int)
    medians = np.array([np.median(np.abs(spectra[:, a:b]), axis=1) for a, b in pairwise(starts)])
    centers, bins = (starts[1:] + starts[:-1]) / 2, np.arange(spectra.shape[1])
    floors = np.array([np.interp(bins, centers, column) for column in medians.T])
    spectra[:, : fft_length // 256] = 0  # Changes of level are slower than any shaft.
    gain = np.sqrt(fft_length) / (floors + 1e-4 * floors.max() + 1e-30)
    has_content = levels[[0, *(start for start, _ in _POOLS)]] > 1e-9 * levels.sum()
    return fft.irfft(spectra * gain, fft_length)[has_content | ~has_content.any(), : len(points)]


def _estimate_log_speed(channels: np.ndarray, frame_length: int, slopes: np.ndarray) -> np.ndarray:
    """Return the integral of each frame's best slope, for each column of `channels`."""
    point_count = channels.shape[1]
    frame_count = 1 + int(np.ceil(2 * (point_count - frame_length) / frame_length))
    starts = np.linspace(0, point_count - frame_length, frame_count).astype(int)
    frames = np.stack([channels[:, start : start + frame_length] for start in starts])
    phase = np.linspace(0, 1, frame_length)
    window = create_taper(frame_length, frame_length / 4) / np.float32(np.sqrt(0.7 * frame_length))
    fft_length = fft.next_fast_len(2 * frame_length, real=True)
    steps = np.diff(frames, append=frames[..., -1:])
    scores = np.empty((frame_count, len(slopes)))
    for index, slope in enumerate(slopes):
        times = (frame_length - 1) * (
            np.log1p(phase * np.expm1(slope)) / slope if abs(slope) > 1e-9 else phase
        )
        rows = times.astype(int)
        warped = (frames[..., rows] + steps[..., rows] * (times - rows).astype(np.float32)) * window
        power = np.abs(fft.rfft(warped, fft_length)[..., : fft_length // 3]) ** 2
        power /= power.mean(axis=2, keepdims=True) + 1e-12
        scores[:, index] = (power * np.log1p(power)).mean(axis=2).sum(axis=1)
    best = _find_smooth_path(scores * np.sqrt(frame_length / _FIRST_FRAME_LENGTH))
    rates = np.interp(best, np.arange(len(slopes)), slopes) / frame_length
    return np.cumsum(np.interp(np.arange(point_count), starts + frame_length / 2, rates))


def _find_smooth_path(scores: np.ndarray, penalty: float = 0.012) -> np.ndarray:
    """Return a fractional column for each row of `scores`, by the Viterbi algorithm."""
    columns = np.arange(scores.shape[1])
    costs = penalty * np.abs(columns[:, None] - columns)
    totals = [scores[0]]
    for row in scores[1:]:
        totals.append(row + (totals[-1] - costs).max(axis=1))
    path = [totals[-1].argmax()]
    for total in totals[-2::-1]:
        path.insert(0, (total - costs[path[0]]).argmax())
    centers, rows = np.clip(path, 1, columns[-2]), np.arange(len(scores))
    below, center, above = (scores[rows, centers + side] for side in (-1, 0, 1))
    return centers + np.clip(0.5 * (above - below) / np.maximum(2 * center - below - above, 1e-9), -0.5, 0.5)
