"""Statistics of a model's training windows, for out-of-distribution detection."""

import warnings
from typing import Any

import numpy as np
from keras import ops
from scipy.cluster.vq import kmeans2

from bearing_zoo.layers.familiarity_score import (
    compute_expected_level,
    compute_signature,
    normalize_rows,
    pack_prototypes,
)

WINDOWS_PER_CLASS = 400
PROTOTYPES_PER_CLASS = 8  # One class can hold several loads, speeds or machines.
SHAPE_TOLERANCE = (0.28, 0.7)  # Minimum and maximum of 1 - correlation. A larger one accepts noise.
LEVEL_TOLERANCE_DB = 10.0  # Half way from g to m/s².
FLATNESS_TOLERANCE_DB = 6.0


def fit_familiarity(windows: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """Summarize clean training `windows` for `ModelCard.familiarity` and `FamiliarityScore`.

    Few or dissimilar windows give wide tolerances.
    """
    rng = np.random.default_rng(0)
    signatures, clusters = [], []
    for index, label in enumerate(np.unique(labels)):
        indices = rng.permutation(np.flatnonzero(labels == label))[:WINDOWS_PER_CLASS]
        parts = compute_signature(ops.convert_to_tensor(windows[indices].astype(np.float32)))
        signatures.append([ops.convert_to_numpy(part) for part in parts])
        clusters.append(
            cluster_rows(signatures[-1][0], PROTOTYPES_PER_CLASS, rng)[1] + index * PROTOTYPES_PER_CLASS
        )
    shapes, levels, flatness = map(np.concatenate, zip(*signatures, strict=True))
    all_clusters = np.concatenate(clusters)
    members = all_clusters[:, None] == np.unique(all_clusters)
    sums, prototype_levels = members.T @ shapes, members.T @ levels / members.sum(axis=0)

    # Leave-one-out: each window is compared with its prototype computed without it.
    correlations = shapes @ normalize_rows(sums).T
    correlations[members] = np.sum(normalize_rows(members @ sums - shapes) * shapes, axis=1)
    shape_errors = 1 - correlations.max(axis=1)
    level_errors = abs(levels - ops.convert_to_numpy(compute_expected_level(correlations, prototype_levels)))
    statistics = {
        "shape_tolerance": min(SHAPE_TOLERANCE[0] + 1.2 * np.quantile(shape_errors, 0.9), SHAPE_TOLERANCE[1]),
        "level_tolerance_db": max(LEVEL_TOLERANCE_DB, 1.5 * np.quantile(level_errors, 0.9)),
        "flatness_db": np.min(members.T @ flatness / members.sum(axis=0)),
        "flatness_tolerance_db": FLATNESS_TOLERANCE_DB,
    }
    return {
        "shapes": pack_prototypes(sums),
        "levels_db": [round(level, 2) for level in prototype_levels.tolist()],
        **{name: round(float(value), 3) for name, value in statistics.items()},
    }


def cluster_rows(rows: np.ndarray, max_count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the centroids of the nonempty clusters, and each row's cluster number."""
    count = min(max_count, len(np.unique(rows.round(3), axis=0)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        centroids, clusters = kmeans2(rows.astype(np.float64), count, minit="++", seed=rng)
    return centroids[np.unique(clusters)], clusters
