"""A coarse grid of square cells over part of the image.

Smooth fields are computed at its *nodes*, the corners of the cells, and are interpolated bilinearly. Only cells that
contain an edge are evaluated at each pixel. A per-cell array has the shape of a per-node one: a cell has the index of
its top-left node, and the last row and column are unused.
"""

from functools import lru_cache

import cv2
import numpy as np

from ...core.arrays import multiply_matrices
from ...core.camera import Size
from ...core.tensors import Rect, crop_to_rect

_MAX_CELLS_PER_SIDE = 120
_CORNER_KERNEL = np.ones((2, 2), np.uint8)


class CellGrid:
    """Covers `window`, a box in frame coordinates, of an image of `size`. The last cells can extend past the image."""

    def __init__(self, window: np.ndarray, size: Size, max_cells_per_side: int = _MAX_CELLS_PER_SIDE) -> None:
        self._window_origin = window[:2] * size
        self._window_extent = (window[2:] - window[:2]) * size
        self._size = size
        origin = np.floor(self._window_origin)
        extent = np.maximum(np.minimum(np.ceil(window[2:] * size), size) - origin, 1)
        self.left, self.top = origin.astype(int).tolist()
        """The first pixel of the first cell."""
        self.cell_pixels = int(np.ceil(extent.max() / max_cells_per_side))
        column_count, row_count = np.ceil(extent / self.cell_pixels).astype(int).tolist()
        self.shape = row_count + 1, column_count + 1
        self._first_node = origin + _get_node_offset(self.cell_pixels)

    def resample_field(self, field: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """Interpolate `field`, a square tensor over the window, at the nodes."""
        pixels_to_field = len(field) / self._window_extent
        step_x, step_y = (self.cell_pixels * pixels_to_field).tolist()
        start_x, start_y = ((self._first_node + 0.5 - self._window_origin) * pixels_to_field - 0.5).tolist()
        return cv2.warpAffine(
            field,
            np.array([[step_x, 0, start_x], [0, step_y, start_y]]),
            self.shape[::-1],
            flags=interpolation | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def get_node_pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the pixel coordinates of the nodes: columns (1, W) and rows (H, 1)."""
        columns, rows = (
            np.arange(count, dtype=np.float32) * self.cell_pixels + start
            for count, start in zip(self.shape[::-1], self._first_node.tolist(), strict=True)
        )
        return columns[None], rows[:, None]

    def get_pixel_rect(self, cells: Rect) -> Rect:
        """Return the pixels of the rectangle `cells` that are inside the image."""
        left, top, width, height = (value * self.cell_pixels for value in cells)
        left, top = left + self.left, top + self.top
        return left, top, min(width, self._size[0] - left), min(height, self._size[1] - top)

    def upsample_field(self, field: np.ndarray, cells: Rect) -> np.ndarray:
        """Interpolate the per-node `field` at each pixel of the rectangle `cells`, also outside the image."""
        left, top, width, height = cells
        side = self.cell_pixels
        nodes = crop_to_rect(field, (left, top, width + 1, height + 1))
        pixels = cv2.resize(nodes, ((width + 1) * side, (height + 1) * side))
        return crop_to_rect(pixels, (side // 2, side // 2, width * side, height * side))

    def crop_to_image(self, pixels: np.ndarray, cells: Rect) -> np.ndarray:
        """Return the part of the result of `upsample_field` that covers `get_pixel_rect(cells)`."""
        return crop_to_rect(pixels, (0, 0, *self.get_pixel_rect(cells)[2:]))


class CellList:
    """The cells of `grid` with the flat `indices` (N,). Per-pixel values are (N, P), with P pixels in row order.

    With a `margin`, each cell has that many more pixels on each side, to which its fields are extrapolated.
    """

    def __init__(self, grid: CellGrid, indices: np.ndarray, margin: int = 0) -> None:
        self._grid, self.indices, self._margin = grid, indices, margin
        self.side_pixels = grid.cell_pixels + 2 * margin
        row_length = grid.shape[1]
        self._corner_indices = indices + np.array([[0], [1], [row_length], [row_length + 1]])

    def select_cells(self, selection: np.ndarray) -> CellList:
        return CellList(self._grid, self.indices[selection], self._margin)

    def gather_corners(self, field: np.ndarray) -> np.ndarray:
        """Return the values (4, N) of the 2D per-node `field` at each cell's corners."""
        return field.take(self._corner_indices)

    def interpolate_corners(self, corner_values: np.ndarray) -> np.ndarray:
        """Return per-pixel values from `corner_values` (4, n), for any n."""
        return multiply_matrices(corner_values.T, _make_bilinear_weights(self._grid.cell_pixels, self._margin))

    def interpolate_field(self, field: np.ndarray) -> np.ndarray:
        return self.interpolate_corners(self.gather_corners(field))

    def read_pixels(self, image: np.ndarray) -> np.ndarray:
        """Return the pixels (N, P, C) of `image`, which is clamped at its border."""
        grid, (height, width, channel_count) = self._grid, image.shape
        offsets = np.arange(self.side_pixels) - self._margin
        rows, columns = (
            np.clip(cells[:, None] * grid.cell_pixels + (offsets + first), 0, length - 1)
            for cells, first, length in zip(
                np.divmod(self.indices, grid.shape[1]), (grid.top, grid.left), (height, width), strict=True
            )
        )
        pixel_indices = (rows * width)[:, :, None] + columns[:, None]
        return image.reshape(-1, channel_count).take(pixel_indices.reshape(len(rows), -1), axis=0)

    def write_pixels(self, values: np.ndarray, pixels: np.ndarray, cells: Rect) -> None:
        """Copy `values` (N, P, C) into `pixels`, the result of `upsample_field` for `cells`. The margin must be 0."""
        side = self.side_pixels
        rows, columns = np.divmod(self.indices, self._grid.shape[1])
        blocks = pixels.reshape(cells[3], side, cells[2], -1, copy=False)
        blocks[rows - cells[1], :, columns - cells[0]] = values.reshape(len(rows), side, -1)


def _get_node_offset(cell_pixels: int) -> float:
    """Return the position of a cell's top-left node relative to its first pixel, as `cv2.resize` interpolates."""
    return (cell_pixels - 1) / 2 - cell_pixels // 2


@lru_cache(16)
def _make_bilinear_weights(cell_pixels: int, margin: int) -> np.ndarray:
    """Return the weights (4, P) of a cell's corners."""
    fractions = (np.arange(-margin, cell_pixels + margin) - _get_node_offset(cell_pixels)) / cell_pixels
    weights = np.array([1 - fractions, fractions], np.float32)
    return np.kron(weights, weights)


def compute_corner_maximum(field: np.ndarray) -> np.ndarray:
    return cv2.dilate(field, _CORNER_KERNEL, anchor=(0, 0))


def compute_corner_minimum(field: np.ndarray) -> np.ndarray:
    return cv2.erode(field, _CORNER_KERNEL, anchor=(0, 0))


def find_adjacent_cells(is_set: np.ndarray) -> np.ndarray:
    """Return the boolean mask of the cells that have a corner in the boolean per-node `is_set`."""
    is_adjacent = compute_corner_maximum(is_set.view(np.uint8)).view(bool)
    is_adjacent[-1] = is_adjacent[:, -1] = False
    return is_adjacent


def bound_cells(is_selected: np.ndarray) -> Rect:
    return cv2.boundingRect(is_selected.view(np.uint8))
