"""The classical methods that `diagnose` is compared with: a kurtogram rule and a random forest."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy import fft
from sklearn.ensemble import RandomForestClassifier

from bearing_zoo.runner.kinds.cross_rig_diagnosis.cases import Case
from bearing_zoo.signal.fault_orders import FAULTS

Classifier = Callable[[Case], tuple[str, np.ndarray]]  # To the verdict, and a score for each fault.
_CLASSES = (*FAULTS, "healthy")
_FOREST_BANDS = ((0.1, 1), (0.1, 0.3), (0.3, 0.5), (0.5, 0.75), (0.75, 1))  # Fractions of the Nyquist rate.
_KURTOGRAM_BAND_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_TOLERANCE = 0.02


def fit_kurtogram_rule(train: Sequence[Case]) -> Classifier:
    """Name the fault whose first three harmonics are highest, if they exceed the most accurate threshold."""

    def classify(case: Case, threshold: float) -> tuple[str, np.ndarray]:
        scores = _score_kurtogram_band(case)
        return FAULTS[scores.argmax()] if scores.max() >= threshold else "healthy", scores

    weights = _weight_by_bearing(train)
    best = max(np.arange(3, 30, 0.5), key=lambda t: weights @ [classify(x, t)[0] == x.truth for x in train])
    return lambda case: classify(case, best)


def fit_forest(train: Sequence[Case], tree_count: int, seed: int) -> Classifier:
    """Fit on single seconds, with equal weight for each bearing, and average a recording's probabilities."""
    rows = list(map(_compute_forest_features, train))
    counts = list(map(len, rows))
    labels = np.repeat([_CLASSES.index(case.truth) for case in train], counts)
    forest = RandomForestClassifier(tree_count, random_state=seed)
    forest.fit(np.concatenate(rows), labels, np.repeat(_weight_by_bearing(train) / counts, counts))

    def classify(case: Case) -> tuple[str, np.ndarray]:
        probabilities = np.zeros(len(_CLASSES))
        probabilities[forest.classes_] = forest.predict_proba(_compute_forest_features(case)).mean(axis=0)
        return _CLASSES[probabilities.argmax()], probabilities[: len(FAULTS)]

    return classify


def _weight_by_bearing(cases: Sequence[Case]) -> np.ndarray:
    keys = [(case.rig, case.group, case.truth) for case in cases]
    counts = Counter(keys)
    return np.array([1 / counts[key] for key in keys])


@cache
def _score_kurtogram_band(case: Case) -> np.ndarray:
    """Demodulate the most impulsive band of a 1/3-binary tree that is wide enough for three harmonics."""
    spectrum = fft.rfft(case.recording.signal - case.recording.signal.mean())
    revolutions = case.recording.seconds * case.rpm / 60
    counts = [
        n
        for n in _KURTOGRAM_BAND_COUNTS
        if n == 1 or len(spectrum) / n > 3.5 * case.orders.inner * revolutions
    ]

    def compute_kurtosis(band: np.ndarray) -> float:
        power = np.abs(fft.ifft(band, fft.next_fast_len(len(band)))).astype(float) ** 2
        power = power[len(power) // 50 : -len(power) // 50]  # Without the filter's transients.
        return np.mean(power**2) / np.mean(power) ** 2

    best = max((band for count in counts for band in np.array_split(spectrum, count)), key=compute_kurtosis)
    return _measure_peaks(best, case, revolutions)[:, :3].mean(axis=1)


@cache
def _compute_forest_features(case: Case) -> np.ndarray:
    """One row for each second: the lines' heights in the widest band and in their best, and the kurtosis."""
    length = min(round(case.recording.sample_rate), len(case.recording.signal))
    rows = []
    for signal in case.recording.signal[: len(case.recording.signal) // length * length].reshape(-1, length):
        standardized = (signal - signal.mean()) / signal.std()
        spectrum, revolutions = fft.rfft(standardized), length / case.recording.sample_rate * case.rpm / 60
        bands = (
            spectrum[int(low * len(spectrum)) : int(high * len(spectrum))] for low, high in _FOREST_BANDS
        )
        heights = np.array([_measure_peaks(band, case, revolutions) for band in bands])
        rows.append([*heights[0].ravel(), *heights.max(axis=0).ravel(), np.mean(standardized**4)])
    return np.array(rows)


def _measure_peaks(band: np.ndarray, case: Case, revolutions: float) -> np.ndarray:
    """Return the envelope's peak near five harmonics of each fault, in dB over the median around it."""
    envelope = np.abs(fft.ifft(band, fft.next_fast_len(2 * len(band))))
    amplitude = np.abs(fft.rfft(envelope - envelope.mean())) + 1e-20
    heights = np.outer(case.orders[:3], np.arange(1, 6)) * revolutions
    for index, center in np.ndenumerate(heights):
        near, around = (
            amplitude[max(round(center - radius), 1) : round(center + radius) + 1]
            for radius in (max(_TOLERANCE * center, 0.5), max(revolutions, 15))
        )
        heights[index] = 20 * np.log10(near.max() / np.median(around)) if len(near) else 0
    return heights
