"""Baseline classifiers that are not neural networks."""

from collections.abc import Callable

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bearing_zoo.layers import FrequencyFeatures, TimeFeatures
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.utils.optional_imports import import_extra


def compute_gcos_features(windows: np.ndarray) -> np.ndarray:
    """Return the GCOS paper's three time and five frequency features."""
    return np.hstack([TimeFeatures()(windows), FrequencyFeatures()(windows)])


def _standardize(windows: np.ndarray) -> np.ndarray:
    """Return windows of shape `(count, channels, samples)`, with zero mean and unit variance."""
    rows = windows.transpose(0, 2, 1) - windows.mean(axis=1)[:, :, None]
    return rows / rows.std(axis=2, keepdims=True).clip(np.finfo(rows.dtype).tiny)


def _compute_log_spectrum(windows: np.ndarray) -> np.ndarray:
    """No taper is applied: one lowers validation accuracy by 17 points at -10 dB."""
    return np.log1p(np.abs(np.fft.rfft(_standardize(windows))) ** 2 / windows.shape[1]).reshape(
        len(windows), -1
    )


def fit_baseline(name: str, train: LabeledWindows, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """Fit the baseline `name`, and return its function from windows to class indices."""
    match name:
        case "logistic_features":
            steps = [
                FunctionTransformer(compute_gcos_features),
                StandardScaler(),
                LogisticRegression(C=100, max_iter=5000),
            ]
        case "lda":
            steps = [
                FunctionTransformer(_compute_log_spectrum),
                LinearDiscriminantAnalysis("lsqr", shrinkage="auto"),
            ]
        case _:
            aeon = import_extra("aeon.classification.convolution_based", "minirocket")
            rocket = aeon.MiniRocketClassifier(random_state=seed).fit(_standardize(train.x), train.y)
            return lambda windows: rocket.predict(_standardize(windows))
    return make_pipeline(*steps).fit(train.x, train.y).predict
