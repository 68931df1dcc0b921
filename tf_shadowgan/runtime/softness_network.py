"""A small network that pools the edges of real shadows into a probability distribution over the light's softness.

Its forward pass takes the array library as an argument: NumPy for inference, and `keras.ops` for training.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.light import SUN_RADIUS_DEGREES
from .softness_features import EDGE_FEATURE_COUNT, SCENE_FEATURE_COUNT

type Tensor = Any

SHIPPED_SOFTNESS_PATH = Path(__file__).parents[1] / "weights" / "softness.npz"
CANDIDATES_DEGREES = np.geomspace(SUN_RADIUS_DEGREES, 30, 40, dtype=np.float32)
LOG_CANDIDATES = np.log(CANDIDATES_DEGREES)

_EDGE_WIDTH, _SCENE_WIDTH = 24, 16
_SUMMARY_WIDTH = _EDGE_WIDTH + SCENE_FEATURE_COUNT + 2
WEIGHT_SHAPES = {
    "edge_kernel": (EDGE_FEATURE_COUNT, _EDGE_WIDTH),
    "context_kernel": (SCENE_FEATURE_COUNT, _EDGE_WIDTH),
    "edge_bias": (_EDGE_WIDTH,),
    "edge_output_kernel": (_EDGE_WIDTH, 2),
    "scene_kernel": (_SUMMARY_WIDTH, _SCENE_WIDTH),
    "scene_bias": (_SCENE_WIDTH,),
    "scene_output_kernel": (_SUMMARY_WIDTH + _SCENE_WIDTH, 4),
    "log_prior": LOG_CANDIDATES.shape,
}
"""The file also has the means and the standard deviations of the inputs `edges` and `scene`."""

_MAX_LOG_EDGE_WEIGHT = 5.0
_MAX_STANDARD_SCORE = 4.0
"""Inputs are clipped to this many standard deviations, so that an unusual image cannot cause an extreme output."""
_MEASUREMENT_GAIN = 0.5
_LOG_SIGMA, _DEGREES_OF_FREEDOM = 0.5, 4
PRIOR_GAIN = 3.0
_IS_SMALL, _IS_SUN = (LOG_CANDIDATES < 0).astype(np.float32), np.eye(1, len(LOG_CANDIDATES), dtype=np.float32)
_LOG_TOLERANCE = 0.3
"""An edge width that is wrong by this log ratio is about as wrong as people notice."""
_SHARPEST_EDGE_STEPS = 6.0
"""Divided by the focal length in steps, the softness in radians whose penumbra is as wide as a sharp edge's blur."""
_INDISTINGUISHABLE_SIMILARITY = 0.9


def compute_softness_logits(ops: Any, weights: Mapping[str, Tensor], inputs: Mapping[str, Tensor]) -> Tensor:
    """Return logits (batch, candidates) for a batch of `make_softness_inputs`."""
    edges, scene = (
        ops.clip(
            (inputs[name] - weights[f"{name}_mean"]) / weights[f"{name}_std"], -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE
        )
        for name in ("edges", "scene")
    )
    context = ops.matmul(scene, weights["context_kernel"]) + weights["edge_bias"]
    hidden = ops.maximum(ops.matmul(edges, weights["edge_kernel"]) + context[:, None], 0)
    log_weights, corrections = ops.split(ops.matmul(hidden, weights["edge_output_kernel"]), 2, axis=2)
    edge_weights = ops.exp(ops.minimum(log_weights, _MAX_LOG_EDGE_WEIGHT)) * inputs["is_edge"][..., None]
    weight_sum = ops.sum(edge_weights, axis=1) + 1  # Without edges, the pooled values are 0.

    estimate = inputs["scene"][:, :1]
    residuals = inputs["edges"][..., :1] + corrections - estimate[:, None]
    residual, pooled = (ops.sum(values * edge_weights, axis=1) / weight_sum for values in (residuals, hidden))
    summary = ops.concatenate([pooled, scene, ops.log(weight_sum) / 2, residual], axis=1)
    scene_hidden = ops.tanh(ops.matmul(summary, weights["scene_kernel"]) + weights["scene_bias"])
    outputs = ops.matmul(ops.concatenate([summary, scene_hidden], axis=1), weights["scene_output_kernel"])
    shift, log_precision, small_logit, sun_logit = ops.split(outputs, 4, axis=1)

    # A Student's t density about the corrected estimate, with extra mass on small lights and on the sun.
    deviations = (
        (estimate + shift + _MEASUREMENT_GAIN * residual - LOG_CANDIDATES) * ops.exp(log_precision) / _LOG_SIGMA
    )
    log_density = -(_DEGREES_OF_FREEDOM + 1) / 2 * ops.log1p(ops.square(deviations) / _DEGREES_OF_FREEDOM)
    return log_density + PRIOR_GAIN * weights["log_prior"] + small_logit * _IS_SMALL + sun_logit * _IS_SUN


@cache
def load_softness_weights() -> dict[str, np.ndarray]:
    with np.load(SHIPPED_SOFTNESS_PATH) as stored:
        return dict(stored)


def choose_softness(logits: np.ndarray, focal_length_steps: float) -> float:
    """Return the candidate with the highest expected utility, which rewards a similar edge width.

    The utility also falls with the log ratio of the widths: the mode alone is too often the sun or a very large light.
    """
    log_widths = np.log(np.hypot(CANDIDATES_DEGREES, np.degrees(_SHARPEST_EDGE_STEPS / focal_length_steps)))
    log_ratios = np.abs(np.subtract.outer(log_widths, log_widths))
    similarities = np.exp(-0.5 * np.square(log_ratios / _LOG_TOLERANCE))
    probabilities = np.exp(logits - logits.max())
    best = ((similarities - log_ratios) @ probabilities).argmax()
    # Small lights all look alike in a small image. Among those, the most probable one is usually the sun.
    return float(
        CANDIDATES_DEGREES[np.where(similarities[best] > _INDISTINGUISHABLE_SIMILARITY, probabilities, 0).argmax()]
    )
