"""Corrects the estimated light's softness, colour and nearness from the measured edges of real shadows."""

from dataclasses import replace

import numpy as np

from ..core.colour import LUMA_WEIGHTS
from ..core.light import SUN_RADIUS_DEGREES, Vector3
from ..core.scene import Scene
from .lighting import Lighting, compute_strength
from .shadow_edges import ShadowEdges, compute_focal_length_steps, measure_shadow_edges
from .softness_features import make_softness_inputs
from .softness_network import choose_softness, compute_softness_logits, load_softness_weights

_HALF_EVIDENCE_WEIGHT = 4.0

_UNEXPLAINED_SCALE = 0.09
_FULL_MASK_GRADIENT = 0.22
_MIN_LOG_CONTRAST, _FULL_LOG_CONTRAST = 0.15, 0.6
_MAX_LOG_TINT = 0.7


def measure_appearance(scene: Scene, lighting: Lighting) -> Lighting:
    """Correct the light of `lighting`, which was estimated from `scene`. Without real shadows its colour is neutral."""
    light, edges = lighting.light, measure_shadow_edges(scene, lighting)
    assert light.colour is not None
    colour = (1.0, 1.0, 1.0)
    if edges is not None and (weights := _weigh_edges(edges)).any():
        reliability = weights.sum() / (weights.sum() + _HALF_EVIDENCE_WEIGHT)
        colour = _measure_colour(edges, weights, reliability, light.colour)
        if lighting.ground is not None:  # The embedded estimator has its own measurement of the contrast.
            light = replace(light, strength=_measure_strength(edges, weights, reliability, lighting))
    softness = _estimate_softness(scene, lighting, edges)
    # A light as small as the sun most likely is the sun, whose rays are parallel.
    nearness = (light.nearness or 0) * max(1 - SUN_RADIUS_DEGREES / softness, 0)
    return replace(lighting, light=replace(light, softness=softness, colour=colour, nearness=nearness))


def _weigh_edges(edges: ShadowEdges) -> np.ndarray:
    """Return how far each edge looks like a clean step from light to shadow, from 0 to 1."""
    log_contrast = edges.log_contrasts @ LUMA_WEIGHTS
    contrast_weight = np.clip((log_contrast - _MIN_LOG_CONTRAST) / (_FULL_LOG_CONTRAST - _MIN_LOG_CONTRAST), 0, 1)
    mask_weight = np.minimum(edges.mask_gradients / _FULL_MASK_GRADIENT, 1)
    return contrast_weight * mask_weight / (1 + np.square(edges.unexplained / _UNEXPLAINED_SCALE))


def _measure_strength(edges: ShadowEdges, weights: np.ndarray, reliability: float, lighting: Lighting) -> float:
    """Return the strength whose contrast on the ground is between the estimated and the measured one."""
    assert lighting.light.direction
    measured = np.average(edges.log_contrasts @ LUMA_WEIGHTS, weights=weights)
    log_contrast = reliability * measured + (1 - reliability) * np.log1p(lighting.compute_ground_ratio())
    return compute_strength(float(np.expm1(log_contrast)), float(lighting.up @ lighting.light.direction))


def _estimate_softness(scene: Scene, lighting: Lighting, edges: ShadowEdges | None) -> float:
    batch = {name: values[None] for name, values in make_softness_inputs(scene, lighting, edges).items()}
    [logits] = compute_softness_logits(np, load_softness_weights(), batch)
    return choose_softness(logits, compute_focal_length_steps(scene))


def _measure_colour(edges: ShadowEdges, weights: np.ndarray, reliability: float, estimate: Vector3) -> Vector3:
    """Return the main light's colour relative to the ambient light: the geometric mean of the measurement and
    the estimator's `estimate`. It tends to neutral as `reliability` falls to 0.
    """
    log_ratios = np.log(np.expm1(np.maximum(edges.log_contrasts, _MIN_LOG_CONTRAST)))
    log_tints = np.clip(log_ratios - log_ratios[:, 1:2], -_MAX_LOG_TINT, _MAX_LOG_TINT)
    colour = np.exp((np.average(log_tints, axis=0, weights=weights) + np.log(estimate)) * (reliability / 2))
    return tuple(colour / (colour @ LUMA_WEIGHTS))
