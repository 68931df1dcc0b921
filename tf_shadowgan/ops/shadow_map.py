"""A low-resolution shadow map in the graph, for the `shade` signature and for training.

Hosts that draw edges at full resolution build their own map, as `runtime.shadows` does, and do not run this one.
"""

import math

import numpy as np
from keras import ops

from ..core.tensors import OBJECT_SIDE
from . import geometry as g
from .fusion import fuse_operators
from .geometry import Tensor, Vector3
from .light import LightState
from .occluder import LightSpace, Occluder
from .precision import matmul_exact
from .sampling import (
    TRIWEIGHT_RADIUS_SIGMAS,
    compute_slab_distance,
    compute_triweight_kernel,
    fill_holes,
    find_nearest_index,
    gather_values,
    sample_bilinear,
    to_batch_index,
)

MAP_SIDE = 56
MARCH_STEP_COUNT = 36
LEVEL_SIDE = 64
LEVEL_COUNT = 7
_FINEST_SIGMA = 0.012  # occluder radii
_LEVEL_SIGMA_RATIO = 2.1
_MIN_SIGMA_CELLS = 0.55
_LEVEL_MARGIN = 1.06  # relative to the map's extent
_DEPTH_BOUNDS_MARGIN = 0.01  # relative
_MIN_MARCH_DEPTH = 0.05
_EMPTY_INVERSE_DEPTH = -1e3
_SHELL_THICKNESS_CELLS = 0.2
_HIT_RAMP_START, _HIT_RAMP_SLOPE = 2.5, 2.0  # a hit fades out between 0.75 and 1.25 tolerances from the object
_INTERIOR_DEPTH_CELLS = 4.0
_BLOCKER_FILL_SIGMAS = (0.03, 0.2)  # fractions of the map
_BEHIND_RAMP_START, _BEHIND_RAMP_SLOPE = 1.5, 6.0  # per occluder radius


def _clip_rays_to_box(start: Vector3, end: Vector3, low: Vector3, high: Vector3) -> tuple[Tensor, Tensor]:
    """Return the fractions of the segments from `start` to `end` at which they enter and leave an axis-aligned box."""
    entry, departure = 0.0, 1.0
    for origin, step, minimum, maximum in zip(start, end - start, low, high, strict=True):
        inverse_step = (step + 1e-9) / (step * step + 1e-18)  # finite for a ray that is parallel to a side
        first, second = (minimum - origin) * inverse_step, (maximum - origin) * inverse_step
        entry = ops.maximum(ops.minimum(first, second), entry)
        departure = ops.minimum(ops.maximum(first, second), departure)
    return entry, departure


@fuse_operators
def _find_object_cells(x: Tensor, y: Tensor) -> Tensor:
    return to_batch_index(ops.floor(y) * OBJECT_SIDE + x, OBJECT_SIDE**2)


@fuse_operators
def _compute_hits(signed_distance: Tensor, slope: Tensor) -> Tensor:
    return g.clip_to_unit(_HIT_RAMP_START - signed_distance * slope)


