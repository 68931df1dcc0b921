"""The shadow-map lookup: the fraction of the main light that an occluder blocks at each pixel, with its penumbra."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ...core.arrays import multiply_matrices
from ...core.camera import Camera
from ...core.light import PENUMBRA_SIGMA_PER_RADIUS
from .cell_grid import CellGrid, CellList, compute_corner_maximum, compute_corner_minimum, find_adjacent_cells
from .shadow_map import BASE_SIGMA_TEXELS, MAX_BLUR_LEVEL, ShadowMap

DEPTH_TOLERANCE = 0.04
"""A receiver this far in front of the occluder, as a fraction of the map's longer side, has no shadow."""

_PENUMBRA_EXTENT_SIGMAS = 4.0
_EDGE_EXTENT_SIGMAS = 2.5
"""Beyond this distance from an edge, the penumbra is flat enough to be interpolated between nodes."""
_MIN_SMOOTH_SIGMA_CELLS = 1.5
"""A penumbra whose standard deviation is this many cells wide is interpolated between nodes too."""
_MIN_PERSPECTIVE_FACTOR = 0.02
"""Points with a smaller factor are level with a lamp or behind it."""
_MAX_TEXEL_COORDINATE = 1e5
_MIN_LEVEL_WEIGHT = 1e-3
_SORT_STEPS_PER_LEVEL = 16


def compute_penumbra_sigma(blocker_distance: np.ndarray, softness: float) -> np.ndarray:
    """Return the penumbra's standard deviation at `blocker_distance` behind the blocker, in the same unit.

    `softness` is in degrees. `ops/occluder.py` has the graph's version, and `shaders/shadow_lookup.glsl` the GPU's.
    """
    return blocker_distance * (PENUMBRA_SIGMA_PER_RADIUS * math.tan(math.radians(softness)))


def _compute_blur_levels(sigma_texels: np.ndarray) -> np.ndarray:
    return (np.log(sigma_texels * (1 / BASE_SIGMA_TEXELS)) * (1 / math.log(2))).clip(0, MAX_BLUR_LEVEL)


def prepare_blur_levels(shadow_map: ShadowMap, softness: float) -> None:
    """Build the levels that a receiver within one map size of the occluder needs, ahead of the lookup."""
    sigma_texels = np.hypot(compute_penumbra_sigma(np.array(max(shadow_map.size)), softness), BASE_SIGMA_TEXELS)
    shadow_map.get_blur_level(math.ceil(_compute_blur_levels(sigma_texels)))


