"""Time a training step in a worker of the runner, with all CPU kernels and without each one in turn.

The global max pooling kernel has a Winograd convolution of its own, which remains when
`apply_winograd_convolution` is removed.
"""

import os
import time
import timeit
from collections.abc import Callable

import numpy as np

import bearing_zoo as bz
from bearing_zoo.runner.workers import run_jobs
from bearing_zoo.utils.hardware import describe_environment
from bearing_zoo.utils.markdown import print_markdown_table

GMNR_KERNELS = [
    "bidirectional_gru",
    "narrow_convolution",
    "fused_batch_norm",
    "pair_pooling",
    "channel_attention",
    "sequence_attention",
    "hashed_dropout",
]
# Each case is a model, its options, a policy, and the kernels that are measured on it.
CASES = [
    ("gcos", {}, "float32", ["input_pooling", "global_max_pooling", "winograd_convolution"]),
    ("gcos", {"fusion": "sequence"}, "float32", ["single_step_attention"]),
    ("gmnr", {}, "float32", GMNR_KERNELS),
    ("gmnr", {}, "mixed_bfloat16", ["emulated_convolution"]),
    ("wdcnn", {}, "float32", ["framed_convolution"]),
]
ROUNDS = 20


def trace_step(name: str, options: dict, policy: str, omitted: str = "") -> Callable[[], object]:
    """Return a step on 32 windows without the kernel `apply_{omitted}`."""
    import tensorflow as tf

    from bearing_zoo.backend import forward
    from bearing_zoo.backend.kernels import CPU_KERNELS
    from bearing_zoo.training.tensorflow_engine import TensorFlowEngine

    forward.CPU_KERNELS = [kernel for kernel in CPU_KERNELS if kernel.__name__ != f"apply_{omitted}"]
    engine = TensorFlowEngine(bz.create_model(name, seed=0, **options), policy, 32)
    windows = np.random.default_rng(0).standard_normal((32, 1024, 1), np.float32)
    arguments = tf.constant(windows), tf.range(32) % 10, tf.constant(1e-3)
    return lambda: engine.train_step(*arguments)


def measure_kernels(name: str, options: dict, policy: str, kernels: list[str]) -> list[list[str]]:
    """Return a row for each kernel. The variants alternate, so that a slow period affects them all."""
    steps = [trace_step(name, options, policy, kernel) for kernel in ["", *kernels]]
    times = [[timeit.timeit(x, timer=time.process_time, number=2) / 2 for x in steps] for _ in range(ROUNDS)]
    baseline, *others = 1000 * np.median(times, axis=0)
    case = ", ".join([name, *options.values(), policy])
    return [
        [case, kernel, f"{baseline:.1f}", f"{ms:.1f}", f"{ms / baseline - 1:.0%}"]
        for kernel, ms in zip(kernels, others, strict=True)
    ]


if __name__ == "__main__":
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    rows = [row for _, rows in run_jobs(measure_kernels, CASES, workers=1) for row in rows]
    print_markdown_table(["model", "kernel", "with it (ms)", "without (ms)", "gain"], rows)
    print("; ".join(describe_environment().values()))
