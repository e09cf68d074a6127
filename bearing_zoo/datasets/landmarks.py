"""Finding recordings that share samples, despite a change of gain, offset, resolution, start or rate.

A landmark is a peak of the band-passed signal. Its descriptor holds the signs of the spectrum of the 64 ms
that follow. Each bin counts equally, so two recordings do not match just because they share strong tones.
Model cards store landmarks: a change to the band, the segment or the descriptor invalidates the stored ones.
"""

import base64
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from bearing_zoo.signal.recording import Recording

LANDMARK_DTYPE = np.dtype([("seconds", "<f4"), ("descriptor", "u1", 24)])
_SAMPLE_RATE = 12_000
_BAND_HZ = (125, 1625)  # Survives resampling to 4 kHz.
_SEGMENT_LENGTH = 768
_SEGMENT_SECONDS = _SEGMENT_LENGTH / _SAMPLE_RATE
_BINS = np.arange(8, 104)  # `_BAND_HZ` in a segment's spectrum.
_PEAK_RADIUS = 64
_MIN_SPACING_SECONDS = 0.125
_MAX_BIT_ERRORS = 20  # Of 192. Unrelated segments differ in about 96.
_MIN_MARGIN_BITS = 8
_MAX_BUCKET_SIZE = 16  # Bounds the work for a periodic signal, or for many copies of one.
_MIN_MATCHED_FRACTION = 1 / 3
_OFFSET_TOLERANCE_SECONDS = 0.005
_cache: WeakKeyDictionary[Recording, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def select_landmarks(recording: Recording, sample_count: int, max_count: int | None = None) -> np.ndarray:
    """Return the strongest landmark in each of up to `max_count` equal intervals of the first samples."""
    landmarks, heights = _extract_landmarks(recording)
    last_start = sample_count / recording.sample_rate - _SEGMENT_SECONDS
    spacing = max(_MIN_SPACING_SECONDS, last_start / max_count if max_count else 0)
    by_height = np.argsort(-heights, kind="stable")
    candidates = landmarks[by_height][landmarks["seconds"][by_height] < last_start]
    return candidates[np.unique(candidates["seconds"] // spacing, return_index=True)[1]]


def encode_landmarks(landmarks: np.ndarray) -> str:
    return base64.b64encode(landmarks.tobytes()).decode()


def decode_landmarks(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), LANDMARK_DTYPE)


class LandmarkIndex:
    """A locality-sensitive hash table of the selected landmarks of each reference recording."""

    def __init__(self, references: Sequence[np.ndarray]) -> None:
        self._references = references
        self._landmarks = np.concatenate([np.empty(0, LANDMARK_DTYPE), *references])
        self._reference_indices = np.repeat(np.arange(len(references)), [len(r) for r in references])
        keys = _compute_hash_keys(self._landmarks)
        order = np.argsort(keys, axis=None, kind="stable")
        self._keys, self._rows = keys.ravel()[order], order // keys.shape[1]

    def find_matches(self, recording: Recording) -> Iterator[tuple[int, float]]:
        """Yield the index of each reference that `recording` overlaps, and its start in it, in seconds.

        An overlap requires `_MIN_MATCHED_FRACTION` of the landmarks to agree on one offset.
        """
        if not len(self._landmarks):
            return
        rows, offsets = self._match_descriptors(_extract_landmarks(recording)[0])
        for index in np.unique(self._reference_indices[rows]).tolist():
            candidate_offsets = np.sort(offsets[self._reference_indices[rows] == index])
            votes = np.searchsorted(
                candidate_offsets, candidate_offsets + _OFFSET_TOLERANCE_SECONDS
            ) - np.arange(len(candidate_offsets))
            offset = float(candidate_offsets[votes.argmax() + votes.max() // 2])
            starts = self._references[index]["seconds"] - offset
            overlap_count = np.sum((starts >= 0) & (starts <= recording.seconds - _SEGMENT_SECONDS))
            if votes.max() >= _MIN_MATCHED_FRACTION * overlap_count:
                yield index, offset

    def _match_descriptors(self, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the time offset of each indexed landmark that is close to one in `query`."""
        keys = _compute_hash_keys(query)
        starts, stops = (np.searchsorted(self._keys, keys.ravel(), side) for side in ("left", "right"))
        hits, ranks = np.nonzero(np.arange(_MAX_BUCKET_SIZE) < (stops - starts)[:, None])
        pairs = np.unique(self._rows[starts[hits] + ranks] * len(query) + hits // keys.shape[1])
        rows, query_rows = np.divmod(pairs, max(len(query), 1))
        indexed, queried = self._landmarks[rows], query[query_rows]
        bit_errors = np.unpackbits(indexed["descriptor"] ^ queried["descriptor"], axis=1).sum(axis=1)
        # The ratio test: in a nearly periodic signal many landmarks are close, and none identifies a copy.
        order = np.lexsort((bit_errors, rows))
        rows, bit_errors = rows[order], bit_errors[order]
        is_best = np.diff(rows, prepend=-1) > 0
        next_errors = np.where(np.diff(rows, append=-1) == 0, np.roll(bit_errors, -1), np.inf)
        is_distinct = next_errors > 2 * bit_errors + _MIN_MARGIN_BITS
        is_match = is_best & is_distinct & (bit_errors <= _MAX_BIT_ERRORS)
        offsets = indexed["seconds"].astype(np.float64) - queried["seconds"]
        return rows[is_match], offsets[order][is_match]


def _compute_hash_keys(landmarks: np.ndarray) -> np.ndarray:
    """Return 8 keys for each landmark. Key `k` holds bit `k` of each byte, as adjacent bins correlate."""
    bits = np.unpackbits(landmarks["descriptor"], axis=1).reshape(-1, 24, 8)
    return np.einsum("nbk,b->nk", bits, 1 << np.arange(24)) + (np.arange(8) << 24)


def _extract_landmarks(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Return the first channel's landmarks, about 90 a second, and the height of each one's peak."""
    from scipy.signal import firwin, oaconvolve  # Slow to import.

    if recording not in _cache:
        signal = recording.get_channel(0).resample(_SAMPLE_RATE).signal
        kernel = firwin(193, _BAND_HZ, window="blackman", pass_zero=False, scale=False, fs=_SAMPLE_RATE)
        _cache[recording] = _describe_peaks(oaconvolve(signal - signal.mean(), kernel.astype("f4"), "same"))
    return _cache[recording]


def _describe_peaks(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.fft import rfft
    from scipy.ndimage import maximum_filter1d

    magnitude = np.abs(signal)
    is_peak = magnitude == maximum_filter1d(magnitude, 2 * _PEAK_RADIUS + 1)
    is_peak &= magnitude > 1e-4 * magnitude.max()  # In silence, peaks are rounding errors.
    peaks = 1 + np.flatnonzero(is_peak[1:-_SEGMENT_LENGTH])
    before, heights, after = (magnitude[peaks + step] for step in (-1, 0, 1))
    fractions = (after - before) / np.maximum(2 * (2 * heights - before - after), np.finfo("f4").tiny)
    landmarks = np.empty(len(peaks), LANDMARK_DTYPE)
    landmarks["seconds"] = (peaks + fractions) / _SAMPLE_RATE
    window = np.hanning(_SEGMENT_LENGTH).astype(np.float32)
    for start in range(0, len(peaks), 4096):
        block = slice(start, start + 4096)
        segments = np.lib.stride_tricks.sliding_window_view(signal, _SEGMENT_LENGTH)[peaks[block]]
        spectra = rfft(segments * window * np.sign(segments[:, :1]))[:, _BINS]
        spectra *= np.exp(2j * np.pi / _SEGMENT_LENGTH * _BINS * fractions[block, None])
        landmarks["descriptor"][block] = np.packbits(np.hstack([spectra.real > 0, spectra.imag > 0]), axis=1)
    return landmarks, heights
