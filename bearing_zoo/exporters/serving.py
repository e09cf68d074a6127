"""A task-independent description of the graph that an export contains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import keras
import tensorflow as tf

from bearing_zoo.backend.kernel_dispatch import Kernel
from bearing_zoo.backend.runtime import Arrays

TensorFunction = Callable[..., dict[str, Any]]


@dataclass(frozen=True)
class ServingGraph:
    """What a task gives to the exporters.

    Attributes:
        model: The owner of the variables that `function` reads.
        function: Maps the inputs, in the order of `input_specs`, to named outputs with a batch axis.
        input_specs: A named float32 spec for each input. The first axis is the batch, with size `None`.
        metadata: JSON values that a caller needs to prepare the inputs and to interpret the outputs.
        probe_inputs: Batches on which the export is compared with `function`.
        unquantized_layers: Names of the layers that int8 quantization leaves in float32.
        formats: Names of the formats that support the graph's operators, or `None` for all.
        stages: Additional graphs that the task's inference calls. Every export includes them.
        tolerance: The maximum error of an output, relative to its largest magnitude if that exceeds 1.
        substitute_kernels: Returns `function` with the given kernels in place of the layers they support.
        max_batch_size: If set, the export splits a larger batch, whose activations would exceed the cache.
    """

    model: keras.Model
    function: TensorFunction
    input_specs: Sequence[tf.TensorSpec]
    metadata: dict[str, Any]
    probe_inputs: Sequence[Arrays]
    unquantized_layers: Sequence[str] = ()
    formats: Sequence[str] | None = None
    stages: Mapping[str, "ServingGraph"] = field(default_factory=dict)
    tolerance: float = 1e-4
    substitute_kernels: Callable[[Sequence[Kernel]], TensorFunction] | None = None
    max_batch_size: int | None = None

    @cached_property
    def traced_function(self) -> Any:
        """`function` as a `tf.function`, so that the writer and the verification share one trace."""
        return tf.function(self.function, input_signature=self.input_specs, autograph=False)

    def trace_with_kernels(self, kernels: Sequence[Kernel]) -> Any:
        """Return a `tf.function` that is equivalent to `function`, and uses `kernels` where it can."""
        if not self.substitute_kernels:
            return self.traced_function
        return tf.function(
            self.substitute_kernels(kernels), input_signature=self.input_specs, autograph=False
        )
