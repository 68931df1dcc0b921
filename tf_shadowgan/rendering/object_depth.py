"""Renders a placed mesh's depth: its bounds in the image, its tensors for the model, and the combined depth map."""

import weakref
from collections.abc import Sequence

import cv2
import numpy as np

from ..core import tensors
from ..core.arrays import multiply_matrices
from ..core.camera import Camera, Size
from ..core.scene import Scene
from ..core.tensors import Rect
from .placement import Placement
from .rays import MAX_RAY_DISTANCE, MeshInstance, dot_product
from .tracing import MeshTracer

_NEAR_PLANE_RADII = 1e-3
"""Smallest depth at which a vertex is projected, in bounding-sphere radii."""
_OFFSCREEN_MARGIN_FRAMES = 0.5
"""Parts of the object up to this far outside the image still cast a shadow."""
_EXIT_RAY_OFFSET_RADII = 2.1
"""Distance past the entry point at which a reverse ray starts. It exceeds the bounding sphere's diameter."""
_DEPTH_BAND_ROWS = 128


_cached_tensors: weakref.WeakKeyDictionary[MeshTracer, tuple[object, dict[str, np.ndarray] | None]]
_cached_tensors = weakref.WeakKeyDictionary()


def make_view_key(instance: MeshInstance, camera: Camera, size: Size) -> tuple[object, ...]:
    """Return a value that is equal for two frames if `instance` has the same projection in both."""
    intrinsics = camera.fx, camera.fy, camera.cx, camera.cy
    return instance.position.tobytes(), instance.rotation.tobytes(), instance.scale, intrinsics, size


def compute_projected_bounds(instance: MeshInstance, camera: Camera, size: Size, margin: float) -> Rect:
    """Return the pixel bounds of a camera-space `instance`, clipped to the image plus `margin` times its size.

    The width is 0 if the instance is behind the camera or outside that area.
    """
    points = multiply_matrices(instance.rotation * np.float32(instance.scale), instance.geometry.vertex_columns)
    points += instance.position[:, None]
    if points[2].max() <= 0:
        return 0, 0, 0, 0
    normalized_xy = points[:2] / points[2].clip(_NEAR_PLANE_RADII * instance.radius, MAX_RAY_DISTANCE)
    corners = np.column_stack([[normalized_xy.min(axis=1), normalized_xy.max(axis=1)], np.ones(2)])
    top_left, bottom_right = camera.project_points(corners) + 0.5
    limits = np.outer([-margin, 1 + margin], size)
    low, high = np.clip([np.floor(top_left), np.ceil(bottom_right)], *limits).astype(int)
    extent = (high - low) * (high > low).all()
    return (*low.tolist(), *extent.tolist())


def _make_ray_grid(camera: Camera, rect: Rect, side: int) -> np.ndarray:
    """Return the directions (side * side, 3) through the cell centres of a regular grid over `rect`."""
    left, top, width, height = rect
    cell_centres = np.arange(side, dtype=np.float32) + 0.5
    columns = left + cell_centres * (width / side) - 0.5
    rows = top + cell_centres * (height / side) - 0.5
    return camera.compute_ray_directions(columns, rows[:, None]).reshape(-1, 3)


def _trace_depth_intervals(tracer: MeshTracer, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return the distances (2, N) to each ray's first and last solid surface, or 0."""
    entry_distances = tracer.find_solid_distances(origins, directions)
    indices = np.flatnonzero(np.isfinite(entry_distances))
    intervals = np.zeros((2, len(directions)), np.float32)
    if len(indices):
        entry_distances, directions = entry_distances[indices], directions.take(indices, axis=0)
        offsets = _EXIT_RAY_OFFSET_RADII * tracer.geometry.radius / np.sqrt(dot_product(directions, directions))
        reverse_starts = entry_distances + offsets
        reverse_distances = tracer.find_solid_distances(origins[:1] + directions * reverse_starts[:, None], -directions)
        intervals[:, indices] = entry_distances, np.maximum(reverse_starts - reverse_distances, entry_distances)
    return intervals


def render_object_tensors(
    tracer: MeshTracer, instance: MeshInstance, camera: Camera, size: Size, ray_grid_side: int
) -> dict[str, np.ndarray] | None:
    """Return `object_near`, `object_far` and `object_box` for the `shade` signature, or None if out of view.

    `instance` is in camera space. Its box is sampled by `ray_grid_side` squared rays. The result
    is cached while the view is unchanged, as with a fixed camera, so do not modify it.
    """
    key, cached = (make_view_key(instance, camera, size), ray_grid_side), _cached_tensors.get(tracer)
    if cached is None or cached[0] != key:
        cached = _cached_tensors[tracer] = key, _trace_object_tensors(tracer, instance, camera, size, ray_grid_side)
    return cached[1]


def _trace_object_tensors(
    tracer: MeshTracer, instance: MeshInstance, camera: Camera, size: Size, ray_grid_side: int
) -> dict[str, np.ndarray] | None:
    rect = compute_projected_bounds(instance, camera, size, margin=_OFFSCREEN_MARGIN_FRAMES)
    if not rect[2]:
        return None
    side = ray_grid_side
    origins, directions = instance.transform_camera_rays(_make_ray_grid(camera, rect, side))
    near, far = _trace_depth_intervals(tracer, origins, directions).reshape(2, side, side)
    object_tensors = tensors.make_object_tensors(near, far, (0, 0, side, side))
    return object_tensors | {"object_box": tensors.make_box_tensor(rect, size)}


def render_combined_depth(scene: Scene, placements: Sequence[Placement], mask: np.ndarray) -> np.ndarray:
    """Return the scene's depth at the image's size, with the meshes' depth where `mask` shows them."""
    assert scene.depth is not None
    valid_mask, inverse_depth = tensors.compute_inverse_depth(scene.depth)
    valid_fraction, mean_inverse_depth = cv2.resize(valid_mask, scene.size), cv2.resize(inverse_depth, scene.size)
    depth = np.divide(valid_fraction, mean_inverse_depth, out=np.zeros_like(valid_fraction), where=valid_fraction > 0.5)
    camera = scene.camera_or_default
    for top in range(0, len(mask), _DEPTH_BAND_ROWS):
        rows, columns = np.nonzero(mask[top : top + _DEPTH_BAND_ROWS])
        if not len(rows):
            continue
        directions = camera.compute_ray_directions(columns, rows + top)
        distances = np.minimum.reduce(
            [
                placement.tracer.find_solid_distances(
                    *placement.to_camera_space(camera).transform_camera_rays(directions)
                )
                for placement in placements
            ]
        )
        is_hit = np.isfinite(distances)
        depth[rows[is_hit] + top, columns[is_hit]] = distances[is_hit]
    return depth
