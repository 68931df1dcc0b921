"""The inputs of the softness network: the measured edges of real shadows, and the low-resolution estimate."""

import numpy as np

from ..core.colour import LUMA_WEIGHTS
from ..core.light import PENUMBRA_SIGMA_PER_RADIUS
from ..core.scene import Scene
from .lighting import Lighting
from .shadow_edges import MAX_EDGE_COUNT, ShadowEdges, compute_focal_length_steps

EDGE_FEATURE_COUNT, SCENE_FEATURE_COUNT = 16, 10

_LENS_VARIANCE, _MIN_PENUMBRA_VARIANCE = 0.5, 0.05  # squared steps
_TYPICAL_OCCLUDER_DISTANCE = 0.12  # relative to depth
_LOG_CONTRAST_RANGE = (0.05, 5.0)
_UNEXPLAINED_EPSILON, _CONTRAST_EPSILON, _AREA_EPSILON = 0.005, 0.2, 0.002
_SLOPE_EPSILON = 0.005
_MIN_SOFTNESS_DEGREES = 0.1


def make_softness_inputs(scene: Scene, lighting: Lighting, edges: ShadowEdges | None) -> dict[str, np.ndarray]:
    """Return `scene` features, `edges` padded to MAX_EDGE_COUNT rows, and the flags `is_edge` of the real rows.

    The first feature of each is the logarithm of a softness in degrees: the estimate, and what the edge alone implies.
    """
    light, shadows = lighting.light, lighting.real_shadows
    assert light.direction and light.softness is not None and light.strength is not None
    focal_length_steps = compute_focal_length_steps(scene)
    rows = np.zeros((0, EDGE_FEATURE_COUNT)) if edges is None else _make_edge_features(edges, focal_length_steps)
    scene_features = [
        np.log(max(light.softness, _MIN_SOFTNESS_DEGREES)),
        light.strength,
        light.confidence,
        lighting.up @ light.direction,
        np.log(focal_length_steps),
        np.log(shadows.mean() + _AREA_EPSILON),
        np.mean(shadows * (1 - shadows)) / (shadows.mean() + _AREA_EPSILON),
        np.log1p(len(rows)),
        scene.depth is not None,
        lighting.ground is not None,
    ]
    return {
        "scene": np.array(scene_features, np.float32),
        "edges": np.pad(rows, ((0, MAX_EDGE_COUNT - len(rows)), (0, 0))).astype(np.float32),
        "is_edge": (np.arange(MAX_EDGE_COUNT) < len(rows)).astype(np.float32),
    }


def _make_edge_features(edges: ShadowEdges, focal_length_steps: float) -> np.ndarray:
    n_dot_l, stretch, occluder_distances = edges.geometry
    distances = np.where(occluder_distances > 0, occluder_distances, _TYPICAL_OCCLUDER_DISTANCE)
    penumbra_sigmas = np.sqrt(np.maximum(np.square(edges.sigmas) - _LENS_VARIANCE, _MIN_PENUMBRA_VARIANCE))
    radii_radians = penumbra_sigmas / (distances * focal_length_steps * PENUMBRA_SIGMA_PER_RADIUS)
    log_contrast = np.clip(edges.log_contrasts @ LUMA_WEIGHTS, *_LOG_CONTRAST_RANGE)
    return np.column_stack(
        [
            np.log(np.degrees(radii_radians)),
            np.log(edges.sigmas),
            edges.sigmas / edges.max_sigma,
            np.log(np.maximum(edges.unexplained, 0) + _UNEXPLAINED_EPSILON),
            np.log(np.maximum(edges.steepest_slopes, _SLOPE_EPSILON)),
            np.log(edges.noise + _SLOPE_EPSILON),
            np.log(log_contrast),
            np.ptp(edges.log_contrasts, axis=1) / (log_contrast + _CONTRAST_EPSILON),
            edges.lit_levels,
            np.log(edges.mask_gradients),
            edges.mask_values,
            occluder_distances > 0,
            np.log(distances),
            np.log(stretch),
            n_dot_l,
        ]
    )
