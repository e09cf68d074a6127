"""Signal arithmetic that several layers share."""

import math
from typing import Any

import numpy as np
from keras import ops

POWER_EPSILON = 1e-20  # A power. It keeps roots and their gradients finite on a window of zeros.


def compute_safe_sqrt(power: Any) -> Any:
    return ops.sqrt(power + POWER_EPSILON)


def normalize_rms(x: Any) -> Any:
    """Scale each item of a `(batch, a, b)` tensor to a mean square of one."""
    return x * ops.rsqrt(ops.mean(ops.square(x), axis=(1, 2), keepdims=True) + POWER_EPSILON)


def compute_power_spectrum(windows: Any, oversampling: int = 1) -> Any:
    """Return squared DFT magnitudes: `(batch, n, 1)` to `(batch, n / 2)`, for n an even square such as 1,024.

    With `oversampling`, there are that many times the bins, as if the window were padded with zeros.

    This is one Cooley-Tukey step written as matrix products, because FFT operators do not survive
    export to ONNX or LiteRT. Sample `side * a + b` and bin `c + side * d` are folded into squares.
    """
    n = windows.shape[1]
    side = math.isqrt(n)
    if side * side != n or side % 2:
        raise ValueError(f"The window length must be an even square, such as 1024. Received: {n}")
    index, fine_index = np.arange(side), np.arange(side * oversampling) / oversampling
    first_dft = np.exp(-2j * np.pi * np.outer(index, fine_index) / side)
    twiddle = np.exp(-2j * np.pi * np.outer(index, fine_index) / n)
    second_dft = first_dft[:, : len(fine_index) // 2 : oversampling]

    def to_tensor(array: np.ndarray) -> Any:
        return ops.convert_to_tensor(array.astype("float32"))

    def multiply_complex(x: Any, matrix: np.ndarray) -> Any:
        product = ops.matmul(ops.reshape(x, (-1, len(matrix))), to_tensor(matrix))
        return ops.split(ops.reshape(product, (-1, x.shape[1], matrix.shape[1])), 2, axis=2)

    columns = ops.transpose(ops.reshape(windows, (-1, side, side)), (0, 2, 1))
    real, imag = multiply_complex(columns, np.hstack([first_dft.real, first_dft.imag]))
    cos, sin = to_tensor(twiddle.real), to_tensor(twiddle.imag)
    rotated = ops.concatenate([real * cos - imag * sin, real * sin + imag * cos], axis=1)
    matrix = np.block([[second_dft.real, second_dft.imag], [-second_dft.imag, second_dft.real]])
    real, imag = multiply_complex(ops.transpose(rotated, (0, 2, 1)), matrix)
    return ops.reshape(ops.transpose(real * real + imag * imag, (0, 2, 1)), (-1, n * oversampling // 2))
