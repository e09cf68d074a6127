"""LiteRT with built-in operators only and a batch size of 1, in float32 or with int8 layers."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from ai_edge_litert.tools import flatbuffer_utils

from bearing_zoo.backend.runtime import METADATA_FILE, STAGE_PREFIX, load_litert
from bearing_zoo.exporters import kernels
from bearing_zoo.exporters.serving import ServingGraph

_QUANTIZED_OPERATORS = ("FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D")
load_export = load_litert


def write_graph(graph: ServingGraph, path: Path, int8: bool = False) -> None:
    path.write_bytes(_convert_graph(graph, int8))
    with zipfile.ZipFile(path, "a") as archive:  # LiteRT's convention for a model's associated files.
        archive.writestr(METADATA_FILE, json.dumps(graph.metadata))
        for name, stage in graph.stages.items():
            archive.writestr(STAGE_PREFIX + name, _convert_graph(stage, False), zipfile.ZIP_DEFLATED)


def _convert_graph(graph: ServingGraph, int8: bool) -> bytes:
    # Winograd's output transform would amplify the rounding errors of int8 weights.
    selected = kernels.DIRECT_KERNELS if int8 else kernels.CONVOLUTION_KERNELS
    serve = graph.trace_with_kernels([*selected, kernels.apply_unrolled_gru]).python_function
    # Recurrent layers convert to built-in operators only with a fixed batch size.
    specs = [tf.TensorSpec((1, *spec.shape[1:]), spec.dtype, spec.name) for spec in graph.input_specs]
    function = tf.function(serve, autograph=False).get_concrete_function(*specs)
    variable_owner = tf.Module()
    variable_owner.weights = [variable.value for variable in graph.model.variables]

    def convert_function(optimizations: list) -> Any:
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function], variable_owner)
        converter.optimizations = optimizations
        return flatbuffer_utils.convert_bytearray_to_object(converter.convert())

    # Dynamic-range quantization needs no calibration data, which might not match the user's machine.
    model = convert_function([tf.lite.Optimize.DEFAULT] if int8 else [])
    if int8:
        _restore_float_weights(
            model, convert_function([]), [*graph.unquantized_layers, kernels.FLOAT32_SCOPE]
        )
    outputs = sorted(model.signatureDefs[0].outputs, key=lambda output: output.name != b"probabilities")
    model.subgraphs[0].outputs = [output.tensorIndex for output in outputs]  # For positional access.
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _restore_float_weights(quantized: Any, original: Any, layer_names: Sequence[str]) -> None:
    """Undo the quantization of the layers in `layer_names`, because the converter cannot exclude any.

    The rounding error of an int8 Fourier transform would exceed the weak bands of a spectrum.
    """
    # TensorFlow appends a number to a name scope that is opened twice.
    scopes = [rf"\b{re.escape(name)}(_\d+)?/" for name in layer_names]
    for (name, tensor), (_, source) in zip(*map(_iterate_weights, (quantized, original)), strict=True):
        if tensor.type != source.type and any(re.search(scope, name) for scope in scopes):
            tensor.type, tensor.quantization = source.type, None
            quantized.buffers[tensor.buffer].data = original.buffers[source.buffer].data


def _iterate_weights(model: Any) -> Iterator[tuple[str, Any]]:
    """Yield each quantizable operator's output name, which contains its layer's, and its weight tensor."""
    for subgraph in model.subgraphs:
        tensors = subgraph.tensors
        for operator in subgraph.operators:
            if flatbuffer_utils.opcode_to_name(model, operator.opcodeIndex) in _QUANTIZED_OPERATORS:
                yield tensors[operator.outputs[0]].name.decode(), tensors[operator.inputs[1]]
