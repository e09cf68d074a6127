"""The serving graph of a diagnosis model: its signal processing, and the stages that `diagnose` calls."""

from collections import defaultdict
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from bearing_zoo.backend.runtime import Arrays, InferenceModel
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.exporters.serving import ServingGraph
from bearing_zoo.models.card import model_card
from bearing_zoo.models.narrowband import get_stages
from bearing_zoo.signal.fault_orders import BEARINGS
from bearing_zoo.signal.speed_profile import SpeedProfile
from bearing_zoo.simulation.machines import sample_machine
from bearing_zoo.tasks.diagnosis.envelope.analysis import create_model_inputs
from bearing_zoo.tasks.diagnosis.narrowband.segments import analyze_segments
from bearing_zoo.tasks.diagnosis.narrowband.stages import Stages, trace_stages

_INPUT_NAMES = ("signal", "sample_rate", "rpm", "orders")
_PROBE_COUNT = 3
_STAGE_TOLERANCE = 1e-3  # The spectra's floors are differences of float32 cumulative sums.


def create_serving_graph(model: keras.Model) -> ServingGraph:
    """Describe the export of `model`, which is verified on simulated machines."""

    def serve(signal: Any, sample_rate: Any, rpm: Any, orders: Any) -> dict[str, Any]:
        inputs = dict(zip(_INPUT_NAMES, (signal, sample_rate, rpm, orders), strict=True))
        return {"probabilities": model(inputs)}

    probes = [
        create_model_inputs(m.recording.signal, m.recording.sample_rate, m.stated_rpm, m.orders)
        for m in map(sample_machine, range(_PROBE_COUNT))
    ]
    specs = [tf.TensorSpec(model.input[name].shape, name=name) for name in _INPUT_NAMES]
    stages = _create_stage_graphs(model) if model_card(model).architecture == "narrowband" else {}
    return ServingGraph(
        model, serve, specs, _create_metadata(model), probes, formats=["savedmodel"], stages=stages
    )


def create_inference_model(model: keras.Model) -> InferenceModel:
    """Return `model` itself as the main function, and its stages, which follow its weights."""
    stages = trace_stages(model) if model_card(model).architecture == "narrowband" else None
    functions = (
        {name: partial(_call_stage, getattr(stages, name)) for name in stages._fields[:-1]} if stages else {}
    )
    return InferenceModel(_create_metadata(model), model, functions)


def _call_stage(function: Any, /, **inputs: Any) -> Arrays:
    return function(inputs)


def _create_metadata(model: keras.Model) -> dict[str, Any]:
    card = model_card(model)
    thresholds = {f"{name}_threshold": x for name, x in card.training.get("thresholds", {}).items()}
    return {
        "task": card.task,
        "architecture": card.architecture,
        "class_names": card.class_names,
    } | thresholds


def _create_stage_graphs(model: keras.Model) -> dict[str, ServingGraph]:
    """Describe each stage. Its probe inputs are those that it receives for two simulated faults."""
    probes: dict[str, list[Arrays]] = defaultdict(list)
    graphs = {name: _create_stage_graph(stage, probes[name]) for name, stage in get_stages(model).items()}

    def record_inputs(name: str, /, **inputs: Any) -> Arrays:
        probes[name].append({spec.name: inputs[spec.name] for spec in graphs[name].input_specs})
        return {key: x.numpy() for key, x in graphs[name].traced_function(*probes[name][-1].values()).items()}

    recorder = InferenceModel({}, model, {name: partial(record_inputs, name) for name in graphs})
    stages, profile = Stages.from_inference_model(recorder), SpeedProfile.from_constant(1797, 0, 2)
    for label in ("inner_007", "outer_021"):
        next(analyze_segments(stages, simulate_rig_recording(label, 0), profile, BEARINGS["6205"]))
    return graphs


def _create_stage_graph(stage: keras.Model, probes: list[Arrays]) -> ServingGraph:
    def serve(*inputs: Any) -> dict[str, Any]:
        return stage(dict(zip(stage.input, inputs, strict=True)))

    specs = [tf.TensorSpec(x.shape, name=name) for name, x in stage.input.items()]
    return ServingGraph(
        stage, serve, specs, {}, probes, formats=["savedmodel", "onnx"], tolerance=_STAGE_TOLERANCE
    )
