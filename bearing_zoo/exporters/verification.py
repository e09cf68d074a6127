"""Comparison of an exported graph with the Keras model that it was converted from."""

from typing import TYPE_CHECKING

import numpy as np

from bearing_zoo.backend.runtime import Arrays, InferenceModel
from bearing_zoo.errors import InputError

if TYPE_CHECKING:
    from bearing_zoo.exporters.serving import ServingGraph

INT8_TOLERANCE = 0.03


def verify_export(graph: "ServingGraph", export: InferenceModel, int8: bool) -> float:
    """Compare `export` with `graph` on the probe inputs, stage by stage. Return the main graph's error."""
    differences = []
    for part, function in [(graph, export.run), *((x, export.stages[n]) for n, x in graph.stages.items())]:
        names, batches = [spec.name for spec in part.input_specs], part.probe_inputs
        expected = _concatenate_outputs([part.traced_function(*map(batch.get, names)) for batch in batches])
        actual = _concatenate_outputs([function(**batch) for batch in batches])
        differences.append(
            compare_outputs(expected, actual, INT8_TOLERANCE if int8 else part.tolerance, int8)
        )
    return differences[0]


def compare_outputs(expected: Arrays, actual: Arrays, tolerance: float, average_rows: bool = False) -> float:
    """Return the maximum error over all outputs, or raise `InputError` if it exceeds `tolerance`.

    An output's error is relative to its largest magnitude if that exceeds 1. With `average_rows`, each row's
    maximum error is averaged: quantization may change the class of a row near a decision boundary, and the
    mean approximates the fraction of rows that change.
    """
    shapes = [{name: x.shape for name, x in outputs.items()} for outputs in (actual, expected)]
    if shapes[0] != shapes[1]:
        raise InputError(f"its outputs are {shapes[0]}, but the Keras model's are {shapes[1]}")
    errors = [
        np.abs(actual[name] - x).reshape(len(x), -1).max(axis=1) / max(np.abs(x).max(), 1)
        for name, x in expected.items()
    ]
    difference = float(np.max(np.mean(errors, axis=1) if average_rows else errors))
    if not difference <= tolerance:
        raise InputError(
            f"it differs from the Keras model by {difference:.2g}, above tolerance {tolerance:g}"
        )
    return difference


def _concatenate_outputs(batches: list[Arrays]) -> Arrays:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
