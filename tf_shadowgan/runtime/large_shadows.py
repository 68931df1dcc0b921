"""Finds a large real shadow on the ground by tracing the light through the scene's depth.

A network that sees little lit ground takes a large shadow for a dark surface, and an object inside it would then cast
a second shadow. The traced shadow is used only if the image is indeed darker there.
"""

from dataclasses import replace

import cv2
import numpy as np

from ..core import tensors
from ..core.camera import Camera
from ..core.colour import LUMA_WEIGHTS
from ..core.scene import Scene
from .lighting import Lighting

_GRID_SIDE = 48
_RAY_DISTANCES = np.geomspace(0.04, 1.0, 14, dtype=np.float32)  # relative to the depth of the ray's origin
_OCCLUDER_DEPTH_RANGE = (1.04, 1.5)
"""A ray is blocked where its depth is within these multiples of the visible surface's."""
_MIN_RAY_DEPTH_FRACTION = 0.05
_MIN_GROUND_COSINE = 0.85
_MIN_SHADOW_FRACTION, _MIN_LIT_FRACTION = 0.08, 0.03  # of the frame
_MAX_DETECTED_FRACTION = 0.4
"""A traced shadow of which the estimator has found more than this is left to the estimator."""
_LIT_PERCENTILE = 85
"""Rays that leave the frame count as lit although some are not, so the brighter of their cells are compared."""
_MIN_CONTRAST = 1.5  # of gamma-encoded luma


def add_large_shadows(scene: Scene, lighting: Lighting) -> Lighting:
    """Return `lighting`, which was estimated from `scene`, with any large real shadow that its maps lack."""
    if scene.depth is None:
        return lighting
    direction = (scene.light and scene.light.direction) or lighting.light.direction
    camera = scene.camera_or_default.scale_to_size(scene.size, (_GRID_SIDE, _GRID_SIDE))
    depth = tensors.make_depth_tensor(scene.depth, _GRID_SIDE)
    directions = camera.compute_ray_directions(np.arange(_GRID_SIDE), np.arange(_GRID_SIDE)[:, None])
    is_ground = _find_level_cells(directions * depth[..., None], lighting.up) & (cv2.erode(depth, None) > 0)
    is_blocked = _trace_rays(camera, directions, depth, np.array(direction, np.float32))
    is_visible = (
        is_ground if scene.mask is None else is_ground & (tensors.resize_to_square(scene.mask, _GRID_SIDE) == 0)
    )
    in_shadow, in_light = is_visible & is_blocked, is_visible & ~is_blocked
    if in_shadow.mean() < _MIN_SHADOW_FRACTION or in_light.mean() < _MIN_LIT_FRACTION:
        return lighting
    if tensors.resize_to_square(lighting.unlit, _GRID_SIDE)[in_shadow].mean() > _MAX_DETECTED_FRACTION:
        return lighting

    luma = cv2.medianBlur(tensors.make_image_tensor(scene.image, _GRID_SIDE) @ LUMA_WEIGHTS, 3)
    shadow_luma, lit_luma = np.median(luma[in_shadow]), np.percentile(luma[in_light], _LIT_PERCENTILE)
    if lit_luma < _MIN_CONTRAST * shadow_luma:
        return lighting
    # The shadow continues over connected dark ground, whose occluder may be outside the frame. Under a virtual object
    # the image is no evidence, so the trace alone decides there.
    is_dark = np.where(is_visible, luma < (shadow_luma + lit_luma) / 2, is_ground & is_blocked)
    _, labels = cv2.connectedComponents(is_dark.view(np.uint8), connectivity=4)
    is_shadow = np.isin(labels, labels[is_dark & is_blocked])
    shadow = cv2.resize(is_shadow.astype(np.float32), lighting.unlit.shape)
    return replace(
        lighting, real_shadows=np.maximum(lighting.real_shadows, shadow), unlit=np.maximum(lighting.unlit, shadow)
    )


def _find_level_cells(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    normals = np.cross(*np.gradient(points, axis=(0, 1)))
    return normals @ up > _MIN_GROUND_COSINE * np.linalg.norm(normals, axis=-1)


def _trace_rays(camera: Camera, directions: np.ndarray, depth: np.ndarray, to_light: np.ndarray) -> np.ndarray:
    """Return whether the ray from each cell toward the light passes just behind a visible surface."""
    # The samples of a ray are divided by its origin's depth, and have the shape (distance, cell).
    x, y, _ = np.ascontiguousarray(directions.reshape(-1, 3).T)
    offset_x, offset_y, offset_z = to_light[:, None, None] * _RAY_DISTANCES[:, None]
    z = np.maximum(1 + offset_z, np.float32(_MIN_RAY_DEPTH_FRACTION))
    columns = (x + offset_x) * (float(camera.fx) / z) + float(camera.cx)
    rows = (y + offset_y) * (float(camera.fy) / z) + float(camera.cy)
    surface_depth, sample_depth = cv2.remap(depth, columns, rows, cv2.INTER_NEAREST), z * depth.ravel()
    nearest, farthest = (surface_depth * factor for factor in _OCCLUDER_DEPTH_RANGE)
    return ((sample_depth > nearest) & (sample_depth < farthest)).any(axis=0).reshape(depth.shape)
