"""The geometry at points on real shadows' edges, which relates an edge's width and contrast to the light."""

from typing import NamedTuple

import cv2
import numpy as np

from ..core import tensors
from ..core.camera import Size, get_image_size
from ..core.scene import Scene
from ..rendering.rays import normalize_vectors
from .lighting import Lighting

_DEPTH_SIDE = 96
_NORMAL_BASELINE_FRACTION = 0.02  # of the longer side
_MIN_VIEW_COSINE = 0.05
_MIN_PENUMBRA_PER_PIXEL = 0.05  # relative to that on a surface that faces both the light and the camera
_SEARCH_DISTANCES = np.linspace(0.01, 0.6, 30, dtype=np.float32)  # relative to the edge's depth
_MIN_OCCLUDER_PROBABILITY = 0.4
_MIN_RAY_DEPTH = 0.05  # relative to the edge's
_OCCLUDER_DEPTH_TOLERANCE = 0.15
"""A ray toward the light can be blocked by an object whose depth differs from the ray's by this fraction."""


class EdgeGeometry(NamedTuple):
    """One value for each edge."""

    n_dot_l: np.ndarray
    stretch: np.ndarray
    """The factor by which oblique light and an oblique view change the penumbra's width in the image."""
    occluder_distances: np.ndarray
    """To the first real object toward the light, relative to the edge's depth; 0 if none is seen. Without depth,
    it is a lower bound."""


def compute_edge_geometry(scene: Scene, lighting: Lighting, pixels: np.ndarray, angles: np.ndarray) -> EdgeGeometry:
    """`pixels` (N, 2) are on edges whose normals in the image have `angles`. Without depth, surfaces are level."""
    camera, to_light = scene.camera_or_default, np.array(lighting.light.direction, np.float32)
    depth = tensors.make_depth_tensor(scene.depth, _DEPTH_SIDE)
    rays, normals = camera.compute_ray_directions(*pixels.T), _compute_normals(scene, depth, pixels, lighting.up)
    view_cosines = np.minimum(np.vecdot(normals, rays), -_MIN_VIEW_COSINE)

    def move_on_surface(image_angles: np.ndarray) -> np.ndarray:
        offsets = np.stack([np.cos(image_angles), np.sin(image_angles), np.zeros_like(image_angles)], axis=1)
        return offsets - rays * (np.vecdot(normals, offsets) / view_cosines)[:, None]

    # The penumbra has its true width across the plane that contains the edge and the light.
    plane_normals = np.cross(to_light, move_on_surface(angles + np.pi / 2))
    penumbra_per_pixel = np.abs(np.vecdot(normalize_vectors(plane_normals), move_on_surface(angles)))

    points = rays[:, None] + to_light * _SEARCH_DISTANCES[:, None]
    points[..., 2] = np.maximum(points[..., 2], _MIN_RAY_DEPTH)
    ray_pixels = camera.project_points(points)
    is_occluder = sample_map(lighting.real_objects, ray_pixels, scene.size) > _MIN_OCCLUDER_PROBABILITY
    surface_depths = sample_map(depth, ray_pixels, scene.size, cv2.INTER_NEAREST)
    ray_depths = points[..., 2] * sample_map(depth, pixels[:, None], scene.size, cv2.INTER_NEAREST)
    is_unknown = surface_depths * ray_depths == 0
    is_occluder &= is_unknown | (np.abs(ray_depths - surface_depths) < _OCCLUDER_DEPTH_TOLERANCE * surface_depths)
    return EdgeGeometry(
        normals @ to_light,
        1 / np.maximum(penumbra_per_pixel, _MIN_PENUMBRA_PER_PIXEL),
        _SEARCH_DISTANCES[is_occluder.argmax(axis=1)] * is_occluder.any(axis=1),
    )


def sample_map(values: np.ndarray, pixels: np.ndarray, size: Size, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Sample the low-resolution `values` at `pixels` (A, B, 2) of an image of `size`. Outside it, the result is 0."""
    coordinates = (pixels + 0.5) * np.divide(get_image_size(values), size) - 0.5
    return cv2.remap(values, coordinates.astype(np.float32), None, interpolation)


def _compute_normals(scene: Scene, depth: np.ndarray, pixels: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return the unit normals (N, 3) that face the camera, and `up` where a neighbouring depth is missing."""
    offsets = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]) * (_NORMAL_BASELINE_FRACTION * max(scene.size))
    neighbours = pixels[:, None] + offsets
    is_valid = sample_map((depth > 0).astype(np.float32), neighbours, scene.size).min(axis=1) == 1
    rays = scene.camera_or_default.compute_ray_directions(neighbours[..., 0], neighbours[..., 1])
    right, left, below, above = np.moveaxis(rays * sample_map(depth, neighbours, scene.size)[..., None], 1, 0)
    return np.where(is_valid[:, None], normalize_vectors(np.cross(below - above, right - left)), up)
