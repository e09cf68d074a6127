"""Execution of exported graphs. ONNX and LiteRT files run without importing TensorFlow or Keras."""

import base64
import json
import math
import os
import zipfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bearing_zoo.utils.optional_imports import import_extra

SIGNATURE = "serving_default"
STAGE_PREFIX = "stage_"  # Of a stage's ONNX property, LiteRT archive entry or SavedModel signature.
METADATA_FILE = "metadata.json"
_BATCH_ELEMENTS = 16_384  # Input values in one batch, so that its activations stay in the CPU's cache.
_MAX_THREADS = 8

Arrays = dict[str, np.ndarray]
GraphFunction = Callable[..., Arrays]


@dataclass(frozen=True)
class InferenceModel:
    """A serving graph in any runtime. Its functions map named float32 batches to named outputs.

    Attributes:
        metadata: The graph's metadata.
        run: The graph's main function.
        stages: The functions of the graph's stages. Each ignores the inputs that it does not declare.
    """

    metadata: dict[str, Any]
    run: GraphFunction
    stages: Mapping[str, GraphFunction] = field(default_factory=dict)


def get_thread_count() -> int:
    return int(os.environ.get("TF_NUM_INTRAOP_THREADS", 0)) or os.cpu_count() or 1


def map_batches(function: Callable[[Arrays], Arrays], inputs: Arrays, batch_size: int) -> Arrays:
    """Apply `function` to consecutive batches of `inputs` in threads, and concatenate its outputs."""
    row_count = len(next(iter(inputs.values())))

    def run_batch(start: int) -> Arrays:
        rows = slice(start, start + batch_size)
        return function({name: np.ascontiguousarray(x[rows], np.float32) for name, x in inputs.items()})

    starts = range(0, max(row_count, 1), batch_size)
    thread_count = get_thread_count()
    if min(thread_count, len(starts)) == 1:
        outputs = list(map(run_batch, starts))
    else:
        with ThreadPoolExecutor(min(thread_count, _MAX_THREADS)) as pool:
            outputs = list(pool.map(run_batch, starts))
    return {name: np.concatenate([output[name] for output in outputs]) for name in outputs[0]}


def load_onnx(content: bytes) -> InferenceModel:
    """Load a serialized ONNX export. A stage's session is created on its first call."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Batches run in parallel, which scales better than their operators.
    options.log_severity_level = 4
    create_session = cache(partial(onnxruntime.InferenceSession, providers=["CPUExecutionProvider"]))

    def run_graph(graph: bytes, /, **inputs: np.ndarray) -> Arrays:
        session = create_session(graph, options)
        inputs = {spec.name: inputs[spec.name] for spec in session.get_inputs()}
        names = [spec.name for spec in session.get_outputs()]
        batch_size = max(_BATCH_ELEMENTS // sum(math.prod(x.shape[1:]) for x in inputs.values()), 1)
        return map_batches(lambda x: dict(zip(names, session.run(names, x), strict=True)), inputs, batch_size)

    properties = create_session(content, options).get_modelmeta().custom_metadata_map
    metadata = {key: json.loads(value) for key, value in properties.items()}
    stages = {
        name: partial(run_graph, base64.b64decode(metadata.pop(key)) or content)  # Empty: the main graph.
        for name, key in _find_stages(metadata).items()
    }
    return InferenceModel(metadata, partial(run_graph, content), stages)


def load_litert(path: Path) -> InferenceModel:
    interpreter_class = import_extra("ai_edge_litert.interpreter", "litert").Interpreter

    def create_function(content: bytes) -> GraphFunction:
        def create_runner() -> Any:
            return interpreter_class(model_content=content).get_signature_runner(SIGNATURE)

        idle_runners = [create_runner()]  # An interpreter serves one thread at a time.
        names = list(idle_runners[0].get_input_details())

        def run_row(inputs: Arrays) -> Arrays:
            try:
                runner = idle_runners.pop()
            except IndexError:
                runner = create_runner()
            outputs = runner(**inputs)
            idle_runners.append(runner)
            return outputs

        return lambda **inputs: map_batches(run_row, {name: inputs[name] for name in names}, 1)

    with zipfile.ZipFile(path) as archive:
        metadata = json.loads(archive.read(METADATA_FILE))
        stages = {name: archive.read(key) for name, key in _find_stages(archive.namelist()).items()}
    functions = {name: create_function(content) for name, content in stages.items()}
    return InferenceModel(metadata, create_function(path.read_bytes()), functions)


def load_savedmodel(path: Path) -> InferenceModel:
    import tensorflow as tf

    model = tf.saved_model.load(str(path))

    def run_signature(key: str, /, **inputs: np.ndarray) -> Arrays:
        signature = model.signatures[key]
        names = signature.structured_input_signature[1]
        outputs = signature(**{name: tf.constant(inputs[name], tf.float32) for name in names})
        return {name: x.numpy() for name, x in outputs.items()}

    metadata = json.loads((path / "assets.extra" / METADATA_FILE).read_bytes())
    stages = {name: partial(run_signature, key) for name, key in _find_stages(model.signatures).items()}
    return InferenceModel(metadata, partial(run_signature, SIGNATURE), stages)


def _find_stages(keys: Any) -> dict[str, str]:
    return {key.removeprefix(STAGE_PREFIX): key for key in keys if key.startswith(STAGE_PREFIX)}
