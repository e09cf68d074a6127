"""Loading a diagnosis model as a function from a recording to its findings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bearing_zoo.backend.runtime import InferenceModel
from bearing_zoo.errors import InputError
from bearing_zoo.presets import ModelSource
from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.speed_profile import Speed
from bearing_zoo.tasks.diagnosis.narrowband.analysis import analyze_recording
from bearing_zoo.tasks.diagnosis.narrowband.stages import Stages
from bearing_zoo.tasks.diagnosis.result import Findings
from bearing_zoo.tasks.inference_model import load_inference_model

PRESET = "narrowband.multirig"
Analyzer = Callable[[Recording, Speed, Sequence[FaultOrders]], Findings]


def load_analyzer(source: ModelSource) -> Analyzer:
    """Load a preset, a `.keras` file, an export or a Keras model."""
    model = load_inference_model(source, "diagnosis", _adapt_keras_model)
    if model.stages:
        return partial(analyze_recording, Stages.from_inference_model(model))
    if not hasattr(model.run, "layers"):
        raise InputError(f"{source}: an exported envelope model lacks the evidence. Use its .keras file.")
    from bearing_zoo.tasks.diagnosis.envelope.findings import collect_findings

    return partial(collect_findings, model.run)


def _adapt_keras_model(model: Any) -> InferenceModel:
    from bearing_zoo.tasks.diagnosis.serving import create_inference_model  # Imports TensorFlow.

    return create_inference_model(model)
