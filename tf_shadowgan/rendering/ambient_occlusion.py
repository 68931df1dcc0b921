"""Ambient occlusion from a grid of visibility probes, which is computed once for each mesh.

Each probe stores the visibility around it as first-order spherical harmonics. A surface reads the probes slightly above
it. The result has no noise, does not depend on the tessellation, and is stable in video.
"""

import math
from collections.abc import Callable

import numpy as np

from .rays import MeshGeometry, dot_columns, make_perpendicular_axes
from .textures import sample_trilinear

type ShadowTracer = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_CELLS_PER_DIAMETER = 40
_MARGIN_CELLS = 2
_NORMAL_OFFSET_CELLS = 1.5
_DIRECTION_PAIR_COUNT = 24
_DEPTH_MAP_SIDE = 44
_GOLDEN_ANGLE_RADIANS = math.pi * (3 - math.sqrt(5))
_CONTACT_HEIGHT_RADII = 0.5
"""Below this height, the ground that a probe sees is increasingly in the mesh's own shadow."""
_CONTACT_GROUND_BRIGHTNESS = 0.5
_MIN_VISIBILITY = 0.12
"""Light that reaches an enclosed surface after several bounces."""


def make_spiral_points(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced fractions from 0 to 1, and the (count, 2) unit vectors of Vogel's spiral."""
    angles = np.arange(count) * _GOLDEN_ANGLE_RADIANS
    return (np.arange(count) + 0.5) / count, np.column_stack([np.cos(angles), np.sin(angles)])


def _make_sphere_directions() -> np.ndarray:
    """Return evenly distributed unit vectors in opposite pairs, so that an open probe has no preferred direction."""
    heights, azimuths = make_spiral_points(_DIRECTION_PAIR_COUNT)
    upper = np.insert(azimuths * np.sqrt(1 - heights**2)[:, None], 1, heights, axis=1)
    return np.vstack([upper, -upper]).astype(np.float32)


class OcclusionVolume:
    def __init__(self, geometry: MeshGeometry, trace_shadow_rays: ShadowTracer) -> None:
        self._cell_size = np.float32(2 * geometry.radius / _CELLS_PER_DIAMETER)
        self._origin = (geometry.bounds_min - _MARGIN_CELLS * self._cell_size)[:, None]
        shape = (
            np.ceil((geometry.bounds_max - geometry.bounds_min) / self._cell_size).astype(int) + 2 * _MARGIN_CELLS + 1
        )
        probes = np.indices(shape[::-1], np.float32)[::-1].reshape(3, -1) * self._cell_size + self._origin
        contact = np.clip((probes[1] - geometry.bounds_min[1]) / (_CONTACT_HEIGHT_RADII * geometry.radius), 0, 1)
        ground_brightness = _CONTACT_GROUND_BRIGHTNESS + (1 - _CONTACT_GROUND_BRIGHTNESS) * contact

        directions = _make_sphere_directions()
        offsets = (probes - geometry.centre[:, None]) / np.float32(geometry.radius)
        visibility = np.array([_compute_visibility(geometry, trace_shadow_rays, offsets, each) for each in directions])
        visibility[directions[:, 1] < 0] *= ground_brightness
        # The clamped cosine around a normal n is approximately 1/4 + (n . direction) / 2.
        basis = np.column_stack([np.ones(len(directions), np.float32), 2 * directions]) / len(directions)
        self._coefficients = (visibility.T @ basis).reshape(*shape[::-1], 4)

    def sample_visibility(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Return the unoccluded fraction (N,) of the ambient light at `points` (3, N) with unit `normals`."""
        x, y, z = (points - self._origin) / self._cell_size + normals * np.float32(_NORMAL_OFFSET_CELLS)
        coefficients = sample_trilinear(self._coefficients, x, y, z)
        return (coefficients[0] + dot_columns(coefficients[1:], normals)).clip(_MIN_VISIBILITY, 1)


def _compute_visibility(
    geometry: MeshGeometry, trace_shadow_rays: ShadowTracer, offsets: np.ndarray, direction: np.ndarray
) -> np.ndarray:
    """Return each probe's visibility toward `direction`, from a depth map that is traced from there.

    `offsets` (3, N) are the probes' positions relative to the bounding sphere, in radii.
    """
    side, axes = _DEPTH_MAP_SIDE, make_perpendicular_axes(direction)
    texel_centres = (np.indices((side, side), np.float32).reshape(2, -1).T + 0.5) * (2 / side) - 1
    origins = geometry.centre + (texel_centres @ axes + direction) * np.float32(geometry.radius)
    opacity, distances = trace_shadow_rays(origins, np.tile(-direction, (len(origins), 1)))
    # A border of empty texels receives the probes that project outside the map.
    opacity = np.pad(opacity.reshape(side, side), 1)
    occluder_heights = np.pad(1 - distances.reshape(side, side) / np.float32(geometry.radius), 1)
    rows, columns = np.clip((axes @ offsets + 1) * (side / 2) + 1, 0, side + 1).astype(np.intp)
    texels = rows * (side + 2) + columns
    return 1 - opacity.take(texels) * (occluder_heights.take(texels) > direction @ offsets)
