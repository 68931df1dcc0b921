"""Adaptive sampling under a ray budget: trace a coarse grid, then refine it only between neighbours that differ."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ..core.camera import Size

type TraceFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps x and y (N,), in pixels from the image's top-left corner, to uint8 RGBA (N, 4)."""

_COARSE_GRID_RAY_FRACTION = 0.4
"""Fraction of the ray budget for the first grid. Features thinner than its spacing can be missed."""
_MIN_COARSE_GRID_RAYS = 4
_INTERPOLATION_THRESHOLD_LEVELS = 8
"""Neighbours that differ by at most this many 8-bit levels are interpolated."""
_MAX_PIXELS_PER_RAY_FOR_SUPERSAMPLING = 8
_ANTIALIAS_SIGMA_PIXELS = 0.5
"""The blur that replaces supersampling when the budget is too small for it."""


def render_adaptively(
    trace: TraceFunction, size: Size, max_rays: int, trace_coverage: TraceFunction | None = None
) -> np.ndarray:
    """Return a uint8 (H, W, 4) image from up to 2 x 2 samples per pixel.

    When `max_rays` does not cover all edges, those with the highest contrast are traced. If `trace_coverage` is
    given, the finest level refines only the silhouette, with that function's alpha (N,) and its neighbours' colour.
    """
    samples_per_side = 2 if size[0] * size[1] <= _MAX_PIXELS_PER_RAY_FOR_SUPERSAMPLING * max_rays else 1
    full_shape = size[1] * samples_per_side, size[0] * samples_per_side
    grid_shape, strides, refinement_axes = _plan_coarse_grid(full_shape, max_rays)

    def locate_grid_points(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y, x = (
            indices.astype(np.float32) * (stride / samples_per_side) + 0.5 / samples_per_side
            for indices, stride in zip((rows, columns), strides, strict=True)
        )
        return x, y

    grid = trace(*locate_grid_points(*np.indices(grid_shape).reshape(2, -1))).view(np.uint32).reshape(grid_shape)
    remaining_rays = max_rays - math.prod(grid_shape)
    while refinement_axes:
        level_budget = max(remaining_rays, 0) // len(refinement_axes)
        is_silhouette_only = trace_coverage is not None and max(strides) <= 2
        axis = refinement_axes.pop()
        strides[axis] //= 2
        grid, rows, columns = _subdivide_grid(grid, axis, level_budget, is_silhouette_only)
        if len(rows):
            x, y = locate_grid_points(rows, columns)
            if trace_coverage and is_silhouette_only:
                interpolated = _unpack_rgba(grid[rows, columns])
                pixels = cv2.convertScaleAbs(interpolated * (trace_coverage(x, y) / interpolated[:, 3])[:, None])
            else:
                pixels = trace(x, y)
            grid[rows, columns] = pixels.view(np.uint32)[:, 0]
        remaining_rays -= len(rows)

    pixels = _unpack_rgba(grid)[: full_shape[0], : full_shape[1]]
    if samples_per_side > 1:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(pixels, (3, 3), _ANTIALIAS_SIGMA_PIXELS)


def _plan_coarse_grid(full_shape: tuple[int, int], max_rays: int) -> tuple[list[int], list[int], list[int]]:
    """Double one stride at a time until the grid fits its budget.

    Returns the grid's shape, its (row, column) strides in samples, and the axis of each doubling in order.
    """
    budget = max(_COARSE_GRID_RAY_FRACTION * max_rays, _MIN_COARSE_GRID_RAYS)
    strides = [1, 1]
    axes: list[int] = []
    while True:
        grid_shape = [math.ceil((length - 1) / stride) + 1 for length, stride in zip(full_shape, strides, strict=True)]
        if math.prod(grid_shape) <= budget:
            return grid_shape, strides, axes
        axis = min(range(2), key=lambda index: strides[index] if grid_shape[index] > 2 else math.inf)
        strides[axis] *= 2
        axes.append(axis)


def _unpack_rgba(grid: np.ndarray) -> np.ndarray:
    """View a uint32 (H, W) grid as uint8 (H, W, 4). NumPy copies one uint32 much faster than four bytes."""
    return grid[..., None].view(np.uint8)


def _subdivide_grid(
    grid: np.ndarray, axis: int, max_rays: int, is_silhouette_only: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Insert the mean of each pair of neighbours along `axis`.

    Returns the new grid, and the rows and columns of up to `max_rays` inserted samples that should be traced.
    """

    def slice_axis(selection: slice) -> tuple[slice, ...]:
        return (slice(None),) * axis + (selection,)

    before = _unpack_rgba(grid)[slice_axis(np.s_[:-1])]
    after = _unpack_rgba(grid)[slice_axis(np.s_[1:])]
    subdivided_shape = list(grid.shape)
    subdivided_shape[axis] = 2 * grid.shape[axis] - 1
    subdivided = np.empty(subdivided_shape, np.uint32)
    subdivided[slice_axis(np.s_[::2])] = grid
    subdivided[slice_axis(np.s_[1::2])] = cv2.addWeighted(before, 0.5, after, 0.5, 0).view(np.uint32)[..., 0]

    difference = cv2.absdiff(before, after)
    if is_silhouette_only:
        is_edge = cv2.extractChannel(difference, 3) > _INTERPOLATION_THRESHOLD_LEVELS
    else:
        is_edge = (difference > _INTERPOLATION_THRESHOLD_LEVELS).view(np.uint32) != 0
    edge_indices = np.flatnonzero(is_edge)
    if len(edge_indices) > max_rays:
        contrast = difference.reshape(-1, 4).take(edge_indices, axis=0) @ np.ones(4, np.float32)
        edge_indices = np.sort(edge_indices[np.argpartition(-contrast, max_rays)[:max_rays]])
    coordinates = list(np.divmod(edge_indices, difference.shape[1]))
    coordinates[axis] = 2 * coordinates[axis] + 1
    return subdivided, coordinates[0], coordinates[1]