class ReceiverSurface:
    """A real surface in the light space of `shadow_map`, from its `inverse_depth` at the nodes of `grid`."""

    def __init__(
        self, shadow_map: ShadowMap, grid: CellGrid, camera: Camera, inverse_depth: np.ndarray, softness: float
    ) -> None:
        self._shadow_map, self._cell_pixels = shadow_map, grid.cell_pixels
        self._x, self._y, heights = _project_to_light_space(shadow_map.matrix, grid, camera, inverse_depth)
        blockers = shadow_map.find_blockers(self._x, self._y)
        penumbra_sigma = compute_penumbra_sigma(cv2.max(blockers.outline_height - heights, 0.0), softness)
        self._sigma = np.sqrt(np.square(penumbra_sigma) + BASE_SIGMA_TEXELS**2)
        self._blur_levels = _compute_blur_levels(self._sigma)
        tolerance = DEPTH_TOLERANCE * max(shadow_map.size)
        self._is_behind = ((blockers.top_height - heights) * (1 / tolerance) + 1).clip(0, 1)
        self._is_in_reach = (blockers.outer_distance <= _PENUMBRA_EXTENT_SIGMAS * self._sigma) & (self._is_behind > 0)

    def find_reachable_cells(self) -> np.ndarray:
        """Return the boolean mask of the cells that are behind the map's rectangle or its penumbra."""
        return find_adjacent_cells(self._is_in_reach)

    def find_edge_cells(self) -> np.ndarray:
        """Return the boolean mask of the cells in which the shadow is too sharp to be interpolated between nodes."""
        x_max, y_max, sigma_max = map(compute_corner_maximum, (self._x, self._y, self._sigma))
        x_min, y_min, sigma_min = map(compute_corner_minimum, (self._x, self._y, self._sigma))
        x_extent, y_extent = x_max - x_min, y_max - y_min
        edge_distance = self._shadow_map.find_edge_distances((x_min + x_max) * 0.5, (y_min + y_max) * 0.5)
        radius = cv2.magnitude(x_extent, y_extent) * (0.5 + 0.5 / self._cell_pixels)  # Includes the pixel filter.
        is_near_edge = edge_distance < radius + _EDGE_EXTENT_SIGMAS * sigma_max
        is_sharp = sigma_min < _MIN_SMOOTH_SIGMA_CELLS * np.maximum(x_extent, y_extent)
        return is_near_edge & is_sharp & find_adjacent_cells(self._is_behind > 0)

    def look_up_nodes(self) -> np.ndarray:
        """Return the blocked fraction at each node."""
        occlusion, indices = np.zeros_like(self._x), np.flatnonzero(self._is_in_reach)
        if len(indices):
            indices = self.sort_by_penumbra(indices)
            values = self._sum_blur_levels(lambda field: field.take(indices)[None], lambda samples: samples.T, 1)
            occlusion.put(indices, values)
        return occlusion

    def look_up_pixels(self, cells: CellList) -> np.ndarray:
        """Return the blocked fraction at each pixel of `cells`. It is fastest after `sort_by_penumbra`."""
        return self._sum_blur_levels(cells.gather_corners, cells.interpolate_corners, cells.side_pixels**2)

    def sort_by_penumbra(self, indices: np.ndarray) -> np.ndarray:
        """Order the flat `indices` of nodes or cells so that each blur level applies to a short range of them."""
        levels = cv2.convertScaleAbs(self._blur_levels, alpha=_SORT_STEPS_PER_LEVEL).take(
            indices
        )  # Bytes sort in linear time.
        return indices[levels.argsort(kind="stable")]

    def _sum_blur_levels(
        self,
        gather_nodes: Callable[[np.ndarray], np.ndarray],
        interpolate_nodes: Callable[[np.ndarray], np.ndarray],
        sample_count: int,
    ) -> np.ndarray:
        """Return the blocked fraction (N, `sample_count`), interpolated linearly between blur levels.

        `gather_nodes` selects (K, N) values of a per-node field, and `interpolate_nodes` makes the samples from them.
        """
        x, y, blur_levels, is_behind = map(gather_nodes, (self._x, self._y, self._blur_levels, self._is_behind))
        occlusion = np.zeros((x.shape[1], sample_count), np.float32)
        for index in range(math.floor(blur_levels.min()), math.ceil(blur_levels.max()) + 1):
            weights = (1 - np.abs(blur_levels - index)).clip(0, 1) * is_behind
            used = np.flatnonzero(weights.max(axis=0) > _MIN_LEVEL_WEIGHT)
            if not len(used):
                continue
            span, level = slice(used[0], used[-1] + 1), self._shadow_map.get_blur_level(index)
            samples = level.sample_coverage(
                *(interpolate_nodes(level.to_level_coordinates(axis[:, span])) for axis in (x, y))
            )
            cv2.accumulateProduct(samples, interpolate_nodes(weights[:, span]), occlusion[span])
        return occlusion


def _project_to_light_space(
    matrix: np.ndarray, grid: CellGrid, camera: Camera, inverse_depth: np.ndarray
) -> np.ndarray:
    """Return the column, row and height (3, H, W) of the nodes."""
    columns, rows = grid.get_node_pixels()
    points = np.empty((4, *grid.shape), np.float32)
    points[0], points[1] = (columns - float(camera.cx)) / float(camera.fx), (rows - float(camera.cy)) / float(camera.fy)
    points[2], points[3] = 1, inverse_depth
    projected = multiply_matrices(matrix.astype(np.float32), points.reshape(4, -1)).reshape(points.shape)
    coordinates = projected[:3] / np.maximum(projected[3], _MIN_PERSPECTIVE_FACTOR * inverse_depth)
    return coordinates.clip(-_MAX_TEXEL_COORDINATE, _MAX_TEXEL_COORDINATE, out=coordinates)
