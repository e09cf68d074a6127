"""SavedModel, in the layout that TensorFlow Serving expects."""

import json
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from bearing_zoo.backend.runtime import METADATA_FILE, SIGNATURE, STAGE_PREFIX, load_savedmodel
from bearing_zoo.exporters.kernels import CONVOLUTION_KERNELS
from bearing_zoo.exporters.serving import ServingGraph

load_export = load_savedmodel


def write_graph(graph: ServingGraph, path: Path) -> None:
    archive = keras.export.ExportArchive()
    archive.track(graph.model)
    archive.add_endpoint(SIGNATURE, _split_batches(graph) if graph.max_batch_size else graph.traced_function)
    for name, stage in graph.stages.items():
        archive.add_endpoint(STAGE_PREFIX + name, stage.traced_function)

    def get_metadata() -> dict[str, Any]:
        values = {key: x if _is_tensor_like(x) else json.dumps(x) for key, x in graph.metadata.items()}
        return {key: tf.constant(value) for key, value in values.items() if value is not None}

    def repeat_metadata(request: Any) -> dict[str, Any]:
        return {key: tf.repeat(x[None], tf.size(request), axis=0) for key, x in get_metadata().items()}

    archive.add_endpoint("metadata", get_metadata, [])
    # TensorFlow Serving's REST API requires an input, and a batch axis on each output.
    archive.add_endpoint("describe", repeat_metadata, [tf.TensorSpec((None,), name="request")])
    archive.write_out(str(path), verbose=False)
    (path / "assets.extra").mkdir()
    (path / "assets.extra" / METADATA_FILE).write_text(json.dumps(graph.metadata))


def _is_tensor_like(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return len(types := set(map(type, items))) == 1 and types <= {str, int, float, type(None)}


def _split_batches(graph: ServingGraph) -> Any:
    """Return a function that runs the graph on slices of `max_batch_size` rows, several at a time."""
    function = graph.trace_with_kernels(CONVOLUTION_KERNELS).get_concrete_function()
    size = graph.max_batch_size

    def run_slices(*inputs: Any) -> dict[str, Any]:
        count = tf.maximum(-(-tf.shape(inputs[0])[0] // size), 1)

        def run_slice(index: Any, arrays: dict[str, Any]) -> tuple:
            outputs = function(*(x[index * size : (index + 1) * size] for x in inputs))
            return index + 1, {name: array.write(index, outputs[name]) for name, array in arrays.items()}

        arrays = {
            name: tf.TensorArray(x.dtype, count, element_shape=x.shape, infer_shape=False)
            for name, x in function.structured_outputs.items()
        }
        _, arrays = tf.while_loop(lambda index, _: index < count, run_slice, (0, arrays))
        return {name: array.concat() for name, array in arrays.items()}

    return tf.function(run_slices, input_signature=graph.input_specs, autograph=False)