def _march_rays(occluder: Occluder, space: LightSpace) -> tuple[Tensor, Tensor, Tensor]:
    """Return each texel's coverage, the part of it that is far from both surfaces, and the blocker's height.

    The rays are marched in (u, v, inverse depth), where they are straight and the object's box is the unit square.
    """
    offsets = g.get_cell_centres(MAP_SIDE) * 2 - 1
    texel_x = space.centre.x + space.half_extent.x * np.tile(offsets, MAP_SIDE)
    texel_y = space.centre.y + space.half_extent.y * np.repeat(offsets, MAP_SIDE)
    left, top, right, bottom = occluder.box

    def project_to_box(height: Tensor) -> Vector3:
        point = space.to_camera_space(texel_x, texel_y, height)
        u, v, inverse = occluder.camera.project_points(
            Vector3(point.x, point.y, ops.maximum(point.z, _MIN_MARCH_DEPTH))
        )
        return Vector3((u - left) / (right - left), (v - top) / (bottom - top), inverse)

    min_height, max_height = space.centre.z - space.half_extent.z, space.centre.z + space.half_extent.z
    start, end = project_to_box(min_height), project_to_box(max_height)
    min_inverse = (1 - _DEPTH_BOUNDS_MARGIN) / g.reduce_max(occluder.block_back)
    max_inverse = (1 + _DEPTH_BOUNDS_MARGIN) * g.reduce_max(occluder.inverse_near)
    entry, departure = _clip_rays_to_box(start, end, Vector3(0.0, 0.0, min_inverse), Vector3(1.0, 1.0, max_inverse))
    crosses_box = g.compute_valid_mask(departure - entry)
    entry, departure, segment = g.clip_to_unit(entry), g.clip_to_unit(departure), end - start

    fractions = g.get_cell_centres(MARCH_STEP_COUNT)
    interpolation = ops.convert_to_tensor(np.stack([1 - fractions, fractions], axis=1)[None])
    u, v, inverse = (
        ops.concatenate(ends, axis=1) for ends in zip(start + segment * entry, start + segment * departure, strict=True)
    )
    x, y = (matmul_exact(interpolation, ops.clip(axis * OBJECT_SIDE, 0.01, OBJECT_SIDE - 0.01)) for axis in (u, v))
    slab_centre = (occluder.inverse_near + occluder.inverse_far) * 0.5 + (1.0 - occluder.mask) * _EMPTY_INVERSE_DEPTH
    slab_radius = (occluder.inverse_near - occluder.inverse_far) * 0.5
    index = _find_object_cells(x, y)
    signed_distance = compute_slab_distance(slab_centre, slab_radius, index, matmul_exact(interpolation, inverse))

    # A ray can cross a thin shell between two steps, so each step covers the depth half-way to its neighbours.
    cell_size = occluder.size / OBJECT_SIDE
    half_step = ops.abs(segment.z) * (departure - entry) * (0.5 / MARCH_STEP_COUNT)
    tolerance = half_step + cell_size * _SHELL_THICKNESS_CELLS
    hits = _compute_hits(signed_distance, _HIT_RAMP_SLOPE / (ops.abs(tolerance) + 1e-9))
    moments = matmul_exact(ops.convert_to_tensor(np.stack([np.ones_like(fractions), fractions])[None]), hits)
    hit_count, fraction_sum = ops.split(moments, 2, axis=1)
    coverage = g.clip_to_unit(hit_count) * crosses_box * occluder.is_present
    surface_distance = ops.min(ops.abs(signed_distance), axis=1, keepdims=True) - tolerance
    interior = coverage * g.clip_to_unit(surface_distance / (cell_size * _INTERIOR_DEPTH_CELLS))

    screen_fraction = g.mix_linear(entry, departure, fraction_sum / (hit_count + 1e-6))
    perspective_fraction = screen_fraction * end.z / g.mix_linear(start.z, end.z, screen_fraction)
    height = g.mix_linear(min_height, max_height, perspective_fraction)
    coverage, interior, height = (ops.reshape(row, (-1, MAP_SIDE, MAP_SIDE)) for row in (coverage, interior, height))
    return coverage, interior, height


def _compute_level_half_extent(half_extent: Tensor, sigma: Tensor) -> Tensor:
    """A level's border is empty, because every lookup beyond it reads the border."""
    return half_extent * _LEVEL_MARGIN + sigma * TRIWEIGHT_RADIUS_SIGMAS


def _make_blur_matrix(half_extent: Tensor, sigmas: Tensor) -> Tensor:
    """Return the (B, LEVEL_COUNT * LEVEL_SIDE, MAP_SIDE) weights from the map's cells to each level's, on one axis."""
    cell_size = half_extent * (2 / MAP_SIDE)
    targets = _compute_level_half_extent(half_extent, sigmas) * (g.get_cell_centres(LEVEL_SIDE) * 2 - 1)
    inverse_sigmas = (1.0 / ops.maximum(sigmas, cell_size * _MIN_SIGMA_CELLS)) * np.ones(LEVEL_SIDE, np.float32)
    targets, inverse_sigmas = (ops.reshape(x, (-1, LEVEL_COUNT * LEVEL_SIDE, 1)) for x in (targets, inverse_sigmas))
    sources = half_extent * (g.get_cell_centres(MAP_SIDE) * 2 - 1)
    return _compute_blur_weights(targets, sources, inverse_sigmas, cell_size)


