"""A Numba type for 16 float32 values in vector registers, and a matrix product that is built on it.

LLVM's automatic vectorizer does not handle loops over as few as 16 channels. It does translate an explicit
vector to the registers of any CPU: one of AVX-512, two of AVX2 or four of NEON.

Vectors exist only in compiled code. Loads and stores check no bounds, and need a contiguous last axis.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from bearing_zoo.backend.kernels.native import compile_native

LANES = 16
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ("contract",)  # Permits fused multiply-add, and keeps the semantics of NaN and infinity.
_intrinsic: Any = intrinsic  # Its annotations include the typing context, which callers do not pass.


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType(f"float32x{LANES}")
register_model(_VectorType)(lambda manager, vector: models.PrimitiveModel(manager, vector, _LLVM_VECTOR))


def is_vector_sequence(x: Any) -> bool:
    """Return whether the tensor `x` has the shape (batch, steps, a multiple of `LANES`)."""
    return len(x.shape) == 3 and x.shape[2] % LANES == 0


def _get_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    indices = cgutils.unpack_tuple(builder, arguments[1])
    indices = [context.cast(builder, *pair, types.intp) for pair in zip(indices, index_type, strict=True)]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(pointer, _LLVM_VECTOR.as_pointer())


@_intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """`load_vector(array, (i, j))` returns `array[i, j : j + LANES]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_pointer(context, builder, signature, arguments), align=4)

    return _VECTOR(array, index), generate_code


@_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`store_vector(array, (i, j), vector)` assigns `array[i, j : j + LANES]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _get_pointer(context, builder, signature, arguments), align=4)

    return types.void(array, index, _VECTOR), generate_code


def _define_operation(emit: Callable, result_type: Any, *operand_types: Any) -> Any:
    """Type an intrinsic that returns `emit(builder, *vectors)`, with scalar operands broadcast to vectors."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def broadcast_operand(value: Any, value_type: Any) -> Any:
            if value_type == _VECTOR:
                return value
            scalar = context.cast(builder, value, value_type, types.float32)
            vector = builder.insert_element(_LLVM_VECTOR(None), scalar, ir.IntType(32)(0))
            return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(None))

        return emit(builder, *map(broadcast_operand, arguments, signature.args))

    return result_type(*operand_types), generate_code


@_intrinsic
def fill_vector(_: Any, scalar: Any) -> Any:
    return _define_operation(lambda builder, vector: vector, _VECTOR, scalar)


@_intrinsic
def select_if_greater(_: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where(a > b, if_true, if_false)`."""

    def emit_select(builder: Any, a: Any, b: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), *choices)

    return _define_operation(emit_select, _VECTOR, a, b, if_true, if_false)


@_intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    def emit_sum(builder: Any, vector: Any) -> Any:
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _LLVM_VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, [ir.FloatType()(-0.0), vector], fastmath=("reassoc",))

    return _define_operation(emit_sum, types.float32, vector)


def _overload_operator(name: str, instruction: str) -> None:
    @_intrinsic
    def apply_operator(_: Any, a: Any, b: Any) -> Any:
        return _define_operation(
            lambda builder, *operands: getattr(builder, instruction)(*operands, flags=_FLAGS), _VECTOR, a, b
        )

    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        overload(function)(lambda a, b: (lambda a, b: apply_operator(a, b)) if _VECTOR in (a, b) else None)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _overload_operator(_name, _instruction)


@compile_native
def multiply_add(a: Any, b: Any, addend: Any, output: Any) -> None:
    """Compute `output[:] = a @ b + addend`, whose width must be a multiple of `LANES`.

    `a` may have any strides. `addend` is `output` itself, or has one row. A tile of four rows stays in
    registers. If the row count is no multiple of four, the last tile repeats the last row.
    """
    last_row, is_matrix = len(a) - 1, len(addend) > 1
    for i0 in range(0, len(a), 4):
        i1, i2, i3 = min(i0 + 1, last_row), min(i0 + 2, last_row), min(i0 + 3, last_row)
        for j in range(0, b.shape[1], LANES):
            sum0, sum1 = load_vector(addend, (i0 * is_matrix, j)), load_vector(addend, (i1 * is_matrix, j))
            sum2, sum3 = load_vector(addend, (i2 * is_matrix, j)), load_vector(addend, (i3 * is_matrix, j))
            for k in range(len(b)):
                row = load_vector(b, (k, j))
                sum0 += a[i0, k] * row
                sum1 += a[i1, k] * row
                sum2 += a[i2, k] * row
                sum3 += a[i3, k] * row
            store_vector(output, (i0, j), sum0)
            store_vector(output, (i1, j), sum1)
            store_vector(output, (i2, j), sum2)
            store_vector(output, (i3, j), sum3)


@compile_native
def add_rows(matrix: Any, total: Any) -> None:
    """Compute `total += matrix.sum(axis=0)`."""
    for j in range(0, len(total), LANES):
        partial_sum = fill_vector(0)
        for i in range(len(matrix)):
            partial_sum += load_vector(matrix, (i, j))
        store_vector(total, (j,), load_vector(total, (j,)) + partial_sum)


@compile_native
def compute_tanh(x: Any) -> Any:
    """Lambert's continued fraction with 12 terms, as one quotient. Its error is below 1e-6."""
    x = select_if_greater(x, 8, 8, select_if_greater(-8, x, -8, x))
    s = x * x
    numerator = ((((78 * s + 75075) * s + 18378360) * s + 1571349780) * s + 45831035250) * s + 316234143225
    denominator = ((((s + 3003) * s + 1351350) * s + 192972780) * s + 9820936125) * s + 151242416325
    return x * numerator / (denominator * s + 316234143225)


@compile_native
def compute_sigmoid(x: Any) -> Any:
    return 0.5 + 0.5 * compute_tanh(0.5 * x)


@compile_native
def compute_swish_derivative(x: Any) -> Any:
    sigmoid = compute_sigmoid(x)
    return sigmoid * (1 + x * (1 - sigmoid))
