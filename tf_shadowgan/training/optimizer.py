"""The optimisers and the learning rate schedule of a training run."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from ..ops.geometry import Tensor, serializable
from .keras_internals import SelectiveMuon, get_variable_index

MOBILE_LEARNING_RATE = 3e-3
PAPER_LEARNING_RATE = 1e-4
PAPER_DISCRIMINATOR_RATE_FACTOR = 0.01

MIN_MUON_OUTPUT_CHANNELS = 8
MUON_WEIGHT_DECAY = 0.05
ADAM_RATE_FACTOR = 0.4  # learning rate of the variables that Muon leaves to AdamW, relative to Muon's
MAX_GRADIENT_NORM = 5.0
NORM_EPSILON = 1e-7
MAX_GRAM_STEPS = 3
"""Newton-Schulz steps before the Gram matrix is recomputed. Each multiplies its rounding error by about 12."""

MAX_WARMUP_STEPS = 60.0
WARMUP_FRACTION = 0.05  # of all steps
DECAY_FRACTION = 0.5  # of all steps
MIN_RATE_FRACTION = 0.01  # of the peak learning rate


@serializable
class ConvMuon(SelectiveMuon):
    """Muon extended to convolutions: each kernel is flattened to a matrix with one column per output channel."""

    def uses_muon(self, variable: Any) -> bool:
        return len(variable.shape) >= 2 and variable.shape[-1] >= MIN_MUON_OUTPUT_CHANNELS

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        """Keras's iteration, applied to the small Gram matrix, so that most steps need no product with `x`."""
        matrix = ops.reshape(x, (-1, x.shape[-1]))
        is_wide = matrix.shape[0] < matrix.shape[1]
        matrix = ops.transpose(matrix) if is_wide else matrix
        matrix = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + NORM_EPSILON)
        for first_step in range(0, steps, MAX_GRAM_STEPS):
            gram = ops.transpose(matrix) @ matrix
            matrix = matrix @ self._compute_step_product(gram, min(MAX_GRAM_STEPS, steps - first_step))
        return ops.reshape(ops.transpose(matrix) if is_wide else matrix, x.shape)

    def _compute_step_product(self, gram: Tensor, step_count: int) -> Tensor:
        """Return the matrix by which `step_count` iterations multiply a matrix whose Gram matrix is `gram`."""
        identity = np.eye(gram.shape[0], dtype=np.float32)
        factor = gram @ (gram * self.muon_c + identity * self.muon_b) + identity * self.muon_a
        if step_count == 1:
            return factor
        return factor @ self._compute_step_product(factor @ gram @ factor, step_count - 1)

    def lr_adjust(self, x: Tensor) -> Tensor:
        row_count, column_count = math.prod(x.shape[:-1]), x.shape[-1]
        return x * (self.rms_rate * math.sqrt(max(row_count, column_count)))


@serializable
class Trapezoid(keras.optimizers.schedules.LearningRateSchedule):
    """Linear warm-up to `peak`, a constant phase, and linear decay over the second half of `steps`."""

    def __init__(self, peak: float, steps: int) -> None:
        self.peak, self.steps = peak, steps

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32")
        warmup = (step + 1.0) / min(MAX_WARMUP_STEPS, self.steps * WARMUP_FRACTION + 1)
        decay = (1.0 - step / self.steps) / DECAY_FRACTION
        return self.peak * ops.clip(ops.minimum(warmup, decay), MIN_RATE_FRACTION, 1.0)

    def get_config(self) -> dict[str, Any]:
        return {"peak": self.peak, "steps": self.steps}


def default_optimizer(steps: int | None, learning_rate: float = MOBILE_LEARNING_RATE) -> keras.Optimizer:
    """Return the optimiser of the `mobile` preset. If `steps` is None, the learning rate is constant."""
    return ConvMuon(
        Trapezoid(learning_rate, steps) if steps else learning_rate,
        weight_decay=MUON_WEIGHT_DECAY,
        adam_weight_decay=None,
        adam_lr_ratio=ADAM_RATE_FACTOR,
        global_clipnorm=MAX_GRADIENT_NORM,
    )


@serializable
class PaperAdam(keras.optimizers.Adam):
    """The optimiser of the paper's presets: Adam, with the discriminator at 1/100 of the learning rate."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._rate_factors = tuple(
            PAPER_DISCRIMINATOR_RATE_FACTOR if variable.path.startswith("discriminator") else 1.0
            for variable in variables
        )

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        rate_factor = self._rate_factors[get_variable_index(self, variable)]
        super().update_step(gradient, variable, learning_rate * rate_factor)
