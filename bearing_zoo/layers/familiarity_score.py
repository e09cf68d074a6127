"""How much a window resembles the windows that a model was trained on."""

import base64
import math
from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.signal_ops import POWER_EPSILON, compute_power_spectrum

BAND_COUNT = 128
FAMILIARITY_THRESHOLD = 0.5  # The score of a window that is just within every tolerance.

_FRAME_LENGTH = 1024
_DB_PER_LOG_UNIT = 10 / math.log(10)
_RELATIVE_FLOOR = 0.3  # Of the mean band power. Lower values depend on the noise, so they are ignored.
_INVERSE_TEMPERATURE = 20.0  # Of the softmax that weights the prototypes' levels.
# Without its mean and its slope, the log spectrum of white, pink or brown noise matches nothing.
_TREND_BASIS = np.linalg.qr(np.vander(np.log(np.arange(BAND_COUNT) + 0.5), 2))[0].astype("float32")


def compute_signature(windows: Any) -> tuple[Any, Any, Any]:
    """Return each window's spectral shape (a unit vector), RMS level in dB and spectral flatness in dB.

    The channels' shapes are concatenated, and their levels and flatnesses averaged.
    """
    _, length, channel_count = windows.shape
    rows = ops.reshape(ops.transpose(windows, (0, 2, 1)), (-1, length, 1))
    shape, level, flatness = _compute_channel_signature(rows)
    means = (ops.mean(ops.reshape(x, (-1, channel_count)), axis=1) for x in (level, flatness))
    return ops.reshape(shape, (-1, channel_count * BAND_COUNT)) / math.sqrt(channel_count), *means


def _compute_channel_signature(windows: Any) -> tuple[Any, Any, Any]:
    x = windows - ops.mean(windows, axis=1, keepdims=True)
    peak = ops.max(ops.abs(x), axis=1, keepdims=True) + POWER_EPSILON  # Squares of raw counts could overflow.
    length, frame_count = min(x.shape[1], _FRAME_LENGTH), max(x.shape[1] // _FRAME_LENGTH, 1)
    taper = np.hanning(length)[:, None]
    frames = ops.reshape((x / peak)[:, : frame_count * length], (-1, length, 1))
    frames = frames * (taper / np.linalg.norm(taper)).astype("float32")
    if length < _FRAME_LENGTH:
        frames = ops.pad(frames, ((0, 0), (0, _FRAME_LENGTH - length), (0, 0)))
    power = ops.reshape(compute_power_spectrum(frames), (-1, frame_count, _FRAME_LENGTH // 2))
    bands = ops.mean(
        ops.reshape(ops.mean(power, axis=1), (-1, BAND_COUNT, power.shape[2] // BAND_COUNT)), axis=2
    )
    mean = ops.mean(bands, axis=1, keepdims=True) + POWER_EPSILON
    relative_power = bands / mean
    shape = ops.log(relative_power / _RELATIVE_FLOOR + 1)
    shape = shape - ops.matmul(ops.matmul(shape, _TREND_BASIS), _TREND_BASIS.T)
    shape = shape * ops.rsqrt(ops.sum(shape * shape, axis=1, keepdims=True) + 1e-6)
    level = _DB_PER_LOG_UNIT * (ops.log(mean[:, 0]) + 2 * ops.log(peak[:, 0, 0]))
    return shape, level, _DB_PER_LOG_UNIT * ops.mean(ops.log(relative_power + 1e-3), axis=1)


def compute_expected_level(correlations: Any, levels: np.ndarray) -> Any:
    """Return the weighted mean level of the prototypes that correlate most with each window."""
    return ops.sum(
        ops.softmax(_INVERSE_TEMPERATURE * correlations, axis=1) * levels.astype("float32"), axis=1
    )


def pack_prototypes(shapes: np.ndarray) -> str:
    """Encode spectral shapes as base64 text, with one byte for each band."""
    scaled = shapes * 127 / (np.abs(shapes).max(axis=1, keepdims=True) + POWER_EPSILON)
    return base64.b64encode(scaled.round().astype(np.int8).tobytes()).decode()


def _compute_feature_deviation(features: Any, description: dict[str, Any]) -> Any:
    """Return the least distance from a prototype, as a multiple of that prototype's radius."""
    radii = np.array(description["radii"], "float32")
    prototypes = np.frombuffer(base64.b64decode(description["prototypes"]), "<f2").astype("float32")
    prototypes = prototypes.reshape(len(radii), -1)
    x = ops.clip(features / description["scale"], -1e6, 1e6)
    squares = ops.sum(x * x, axis=1, keepdims=True) - 2 * ops.matmul(x, ops.convert_to_tensor(prototypes.T))
    return ops.sqrt(ops.relu(ops.min((squares + np.sum(prototypes**2, axis=1)) / radii**2, axis=1)))


def normalize_rows(shapes: np.ndarray) -> np.ndarray:
    return shapes / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-6)


@keras.saving.register_keras_serializable("bearing_zoo")
class FamiliarityScore(Float32Layer):
    """Scores how close each window is to the training distribution.

    Shapes: windows `(batch, samples, channels)`, and optionally the model's `features` `(batch, width)`, to
    `(batch, 3)`. The columns are
    the score `1 / (1 + d ** 2)`, where d is the worst deviation as a multiple of its tolerance;
    the score of its spectrum alone; and its level above the expected one, in dB.

    Args:
        description: dict. The prototypes and tolerances that `fit_familiarity` returns.

    Examples:
        >>> from bearing_zoo.models.familiarity import fit_familiarity
        >>> hum = np.sin(np.arange(1024.0))[:, None] + np.random.default_rng(0).normal(0, 0.3, (20, 1024, 1))
        >>> score, _, gain_db = FamiliarityScore(fit_familiarity(hum, np.zeros(20)))(10 * hum)[0]
        >>> bool(score >= FAMILIARITY_THRESHOLD), round(float(gain_db))
        (False, 20)
    """

    def __init__(self, description: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.description = description

    def call(self, windows: Any, features: Any = None) -> Any:
        description = self.description
        shape, level, flatness = compute_signature(windows)
        prototypes = np.frombuffer(base64.b64decode(description["shapes"]), np.int8).reshape(
            -1, shape.shape[1]
        )
        correlations = ops.matmul(shape, normalize_rows(prototypes.astype("float32")).T)
        gain_db = level - compute_expected_level(correlations, np.array(description["levels_db"]))
        spectral_deviation = ops.maximum(
            (1 - ops.max(correlations, axis=1)) / description["shape_tolerance"],
            (description["flatness_db"] - flatness) / description["flatness_tolerance_db"],
        )
        deviation = ops.maximum(spectral_deviation, ops.abs(gain_db) / description["level_tolerance_db"])
        if features is not None:
            deviation = ops.maximum(deviation, _compute_feature_deviation(features, description["features"]))
        return ops.stack([*(1 / (1 + d * d) for d in (deviation, spectral_deviation)), gain_db], axis=1)

    def compute_output_shape(self, windows_shape: tuple, features_shape: tuple | None = None) -> tuple:
        return (windows_shape[0], 3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "description": dict(self.description)}
