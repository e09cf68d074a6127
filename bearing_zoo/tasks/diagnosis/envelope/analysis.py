"""Running the `envelope` model over a recording, with its intermediate results."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import keras
import numpy as np
import tensorflow as tf

from bearing_zoo.models.envelope import (
    EVIDENCE_LAYER_NAME,
    JUDGE_LAYER_NAME,
    SPECTRA_LAYER_NAME,
    SPEED_LAYER_NAME,
)
from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.simulation.machines import MAX_SEGMENT_SAMPLES, REVOLUTION_RANGE

MIN_SAMPLES = 512
_GRAPHS: WeakKeyDictionary[keras.Model, Callable] = WeakKeyDictionary()


class SegmentAnalysis(NamedTuple):
    """The outputs of the model's layers for one segment, as their docstrings describe them."""

    segment: slice
    ratio: np.ndarray
    revolutions: float
    speed: float
    support: float
    features: np.ndarray
    located_orders: np.ndarray
    scores: np.ndarray
    logits: np.ndarray


def count_revolutions(recording: Recording, rpm: float) -> float:
    return recording.seconds * rpm / 60


def split_into_segments(
    recording: Recording, rpm: float, max_revolutions: float = REVOLUTION_RANGE[1]
) -> list[slice]:
    """Return the fewest equal segments that are no longer than those that the preset was trained on."""
    sample_count = len(recording.signal)
    revolutions = count_revolutions(recording, rpm)
    count = math.ceil(max(revolutions / max_revolutions, sample_count / MAX_SEGMENT_SAMPLES))
    return [slice(sample_count * i // count, sample_count * (i + 1) // count) for i in range(count)]


def analyze_segments(
    model: keras.Model,
    recording: Recording,
    rpm: float,
    orders: FaultOrders,
    segments: list[slice] | None = None,
) -> Iterator[SegmentAnalysis]:
    """Analyze one segment at a time, so that memory does not grow with the recording."""
    graph = _get_traced_graph(model)
    for segment in segments or split_into_segments(recording, rpm):
        signal = recording.signal[segment]
        signal = np.pad(signal, (0, max(MIN_SAMPLES - len(signal), 0)), "edge")
        outputs = graph(create_model_inputs(signal, recording.sample_rate, rpm, orders))
        yield SegmentAnalysis(segment, *(output.numpy()[0] for output in outputs))


def create_model_inputs(
    signal: np.ndarray, sample_rate: float, rpm: float, orders: FaultOrders
) -> dict[str, Any]:
    """Return the model's inputs for a batch of one signal."""
    values = {"signal": signal, "sample_rate": sample_rate, "rpm": rpm, "orders": orders}
    return {name: tf.constant(np.asarray(value, "float32")[None]) for name, value in values.items()}


def create_input_signature(model: keras.Model) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec(tensor.shape, name=name) for name, tensor in model.input.items()}


def _get_traced_graph(model: keras.Model) -> Callable:
    """Return the cached graph, which is traced once for each model and accepts any signal length."""
    if model not in _GRAPHS:
        ratio, _, revolutions = model.get_layer(SPECTRA_LAYER_NAME).output
        outputs = [
            ratio,
            revolutions,
            *model.get_layer(SPEED_LAYER_NAME).output,
            *model.get_layer(EVIDENCE_LAYER_NAME).output,
        ]
        layers, judge = keras.Model(model.input, outputs), model.get_layer(JUDGE_LAYER_NAME)

        def run_layers(inputs: dict[str, Any]) -> list[Any]:
            results = layers(inputs)
            return [*results, judge(results[4])]

        _GRAPHS[model] = tf.function(
            run_layers, input_signature=[create_input_signature(model)], autograph=False
        )
    return _GRAPHS[model]
