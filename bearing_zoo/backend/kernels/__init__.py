"""Faster CPU implementations of some layers, with the outputs and gradients of the stock layers.

Models contain only stock layers, so that they load, fit and export anywhere. `call_with_kernels` substitutes
the kernels while a graph is traced, and TensorFlow prunes the stock operations that are no longer read.
Most kernels are loops that Numba compiles (native.py) over explicit vectors (simd.py).
"""

from bearing_zoo.backend.kernel_dispatch import Kernel
from bearing_zoo.backend.kernels.attention import apply_channel_attention, apply_sequence_attention
from bearing_zoo.backend.kernels.batch_norm import apply_fused_batch_norm
from bearing_zoo.backend.kernels.bidirectional_gru import apply_bidirectional_gru
from bearing_zoo.backend.kernels.convolution import (
    apply_emulated_convolution,
    apply_framed_convolution,
)
from bearing_zoo.backend.kernels.cross_attention import apply_single_step_attention
from bearing_zoo.backend.kernels.dropout import apply_hashed_dropout
from bearing_zoo.backend.kernels.max_pooling import apply_pair_pooling
from bearing_zoo.backend.kernels.narrow_convolution import apply_narrow_convolution
from bearing_zoo.backend.kernels.pooled_convolution import apply_global_max_pooling, apply_input_pooling
from bearing_zoo.backend.kernels.winograd_convolution import apply_winograd_convolution

CPU_KERNELS: list[Kernel] = [
    apply_input_pooling,
    apply_global_max_pooling,
    apply_framed_convolution,
    apply_emulated_convolution,
    apply_winograd_convolution,
    apply_narrow_convolution,
    apply_pair_pooling,
    apply_channel_attention,
    apply_sequence_attention,
    apply_single_step_attention,
    apply_bidirectional_gru,
    apply_fused_batch_norm,
    apply_hashed_dropout,
]
