"""The projection from an object's surroundings to the texels of its shadow map."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import multiply_matrices
from ...core.camera import Size
from ...core.light import Light

_BORDER_TEXELS = 3
"""Empty texels around the occluder's outline."""
_MIN_LAMP_DISTANCE_RADII = 1.5
"""A lamp is moved outside the occluder's bounding sphere, so that all of the occluder projects onto the map."""
_TEXEL_PENUMBRA_FRACTION = 0.15
"""A soft light needs no smaller texels than this fraction of its penumbra at a distance of the occluder's diameter."""
_MIN_TEXELS_PER_RADIUS = 80
_MIN_LENGTH = 1e-9


@dataclass(frozen=True)
class MapResolution:
    """A map has texels of `texel_size`, a length, unless it would then have more than `max_texel_count`."""

    texel_size: float
    max_texel_count: int


@dataclass(frozen=True, eq=False)
class LightProjection:
    """A homography to light space: (column, row, height), all in texels.

    Points on one ray from the light share a column and a row, and height increases toward the light. Under a lamp,
    height is divided by the same perspective factor as the other two. The penumbra's radius in texels is therefore
    tan(softness) times the height of the blocker above the receiver, for a lamp as for the sun.
    """

    matrix: np.ndarray
    """(4, 4), applied to homogeneous column vectors."""
    size: Size

    @classmethod
    def fit_to_points(cls, points: np.ndarray, light: Light, resolution: MapResolution) -> Self:
        """Return the projection whose map bounds `points` (N, 3). `light` is in their space, seen from their centre."""
        direction = np.array(light.direction)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = max(float(np.linalg.norm(points - centre, axis=1).max()), _MIN_LENGTH)
        nearness = min(light.nearness or 0, 1 / (_MIN_LAMP_DISTANCE_RADII * radius))
        axes = np.stack([*compute_tangent_basis(direction), direction, -nearness * direction])
        matrix = np.column_stack([axes, (0, 0, 0, 1) - axes @ centre])

        outline = transform_points(matrix, points)[:, :2]
        low, high = outline.min(axis=0), outline.max(axis=0)
        extent = high - low
        budget_size = np.sqrt(max(extent.prod(), extent.max() ** 2 / 16) / resolution.max_texel_count)
        penumbra_radius = math.tan(math.radians(light.softness or 0)) * 2 * radius
        soft_size = min(penumbra_radius * _TEXEL_PENUMBRA_FRACTION, radius / _MIN_TEXELS_PER_RADIUS)
        texel_size = max(resolution.texel_size, budget_size, soft_size)
        to_texels = np.diag([1 / texel_size] * 3 + [1])
        to_texels[:2, 3] = _BORDER_TEXELS - low / texel_size
        width, height = np.ceil(extent / texel_size).astype(int) + 2 * _BORDER_TEXELS + 1
        return cls(to_texels @ matrix, (int(width), int(height)))

    @property
    def light_position(self) -> np.ndarray:
        """The light as a homogeneous point (4,). The last element is 0 for the sun."""
        return np.linalg.inv(self.matrix)[:, 2]


def compute_tangent_basis(direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two unit vectors that are perpendicular to each other and to the unit vector `direction`.

    The first is also perpendicular to the Y axis where possible, so that an upright object fills its map.
    """
    x, y, z = direction.tolist()
    if abs(y) < 0.99:
        first, second = (z, 0, -x), (-x * y, x * x + z * z, -y * z)
    else:
        first, second = (-y, x, 0), (-x * z, -y * z, x * x + y * y)
    length = math.hypot(*first)
    return np.divide(first, length), np.divide(second, length)


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply the homography `matrix` (4, 4) to `points` (N, 3), in their dtype."""
    homogeneous = multiply_matrices(matrix[:, :3].astype(points.dtype), points.T) + matrix[:, 3:].astype(points.dtype)
    return (homogeneous[:3] / homogeneous[3]).T
