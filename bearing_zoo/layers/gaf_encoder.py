"""The Gram denoiser of the GMNR paper."""

from typing import Any

import keras
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.signal_ops import normalize_rms


@keras.saving.register_keras_serializable("bearing_zoo")
class GAFEncoder(Float32Layer):
    """Folds a window into a matrix X and returns `(X Xt) X (Xt X)`, unfolded (GMNR, Equations 1-2).

    The product raises each singular value to the fifth power, which emphasizes what repeats from row to row.
    Input and output are scaled to unit RMS. The name is the paper's; there is no angular field.

    Args:
        rows: int, default 32. The number of rows of X. It must divide the window length.
        reduction: str or None, default None, which returns every sample. `"first_half"` returns the first
            half of the samples, which is the first row if `rows=2`. `"decimate"` returns every second
            sample, which is the first column if X has two.

    Shapes: `(batch, samples, 1)` in and out, or `(batch, samples / 2, 1)` out with a `reduction`.

    Examples:
        >>> tuple(GAFEncoder(rows=2, reduction="first_half")(keras.ops.ones((2, 1024, 1))).shape)
        (2, 512, 1)
    """

    def __init__(self, rows: int = 32, reduction: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if reduction not in (None, "first_half", "decimate"):
            raise ValueError(f"`reduction` must be first_half, decimate or None. Received: {reduction}")
        self.rows = rows
        self.reduction = reduction

    def build(self, input_shape: tuple) -> None:
        if len(input_shape) != 3 or self.rows < 1 or input_shape[1] % self.rows or input_shape[2] != 1:
            raise ValueError(f"Expected (batch, a multiple of rows={self.rows}, 1). Received: {input_shape}")

    def call(self, windows: Any) -> Any:
        sample_count = windows.shape[1]
        column_count = sample_count // self.rows
        x = normalize_rms(ops.reshape(windows, (-1, self.rows, column_count)))
        transposed = ops.transpose(x, (0, 2, 1))
        # The product is associative, so the smaller of the two Gram matrices is sufficient.
        if self.rows <= column_count:
            gram = ops.matmul(x, transposed)
            product = ops.matmul(gram, ops.matmul(gram, x))
        else:
            gram = ops.matmul(transposed, x)
            product = ops.matmul(ops.matmul(x, gram), gram)
        outputs = ops.reshape(product, (-1, sample_count, 1))
        if self.reduction:
            outputs = outputs[:, : sample_count // 2] if self.reduction == "first_half" else outputs[:, ::2]
        return normalize_rms(outputs)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], input_shape[1] // (2 if self.reduction else 1), 1)
