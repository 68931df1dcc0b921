"""The exact shadow map of a mesh, rendered in object space and cached there."""

import math
import weakref
from typing import NamedTuple

import numpy as np

from ...core.arrays import multiply_matrices
from ...core.light import MAX_NEARNESS_PER_METRE, Light
from ...rendering.rays import has_embree
from ...rendering.tracing import MeshTracer
from .light_projection import LightProjection, MapResolution, transform_points
from .shadow_map import ShadowMap

_DIRECTION_STEP = 0.002
"""The light's direction in object space, and its divergence over the mesh in radians, are rounded to this."""
_SIZE_STEP_RATIO = math.sqrt(2)
"""The texel size and the softness that it allows are rounded down to a power of this."""
_MIN_SURFACE_POINT_COUNT = 4_000
_MAX_TEXELS_PER_SURFACE_POINT = 23
_MAX_RASTERISED_FACES_PER_TEXEL = 2
_MAX_RAYS_PER_BATCH = 250_000
_MAX_TEXELS_WITHOUT_EMBREE = 96**2


class _CachedMap(NamedTuple):
    key: tuple[Light, MapResolution]
    shadow_map: ShadowMap | None


_cached_maps: weakref.WeakKeyDictionary[MeshTracer, _CachedMap] = weakref.WeakKeyDictionary()


def build_mesh_shadow_map(
    tracer: MeshTracer, object_to_camera: np.ndarray, light: Light, resolution: MapResolution
) -> ShadowMap | None:
    """Return the camera-space map of the mesh, or None if it blocks no light.

    `object_to_camera` (4, 4) is a rotation, a uniform scale and a translation. The parameters are rounded, so that a
    moving camera reuses one map, and no result depends on earlier calls.
    """
    camera_to_object = np.linalg.inv(object_to_camera)
    scale, radius = float(np.linalg.norm(object_to_camera[:3, 0])), tracer.geometry.radius
    direction = np.rint(camera_to_object[:3, :3] @ light.direction * (scale / _DIRECTION_STEP))
    divergence = round((light.nearness or 0) * scale * radius / _DIRECTION_STEP) * _DIRECTION_STEP
    light = Light(
        tuple(direction), _round_size(light.softness or 0), nearness=min(divergence / radius, MAX_NEARNESS_PER_METRE)
    )
    max_texel_count = resolution.max_texel_count if has_embree() else _MAX_TEXELS_WITHOUT_EMBREE
    resolution = MapResolution(_round_size(resolution.texel_size / scale / radius) * radius, max_texel_count)

    cached = _cached_maps.get(tracer)
    if cached is None or cached.key != (light, resolution):
        projection = LightProjection.fit_to_points(
            tracer.geometry.vertex_columns.T.astype(np.float64), light, resolution
        )
        cached = _cached_maps[tracer] = _CachedMap((light, resolution), _render_shadow_map(tracer, projection))
    return cached.shadow_map and cached.shadow_map.transform_to_camera_space(camera_to_object)


def _round_size(size: float) -> float:
    return size and _SIZE_STEP_RATIO ** math.floor(math.log(size, _SIZE_STEP_RATIO))


def _render_shadow_map(tracer: MeshTracer, projection: LightProjection) -> ShadowMap | None:
    """Rasterise an opaque mesh, and trace a sample of its texels for their heights. Otherwise trace every texel."""
    width, height = projection.size
    x, y, vertex_heights = transform_points(projection.matrix, tracer.geometry.vertex_columns.T).T
    silhouette = None
    if tracer.is_opaque and len(tracer.geometry.faces) <= _MAX_RASTERISED_FACES_PER_TEXEL * width * height:
        silhouette = tracer.silhouette_rasteriser.rasterise_coverage(x, y, projection.size)
    if silhouette is None:
        coverage, traced_texels = np.empty(width * height, np.float32), np.arange(width * height)
    else:
        coverage, traced_texels = silhouette.ravel().astype(np.float32), _thin_samples(np.flatnonzero(silhouette))

    # Rays run from just above the mesh to just below it. The perspective factor depends on the height alone, so each
    # of the two planes is an affine image of the map.
    to_object = np.linalg.inv(projection.matrix)
    start_plane = _get_plane_transform(to_object, vertex_heights.max() + 1)
    end_plane = _get_plane_transform(to_object, vertex_heights.min() - 1)
    surface_points = [np.zeros((0, 3), np.float32)]
    for first in range(0, len(traced_texels), _MAX_RAYS_PER_BATCH):
        batch = traced_texels[first : first + _MAX_RAYS_PER_BATCH]
        rows, columns = np.divmod(batch, width)
        texels = np.stack([columns, rows, np.ones_like(rows)], axis=1, dtype=np.float32)
        origins, directions = multiply_matrices(texels, start_plane), multiply_matrices(texels, end_plane - start_plane)
        opacity, distances = tracer.trace_shadow_rays(origins, directions)
        hits = np.flatnonzero(opacity > 0)
        if silhouette is None:
            coverage[batch], hits = opacity, _thin_samples(hits)
        surface_points.append((origins + directions * distances.clip(0, 1)[:, None]).take(hits, axis=0))
    points = np.concatenate(surface_points)
    if not len(points):
        return None
    return ShadowMap(projection, coverage.reshape(height, width), transform_points(projection.matrix, points))


def _thin_samples(indices: np.ndarray) -> np.ndarray:
    return indices[:: min(len(indices) // _MIN_SURFACE_POINT_COUNT, _MAX_TEXELS_PER_SURFACE_POINT) or 1]


def _get_plane_transform(to_object: np.ndarray, height: float) -> np.ndarray:
    """Return the (3, 3) matrix that takes row vectors (column, row, 1) at a light-space `height` to object space."""
    origin = to_object @ (0, 0, height, 1)
    return (np.stack([to_object[:3, 0], to_object[:3, 1], origin[:3]]) / origin[3]).astype(np.float32)
