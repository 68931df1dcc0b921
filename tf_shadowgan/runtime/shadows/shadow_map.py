"""An occluder as the light sees it: its coverage at several blur levels, and the height of its outline."""

import copy
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from .light_projection import LightProjection

BASE_SIGMA_TEXELS = 0.7
"""Blur level k is the coverage under a Gaussian with a standard deviation of BASE_SIGMA_TEXELS * 2 ** k."""
MAX_BLUR_LEVEL = 12

_BILINEAR_VARIANCE = 1 / 6
"""The blur that a bilinear lookup adds, in squared texels."""
_LEVEL_PADDING_TEXELS = 6
_BLOCKER_GRID_CELLS = 48
"""Cells along the map's longer side in the grid of heights."""
_EDGE_CELL_TEXELS = 3
_CLAMP_INSET = 1.001
"""Keeps both samples of a bilinear lookup inside the plane."""
_HEIGHT_SPREAD_SIGMAS_CELLS = (8.0, 2.5, 0.7)
_HEIGHT_FALLBACK_WEIGHT = 0.01
"""The weight of a wider average against a narrower one, relative to a typical cell on the outline."""
_INTERIOR_WEIGHT = 1e-3
"""The weight of a surface point inside the outline, where one on the outline has 1."""


@dataclass(frozen=True, eq=False)
class BlurLevel:
    """Blurred coverage. The map's texel (x, y) is at ((x, y) + `offset_texels`) / `stride_texels` in `coverage`."""

    coverage: np.ndarray
    stride_texels: int
    offset_texels: int

    def sample_coverage(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The 2D arrays `x` and `y` come from `to_level_coordinates`."""
        if x.shape[1] == 1:  # OpenCV vectorises along rows.
            return cv2.remap(self.coverage, x.T, y.T, cv2.INTER_LINEAR).T
        return cv2.remap(self.coverage, x, y, cv2.INTER_LINEAR)

    def to_level_coordinates(self, texels: np.ndarray) -> np.ndarray:
        return (texels + np.float32(self.offset_texels)) * np.float32(1 / self.stride_texels)


class Blockers(NamedTuple):
    """What lies along each queried ray from the light. All values are in texels."""

    outline_height: np.ndarray
    """Of the nearest part of the occluder's outline, which determines the penumbra."""
    top_height: np.ndarray
    """Of the surface nearest to the light. A receiver above it is in front of the occluder."""
    outer_distance: np.ndarray
    """From the map's rectangle; negative inside it."""


class ShadowMap:
    """`coverage` (H, W) is float32 opacity, and `surface_points` (N, 3) sample the occluder in light space."""

    def __init__(self, projection: LightProjection, coverage: np.ndarray, surface_points: np.ndarray) -> None:
        self.matrix = projection.matrix
        """From camera space to light space."""
        self.size = projection.size
        base_sigma = np.sqrt(BASE_SIGMA_TEXELS**2 - _BILINEAR_VARIANCE)
        self._levels = {0: BlurLevel(cv2.GaussianBlur(coverage, (3, 3), base_sigma), 1, 0)}
        self._cell_texels = max(max(self.size) / _BLOCKER_GRID_CELLS, 1)
        self._blocker_heights = self._build_blocker_heights(coverage, surface_points)
        self._edge_distances = _compute_edge_distances(coverage)

    def transform_to_camera_space(self, camera_to_object: np.ndarray) -> Self:
        """Return a view of this object-space map for the camera. It shares the blur levels."""
        view = copy.copy(self)
        view.matrix = self.matrix @ camera_to_object
        return view

    def get_blur_level(self, index: int) -> BlurLevel:
        """Return blur level `index`, which is built on first use."""
        if index not in self._levels:
            self._levels[index] = _double_blur(self.get_blur_level(index - 1), index)
        return self._levels[index]

    def find_blockers(self, x: np.ndarray, y: np.ndarray) -> Blockers:
        """Look up the rays at the texel coordinates `x` and `y` (H, W), which may be outside the map."""
        cell_x, cell_y = (axis * np.float32(1 / self._cell_texels) - np.float32(0.5) for axis in (x, y))
        outline_height, top_height = _sample_clamped(self._blocker_heights, cell_x, cell_y)
        return Blockers(outline_height, top_height, self._compute_outer_distances(x, y))

    def find_edge_distances(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return a lower bound of the distance from each ray to a change in coverage, in texels."""
        [distances] = _sample_clamped([self._edge_distances], x * (1 / _EDGE_CELL_TEXELS), y * (1 / _EDGE_CELL_TEXELS))
        return np.maximum(distances, self._compute_outer_distances(x, y))

    def _compute_outer_distances(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        half_width, half_height = self.size[0] / 2, self.size[1] / 2
        return np.maximum(np.abs(x - half_width) - half_width, np.abs(y - half_height) - half_height)

    def _build_blocker_heights(self, coverage: np.ndarray, surface_points: np.ndarray) -> list[np.ndarray]:
        """Return the heights of `Blockers` on a coarse grid."""
        width, height = self.size
        grid_shape = int(height / self._cell_texels) + 1, int(width / self._cell_texels) + 1
        columns = np.clip(surface_points[:, 0] + 0.5, 0, width - 1).astype(np.intp)
        rows = np.clip(surface_points[:, 1] + 0.5, 0, height - 1).astype(np.intp)
        heights = surface_points[:, 2].astype(np.float32)
        cell_indices = np.ravel_multi_index(
            ((rows / self._cell_texels).astype(np.intp), (columns / self._cell_texels).astype(np.intp)), grid_shape
        )

        def sum_by_cell(values: np.ndarray) -> np.ndarray:
            return np.bincount(cell_indices, values, np.prod(grid_shape)).reshape(grid_shape).astype(np.float32)

        outline_level = self.get_blur_level(1)
        offset = outline_level.offset_texels
        local_coverage = outline_level.coverage[rows + offset, columns + offset]
        weights = np.maximum(coverage.max() - local_coverage, _INTERIOR_WEIGHT)
        outline_height = _spread_weighted_mean(sum_by_cell(weights * heights), sum_by_cell(weights))

        top_height = outline_height.copy()
        np.maximum.at(top_height.reshape(-1), cell_indices, heights)
        return [outline_height, cv2.dilate(top_height, np.ones((5, 5), np.uint8))]


def _sample_clamped(planes: list[np.ndarray], x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Interpolate `planes` of one shape. Clamping the coordinates is several times faster than OpenCV's border mode."""
    height, width = planes[0].shape
    x, y = x.clip(0, width - _CLAMP_INSET), y.clip(0, height - _CLAMP_INSET)
    return [cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for plane in planes]


def _compute_edge_distances(coverage: np.ndarray) -> np.ndarray:
    """Return a lower bound of the distance in texels to a change in `coverage`, at every _EDGE_CELL_TEXELS."""
    kernel = np.ones((_EDGE_CELL_TEXELS + 2,) * 2, np.uint8)
    ranges = cv2.morphologyEx(cv2.convertScaleAbs(coverage, alpha=255), cv2.MORPH_GRADIENT, kernel)
    is_flat = ranges[::_EDGE_CELL_TEXELS, ::_EDGE_CELL_TEXELS] <= 1
    distance_cells = cv2.distanceTransform(is_flat.view(np.uint8), cv2.DIST_L2, 3)
    return (distance_cells.clip(0, max(coverage.shape)) - 0.5) * _EDGE_CELL_TEXELS


def _double_blur(source: BlurLevel, index: int) -> BlurLevel:
    """Return level `index` from the one before it. Each level after 1 has half the resolution of its source."""
    decimation = 1 if index == 1 else 2
    source_sigma = BASE_SIGMA_TEXELS * 2 ** (index - 1) / source.stride_texels
    added_variance = 3 * source_sigma**2 - (decimation**2 - 1) * _BILINEAR_VARIANCE
    padded = cv2.copyMakeBorder(source.coverage, *[_LEVEL_PADDING_TEXELS] * 4, cv2.BORDER_CONSTANT, value=0)
    kernel_side = 2 * round(3 * np.sqrt(added_variance)) + 1
    blurred = cv2.GaussianBlur(padded, (kernel_side,) * 2, np.sqrt(added_variance), borderType=cv2.BORDER_CONSTANT)
    return BlurLevel(
        np.ascontiguousarray(blurred[::decimation, ::decimation]),
        source.stride_texels * decimation,
        source.offset_texels + _LEVEL_PADDING_TEXELS * source.stride_texels,
    )


def _spread_weighted_mean(weighted_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return, for every cell, the weighted mean over the narrowest neighbourhood that has any weight."""
    fallback_weight = _HEIGHT_FALLBACK_WEIGHT * float((weights * weights).sum() / weights.sum())
    mean = np.full_like(weights, weighted_values.sum() / weights.sum())
    for sigma in _HEIGHT_SPREAD_SIGMAS_CELLS:
        value_sum, weight_sum = (
            cv2.GaussianBlur(plane, None, sigma, borderType=cv2.BORDER_CONSTANT) for plane in (weighted_values, weights)
        )
        level_weight = np.float32(fallback_weight / sigma)
        mean = (value_sum + level_weight * mean) / (weight_sum + level_weight)
    return mean
