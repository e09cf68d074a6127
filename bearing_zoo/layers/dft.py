"""The discrete Fourier transform as matrix products, which ONNX and LiteRT can run, unlike FFT operators."""

from typing import Any

import numpy as np
from keras import ops


def compute_dft(real: Any, imaginary: Any, fft_length: int, bin_count: int) -> tuple[Any, Any]:
    """Return the real and imaginary parts of the first `bin_count` bins of each row: `(rows, bin_count)`.

    `real` and `imaginary` (None for a real signal) are `(rows, length)`, and are padded with zeros to
    `fft_length`. All three sizes are powers of two. This is one Cooley-Tukey step: sample
    `stride * a + b` contributes to bin `c + radix * d`.
    """
    radix = 2 ** ((fft_length.bit_length() - 1) // 2)
    stride = fft_length // radix
    a, b, c, d = (np.arange(size) for size in (real.shape[1] // stride, stride, radix, bin_count // radix))
    parts = [real] if imaginary is None else [real, imaginary]
    parts = [ops.transpose(ops.reshape(part, (-1, len(a), stride)), (0, 2, 1)) for part in parts]
    real, imaginary = _multiply_complex(parts, np.exp(-2j * np.pi * np.outer(a, c) / radix))
    twiddle = np.exp(-2j * np.pi * np.outer(b, c) / fft_length).astype("complex64")
    parts = [real * twiddle.real - imaginary * twiddle.imag, real * twiddle.imag + imaginary * twiddle.real]
    parts = [ops.transpose(part, (0, 2, 1)) for part in parts]
    parts = _multiply_complex(parts, np.exp(-2j * np.pi * np.outer(b, d) / stride))
    real, imaginary = (ops.reshape(ops.transpose(part, (0, 2, 1)), (-1, bin_count)) for part in parts)
    return real, imaginary


def _multiply_complex(parts: list[Any], matrix: np.ndarray) -> list[Any]:
    """Multiply `parts`, a real and an optional imaginary `(rows, m, n)`, by the complex `matrix`."""
    blocks = [[matrix.real, matrix.imag], [-matrix.imag, matrix.real]][: len(parts)]
    rows = ops.reshape(ops.concatenate(parts, axis=2), (-1, len(parts) * len(matrix)))
    product = ops.matmul(rows, ops.convert_to_tensor(np.block(blocks).astype("float32")))
    return ops.split(ops.reshape(product, (-1, parts[0].shape[1], 2 * matrix.shape[1])), 2, axis=2)
