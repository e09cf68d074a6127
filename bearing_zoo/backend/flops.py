"""Floating-point operation counts."""

import math

import keras
import tensorflow as tf


def count_flops(model: keras.Model) -> int:
    """Return twice the multiply-adds of all matrix products and convolutions for one window."""
    function = tf.function(lambda x: model(x), autograph=False)
    graph = function.get_concrete_function(tf.zeros((1, *model.input_shape[1:]))).graph
    total = 0
    for op in (op for op in graph.get_operations() if "_cell" not in op.name):
        if op.type == "Conv2D":
            contracted_size = math.prod(op.inputs[1].shape[:-1])
        elif op.type in ("MatMul", "BatchMatMulV2"):
            is_transposed = op.get_attr("transpose_a" if op.type == "MatMul" else "adj_x")
            contracted_size = op.inputs[0].shape[-2 if is_transposed else -1]
        elif op.type == "Einsum":
            operands, result = op.get_attr("equation").decode().split("->")
            sizes = zip(operands.split(",")[0], op.inputs[0].shape, strict=True)
            contracted_size = math.prod(size for axis, size in sizes if axis not in result)
        else:
            continue
        total += contracted_size * math.prod(op.outputs[0].shape)
    for layer in model.layers:  # A recurrent cell's products, skipped above, repeat at each step.
        if isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
            kernel_size = sum(math.prod(w.shape) for w in layer.weights if "kernel" in w.name)
            total += layer.input.shape[1] * kernel_size
    return 2 * total
