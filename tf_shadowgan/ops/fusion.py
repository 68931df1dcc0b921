"""XLA compilation of small functions within a TensorFlow graph that is not itself compiled.

On a CPU, XLA's convolutions are slower than oneDNN's, so compiling a whole training step does not pay. TensorFlow's own
gathers, scatters and chains of elementwise operators are several times slower than XLA's, so only those are compiled.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

_is_fusion_enabled = contextvars.ContextVar("is_fusion_enabled", default=False)


@contextlib.contextmanager
def enable_fusion(is_enabled: bool = True) -> Iterator[None]:
    """Compile the functions marked with `fuse_operators` that TensorFlow traces in this context."""
    token = _is_fusion_enabled.set(is_enabled)
    try:
        yield
    finally:
        _is_fusion_enabled.reset(token)


def fuse_operators(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a pure function from positional tensors to one tensor for `enable_fusion`. Elsewhere it runs unchanged.

    Keep it small. XLA repeats a shared computation in each consumer, and does not vectorise a loop that has a gather.
    """

    @functools.wraps(function)
    def run_function(*tensors: Any) -> Any:
        if not _is_fusion_enabled.get():
            return function(*tensors)
        with enable_fusion(False):
            return _compile_with_gradient(function)(*tensors)

    return run_function


@functools.cache
def _compile_with_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    """The backward pass recomputes the forward pass, which is faster than storing its intermediate tensors."""
    import tensorflow as tf

    def densify_gradient(gradient: Any) -> Any:
        return None if gradient is None else tf.convert_to_tensor(gradient)

    def compute_gradients(inputs: list[Any], output_gradient: Any) -> list[Any]:
        float_inputs = [tensor for tensor in inputs if tensor.dtype.is_floating]
        with enable_fusion(False), tf.GradientTape() as tape:
            tape.watch(float_inputs)
            output = function(*inputs)
        gradients = iter(tape.gradient(output, float_inputs, output_gradient))
        return [densify_gradient(next(gradients)) if tensor.dtype.is_floating else None for tensor in inputs]

    forward, backward = (tf.function(f, jit_compile=True, autograph=False) for f in (function, compute_gradients))

    def call_compiled(compiled: Any, *arguments: Any) -> Any:
        """A direct call would log a retracing warning for a function that one graph applies to several shapes."""
        return compiled.get_concrete_function(*arguments)(*arguments)

    @tf.custom_gradient
    def run_compiled(*tensors: Any) -> tuple[Any, Callable[[Any], list[Any]]]:
        # Without `stop_gradient`, an enclosing tape would make the compiled function output its intermediate tensors.
        inputs = [tf.stop_gradient(tensor) for tensor in tensors]
        output = call_compiled(forward, *inputs)

        def propagate_gradient(output_gradient: Any) -> list[Any]:
            if not output.dtype.is_floating:
                return [None] * len(inputs)
            return call_compiled(backward, inputs, densify_gradient(output_gradient))

        return output, propagate_gradient

    return run_compiled