@fuse_operators
def _compute_blur_weights(targets: Tensor, sources: Tensor, inverse_sigmas: Tensor, cell_size: Tensor) -> Tensor:
    distances = (targets - sources) * inverse_sigmas
    return compute_triweight_kernel(distances * distances) * (inverse_sigmas * cell_size)


class ShadowMap:
    """The occluder's coverage as seen from the light, at LEVEL_COUNT blur levels."""

    def __init__(self, occluder: Occluder, light: LightState) -> None:
        self._light, self._space = light, LightSpace(occluder, light)
        space = self._space
        coverage, interior, height = _march_rays(occluder, space)
        self._blocker_height = fill_holes(height * coverage, coverage, _BLOCKER_FILL_SIGMAS, space.centre.z)

        sigmas = (
            space.radius * (_FINEST_SIGMA * _LEVEL_SIGMA_RATIO ** np.arange(LEVEL_COUNT, dtype=np.float32))[:, None]
        )
        level_shape = (-1, LEVEL_COUNT, LEVEL_SIDE, MAP_SIDE)
        row_blur = _make_blur_matrix(space.half_extent.y, sigmas)
        column_blur = ops.transpose(
            ops.reshape(_make_blur_matrix(space.half_extent.x, sigmas), level_shape), (0, 1, 3, 2)
        )

        def stack_levels(plane: Tensor) -> Tensor:
            levels = matmul_exact(ops.reshape(matmul_exact(row_blur, plane), level_shape), column_blur)
            return ops.reshape(levels, (-1, LEVEL_COUNT * LEVEL_SIDE, LEVEL_SIDE))

        self._coverage_levels, self._interior_levels = stack_levels(coverage), stack_levels(interior)

    def look_up(self, points: Vector3, min_sigma: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the blocked fraction of the light at `points`, the interior's part of it, and the blur's sigma."""
        space = self._space
        x, y, height = space.from_camera_space(points)
        x, y = x - space.centre.x, y - space.centre.y
        texel = find_nearest_index(
            x * (0.5 / space.half_extent.x) + 0.5, y * (0.5 / space.half_extent.y) + 0.5, MAP_SIDE
        )
        blocker_distance = gather_values(self._blocker_height, texel) - height
        is_behind = g.clip_to_unit(blocker_distance * (_BEHIND_RAMP_SLOPE / space.radius) + _BEHIND_RAMP_START)
        penumbra_sigma = space.compute_penumbra_sigma(ops.relu(blocker_distance), self._light)
        sigma = ops.sqrt(penumbra_sigma * penumbra_sigma + min_sigma * min_sigma)

        level = ops.log(sigma / (space.radius * _FINEST_SIGMA)) / math.log(_LEVEL_SIGMA_RATIO)
        level = ops.clip(level, 0.0, LEVEL_COUNT - 1.001)
        finer_level = ops.floor(level)

        def sample_level(levels: Tensor, index: Tensor) -> Tensor:
            level_sigma = ops.exp(index * math.log(_LEVEL_SIGMA_RATIO)) * (space.radius * _FINEST_SIGMA)
            u = x * 0.5 / _compute_level_half_extent(space.half_extent.x, level_sigma) + 0.5
            v = y * 0.5 / _compute_level_half_extent(space.half_extent.y, level_sigma) + 0.5
            return sample_bilinear(levels, u, v, index * LEVEL_SIDE)

        finer, coarser = (sample_level(self._coverage_levels, index) for index in (finer_level, finer_level + 1.0))
        occlusion = g.clip_to_unit(g.mix_linear(finer, coarser, level - finer_level)) * is_behind
        return occlusion, sample_level(self._interior_levels, finer_level) * is_behind, sigma
