"""The shadow of a model that outputs only a low-resolution layer: the paper's presets, and model format 1."""

import cv2
import numpy as np

from ...core.camera import Size
from .cell_grid import CellGrid, bound_cells, find_adjacent_cells
from .layer_values import MIN_VISIBLE_DARKENING, LayerType, get_white, quantize_layer

_CELLS_PER_LAYER_CELL = 4
"""The grid is interpolated cubically at up to this density, so that the linear step after it shows no facets."""


class UpsampledShadow:
    """`layer` (N, N, 3) covers the box `window` of an image of `size`. All of it counts as the direct shadow."""

    def __init__(self, layer: np.ndarray, window: np.ndarray, size: Size) -> None:
        self._grid = CellGrid(window, size, len(layer) * _CELLS_PER_LAYER_CELL)
        self._layer = np.clip(self._grid.resample_field(layer, cv2.INTER_CUBIC), 0, 1)
        darkest_channel = np.minimum.reduce(cv2.split(self._layer))
        self._cells = bound_cells(find_adjacent_cells(darkest_channel < 1 - MIN_VISIBLE_DARKENING))
        self.rect = self._grid.get_pixel_rect(self._cells)

    def render_contact(self, dtype: LayerType) -> np.ndarray:
        return np.full((self.rect[3], self.rect[2]), get_white(dtype), dtype)

    def render_direct(self, dtype: LayerType) -> np.ndarray:
        pixels = self._grid.upsample_field(quantize_layer(self._layer, dtype), self._cells)
        return self._grid.crop_to_image(pixels, self._cells)
