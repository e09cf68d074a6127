"""Prototypes of a trained model's features, which detect a class that it was not trained on."""

import base64
from typing import Any

import keras
import numpy as np
from scipy.cluster.vq import vq

from bearing_zoo.backend.forward import ForwardPass
from bearing_zoo.models.blocks import HEAD_LAYER_NAME
from bearing_zoo.models.familiarity import PROTOTYPES_PER_CLASS, cluster_rows, fit_familiarity

FEATURE_TOLERANCE = 1.3  # Times the distance from its prototypes within which 90 % of a class lies.
_FEATURE_WINDOWS = (20, 120)  # Of each class. With fewer, the distances are underestimated.
_WINDOWS_PER_PROTOTYPE = 12
_MAX_FEATURE_COUNT = 1024
_NOISE_SNR_DB = (-3, 15)
# `cyclic` must accept new bearings, which have their own resonances and levels. Its features are the
# probabilities of the fault locations, and all its tolerances are fixed.
_CYCLIC_TOLERANCES = {"shape_tolerance": 0.7, "level_tolerance_db": 30.0, "flatness_tolerance_db": 10.0}
_CYCLIC_LAYER_NAME, _CYCLIC_RADIUS = "locations", 0.55


def fit_model_familiarity(windows: np.ndarray, labels: np.ndarray, model: keras.Model) -> dict[str, Any]:
    """Return `ModelCard.familiarity` for the trained `model`, from its spectra and its features."""
    description = fit_familiarity(windows, labels)
    if model.name == "cyclic":
        description |= {name: max(description[name], value) for name, value in _CYCLIC_TOLERANCES.items()}
    features = fit_feature_prototypes(model, windows, labels)
    return description | ({"features": features} if features else {})


def fit_feature_prototypes(
    model: keras.Model, windows: np.ndarray, labels: np.ndarray
) -> dict[str, Any] | None:
    """Cluster each class's features, and separately those of its noisy copies that are classified correctly.

    Returns None if the model has no suitable features, or a class has too few windows.
    """
    is_cyclic, rng = model.name == "cyclic", np.random.default_rng(0)
    layer_name = _CYCLIC_LAYER_NAME if is_cyclic else HEAD_LAYER_NAME
    members = {
        y: rng.permutation(np.flatnonzero(labels == y))[: _FEATURE_WINDOWS[1]] for y in np.unique(labels)
    }
    tensor = _get_feature_tensor(model, layer_name)
    if tensor is None or (not is_cyclic and min(map(len, members.values())) < _FEATURE_WINDOWS[0]):
        return None
    extract = ForwardPass(
        keras.Model(model.inputs[0], {"features": tensor, "probabilities": model.outputs[0]})
    )
    groups = []
    for label, indices in members.items():
        groups.append(extract(x := windows[indices].astype("float32"))["features"])
        if not is_cyclic:
            gains = 10 ** (-rng.uniform(*_NOISE_SNR_DB, (len(x), 1, 1)) / 20)
            noise = gains * x.std(axis=1, keepdims=True) * rng.standard_normal(x.shape)
            noisy = extract((x + noise).astype("float32"))
            groups.append(noisy["features"][noisy["probabilities"].argmax(axis=1) == label])
    groups = [group.astype("float64") for group in groups]
    scale = float(np.linalg.norm(np.concatenate(groups), axis=1).mean())
    if not 0 < scale < np.inf:
        return None
    prototypes, radii = [], []
    for rows in (group / scale for group in groups if len(group) > 1):
        count = np.clip(len(rows) // _WINDOWS_PER_PROTOTYPE, 1, PROTOTYPES_PER_CLASS)
        prototypes.append(cluster_rows(rows, count, rng)[0])
        radius = FEATURE_TOLERANCE * np.quantile(vq(rows, prototypes[-1])[1], 0.9)
        radius = _CYCLIC_RADIUS / scale if is_cyclic else max(radius, 0.03)  # Far above rounding error.
        radii += [round(float(radius), 4)] * len(prototypes[-1])
    packed = base64.b64encode(np.concatenate(prototypes).astype("<f2").tobytes()).decode()
    return {
        "layer": layer_name,
        "head_norm": _compute_head_norm(model),
        "scale": scale,
        "prototypes": packed,
        "radii": radii,
    }


def get_described_features(model: keras.Model, description: dict[str, Any]) -> Any:
    """Return the symbolic features that `description` summarizes, or None.

    The result is also None if the weights have changed since, as `model.fit` changes them.
    """
    features = description.get("features", {})
    tensor = _get_feature_tensor(model, features["layer"]) if features else None
    is_current = tensor is not None and np.isclose(_compute_head_norm(model), features["head_norm"], 1e-6, 0)
    return tensor if is_current else None


def _get_feature_tensor(model: keras.Model, layer_name: str) -> Any:
    """Return the input of the head or the output of another layer, if it exists and is a small vector."""
    if not {layer_name, HEAD_LAYER_NAME} <= {layer.name for layer in model.layers}:
        return None
    layer = model.get_layer(layer_name)
    x = layer.input if layer_name == HEAD_LAYER_NAME else layer.output
    try:
        keras.Model(model.inputs[0], x)
    except ValueError:  # The layer is shared with another model, and this is its tensor in that one.
        return None
    return x if len(x.shape) == 2 and x.shape[1] <= _MAX_FEATURE_COUNT else None


def _compute_head_norm(model: keras.Model) -> float:
    return sum(float(np.abs(x).sum(dtype="float64")) for x in model.get_layer(HEAD_LAYER_NAME).get_weights())
