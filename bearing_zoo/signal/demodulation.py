"""The sizes of narrowband demodulation, and the resampling that brings any recording to them."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

MIN_WORKING_RATE = 32_000  # In Hz. The bands then have a spacing of 500 Hz, up to 16 kHz.
SAMPLES_PER_IMPACT = 160  # The working rate is at least this multiple of BPFI: five harmonics fit a band.
BAND_COUNT = 32
FRAME_LENGTH, HOP_LENGTH = 2 * BAND_COUNT, BAND_COUNT // 2
BLOCK_LENGTH, BLOCK_MARGIN = 2**15, 512
BLOCK_STEP = BLOCK_LENGTH - 2 * BLOCK_MARGIN
BLOCK_FRAMES = slice(BLOCK_MARGIN // HOP_LENGTH, (BLOCK_MARGIN + BLOCK_STEP) // HOP_LENGTH)
ANGLE_COUNT = 2**13  # The points of a segment after resampling to equal steps of the shaft angle.
MAX_SEGMENT_IMPACTS = 860  # Inner-race impacts in a segment. Its spectrum then reaches 4.8 times BPFI.
BINS_PER_CYCLE = 2  # Envelope spectra are padded with zeros, so that no line falls between two bins.
EDGE_LENGTH = 64  # The samples at each end of a recording that are tapered.

# The bands that are pooled into each view, as (start, stop). Wide views overlap by half.
VIEW_BANDS = (
    *((start, start + 1) for start in range(8)),
    *(
        (start, start + width)
        for width in (2, 4, 8, 16, 32)
        for start in range(0, BAND_COUNT - width + 1, max(width // 2, 2))
    ),
)
FULL_BAND_VIEW = len(VIEW_BANDS) - 1
WEIGHTED_VIEW = len(VIEW_BANDS)  # All bands above the first, each weighted by its power.
WAVEFORM_VIEW = len(VIEW_BANDS) + 1  # The low-passed signal itself, not an envelope.
_BLOCK_BATCH_SIZE = 8


def create_taper(length: int, edge_length: float) -> np.ndarray:
    """Return a window that rises smoothly from 0 to 1 over `edge_length` samples at each end."""
    position = np.arange(length, dtype=np.float32) + 0.5
    rise = np.minimum(np.minimum(position, length - position) / np.float32(edge_length), 1)
    return rise * rise * (3 - 2 * rise)


def resample_standardized(signal: np.ndarray, factor: float) -> tuple[np.ndarray, float]:
    """Return `signal` with zero mean and unit peak at about `factor` times its rate, and the exact factor."""
    centered = signal - signal.mean(dtype=np.float64)
    scaled = (centered / (np.abs(centered).max() or 1)).astype(np.float32)
    input_length = fft.next_fast_len(len(signal), real=True)
    output_length = fft.next_fast_len(max(round(factor * input_length), 2), real=True)
    spectrum = fft.rfft(scaled * create_taper(len(signal), EDGE_LENGTH), input_length, norm="forward")
    resampled = fft.irfft(spectrum, output_length, norm="forward")
    return resampled[: max(len(signal) * output_length // input_length, 1)], output_length / input_length


def compute_frames(signal: np.ndarray, demodulate: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply `demodulate` to overlapping blocks of `signal`, and join the frames between their margins."""
    padded = np.pad(signal, (BLOCK_MARGIN, -len(signal) % BLOCK_STEP + BLOCK_MARGIN))
    blocks = sliding_window_view(padded, BLOCK_LENGTH)[::BLOCK_STEP]
    batches = (blocks[i : i + _BLOCK_BATCH_SIZE] for i in range(0, len(blocks), _BLOCK_BATCH_SIZE))
    frames = np.concatenate([demodulate(np.ascontiguousarray(batch))[:, BLOCK_FRAMES] for batch in batches])
    return frames.reshape(-1, frames.shape[2])[: max(len(signal) // HOP_LENGTH, 1)]


def resample_frames(frames: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the mean of `frames` between consecutive `edges`, which are fractional row indices.

    Each mean spans at least one row, which amounts to linear interpolation where the edges are closer.
    """
    centers = np.clip((edges[1:] + edges[:-1]) / 2, 0, len(frames))
    radii = np.maximum(np.diff(edges), 1) / 2
    bounds = np.clip([centers - radii, centers + radii], 0, len(frames))
    rows = np.minimum(bounds.astype(int), len(frames) - 1)
    excess = (1 + rows - bounds).astype(np.float32)[..., None] * frames[rows]
    sums = np.cumsum(frames, axis=0, dtype=np.float64)
    totals = (sums[rows[1]] - sums[rows[0]]).astype(np.float32) - excess[1] + excess[0]
    return totals / (bounds[1] - bounds[0]).astype(np.float32)[:, None]
