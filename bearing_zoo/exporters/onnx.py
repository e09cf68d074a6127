"""ONNX, with the metadata and the stages as JSON in the model's properties."""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx

from bearing_zoo.backend.kernel_dispatch import LayerCall
from bearing_zoo.backend.runtime import STAGE_PREFIX, InferenceModel, load_onnx
from bearing_zoo.exporters import kernels
from bearing_zoo.exporters.serving import ServingGraph

OPSET = 17
_MIN_GATHERED_ROWS = 4096
_CONDITIONAL_GATHER = """conditional_gather () => () {{
    "{output}/one" = Constant<value_ints = [1]>()
    "{output}/any" = Constant<value_ints = [-1]>()
    "{output}/width" = Shape<start = 1>("{data}")
    "{output}/is_column" = Equal("{output}/width", "{output}/one")
    "{output}" = If("{output}/is_column") <
        then_branch = one_column () => (float[?, ?] column) {{
            flat = Reshape("{data}", "{output}/any")
            elements = GatherElements(flat, "{indices}")
            column = Unsqueeze(elements, "{output}/one")
        }},
        else_branch = many_columns () => (float[?, ?] columns) {{ columns = Gather("{data}", "{indices}") }}
    >
}}"""


def write_graph(graph: ServingGraph, path: Path) -> None:
    model, properties = _convert_graph(graph), dict(graph.metadata)
    for name, stage in graph.stages.items():
        content = b"" if stage.function is graph.function else _convert_graph(stage).SerializeToString()
        properties[STAGE_PREFIX + name] = base64.b64encode(content).decode()
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in properties.items()})
    path.write_bytes(model.SerializeToString())


def load_export(path: Path) -> InferenceModel:
    return load_onnx(path.read_bytes())


def _convert_graph(graph: ServingGraph) -> onnx.ModelProto:
    function = graph.trace_with_kernels([*kernels.CONVOLUTION_KERNELS, _apply_onnx_gru])
    handlers: dict[str, Any] = {"PyFuncStateless": (_convert_gru, [])}
    model, _ = tf2onnx.convert.from_function(
        function, graph.input_specs, opset=OPSET, custom_op_handlers=handlers
    )
    _rewrite_row_gathers(model)
    model.graph.output.sort(key=lambda output: output.name != "probabilities")  # For positional access.
    if graph.max_batch_size:
        _wrap_in_batch_loop(model.graph, graph.max_batch_size)
    return model


def _apply_onnx_gru(call: LayerCall) -> Any:
    """Emit a placeholder operation for ONNX's own GRU, which tf2onnx would otherwise write as a loop."""
    if not (weights := call.get_gru_weights()):
        return None
    with tf.init_scope():
        kernel, recurrent, bias = (np.stack(pair) for pair in weights)
    steps, units = call.x.shape[1], recurrent.shape[1]
    operands = [kernel.swapaxes(1, 2), recurrent.swapaxes(1, 2), bias.reshape(2, -1)]
    (states,) = tf.raw_ops.PyFuncStateless(
        input=[tf.transpose(call.x, (1, 0, 2)), *map(tf.constant, operands)], token="GRU", Tout=[tf.float32]
    )
    states.set_shape((steps, 2, None, units))
    return tf.reshape(tf.transpose(states, (2, 0, 1, 3)), (-1, steps, 2 * units))


def _convert_gru(graph: Any, node: Any, *_: Any) -> None:
    if node.get_attr_str("token") != "GRU":
        raise ValueError("the model calls a Python function")
    node.type = "GRU"
    node.attr.clear()
    node.set_attr("hidden_size", graph.get_shape(node.input[2])[2])
    node.set_attr("direction", "bidirectional")
    node.set_attr("linear_before_reset", 1)


def _rewrite_row_gathers(model: onnx.ModelProto) -> None:
    """Make each Gather of many constant rows of a matrix select GatherElements if the matrix has one column.

    ONNX Runtime's Gather has a fixed cost for each row. GatherElements is five times as fast for one column,
    but slower for many, and the column count can depend on the batch size.
    """
    graph = model.graph
    constants = {x.name for x in graph.initializer if len(x.dims) == 1 and x.dims[0] >= _MIN_GATHERED_ROWS}
    types = {x.name: x.type.tensor_type for x in onnx.shape_inference.infer_shapes(model).graph.value_info}
    matrices = {
        name for name, x in types.items() if (len(x.shape.dim), x.elem_type) == (2, onnx.TensorProto.FLOAT)
    }
    for index, node in reversed(list(enumerate(graph.node))):
        gathers_rows = node.op_type == "Gather" and not any(axis.i for axis in node.attribute)
        if gathers_rows and node.input[0] in matrices and node.input[1] in constants:
            names = {"data": node.input[0], "indices": node.input[1], "output": node.output[0]}
            del graph.node[index]
            for replacement in reversed(onnx.parser.parse_graph(_CONDITIONAL_GATHER.format(**names)).node):
                graph.node.insert(index, replacement)


def _wrap_in_batch_loop(graph: onnx.GraphProto, batch_size: int) -> None:
    """Move the nodes of `graph` into a SequenceMap over slices of its inputs of at most `batch_size` rows."""
    body = onnx.compose.add_prefix_graph(graph, "batch/")
    inputs, outputs = ([value.name for value in values] for values in (graph.input, graph.output))
    make_node: Any = onnx.helper.make_node
    nodes = [
        make_node("Constant", [], ["batch_size"], value_int=batch_size),
        *(make_node("SplitToSequence", [name, "batch_size"], [f"{name}/batches"]) for name in inputs),
        make_node("SequenceMap", *([f"{name}/batches" for name in x] for x in (inputs, outputs)), body=body),
        *(make_node("ConcatFromSequence", [f"{name}/batches"], [name], axis=0) for name in outputs),
    ]
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
    graph.node.extend(nodes)
