"""One object's shadow at the image's resolution, from its shadow map and the model's smooth terms.

docs/model.md gives the formula, which the GLSL source in `tf_shadowgan/shaders` implements too. It is evaluated at the
nodes of a `CellGrid`, and at each pixel only in the *detail cells*: those with an edge of the shadow, of a real shadow
or of the depth.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from ...core.colour import GAMMA
from ...core.scene import Scene
from ...core.tasks import map_concurrently
from .cell_grid import CellGrid, CellList, bound_cells, find_adjacent_cells
from .layer_values import MIN_VISIBLE_DARKENING, LayerType, quantize_layer
from .lookup import ReceiverSurface
from .shadow_map import ShadowMap

PIXEL_FILTER_SIGMA_PIXELS = 0.5
"""The blur of a sharp lens, which also antialiases edges on foreshortened surfaces."""

_PIXEL_FILTER = cv2.getGaussianKernel(3, PIXEL_FILTER_SIGMA_PIXELS, cv2.CV_32F)
_MIN_RELATIVE_DEPTH_STEP = 1e-3
_MIN_GUIDE_GAIN = 0.01
_MAX_BATCH_PIXELS = 70_000
"""Detail cells are evaluated in batches, which bound the memory and run concurrently."""
_BLOCKED_FRACTION_RANGE = (0.05, 0.98)
_OCCLUSION_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


class _Detail(NamedTuple):
    cells: CellList
    occlusion: np.ndarray
    partly_lit_rows: np.ndarray
    """The cells that real shadows reach, as indices into `cells`."""
    lit_weights: np.ndarray


class ObjectShadow:
    """`terms` are the outputs of the `terms` signature. The constructor reads all that it needs from `scene`."""

    def __init__(
        self, scene: Scene, terms: Mapping[str, np.ndarray], shadow_map: ShadowMap | None, softness: float
    ) -> None:
        self._grid = grid = CellGrid(terms["window"], scene.size)
        self._ambient = grid.resample_field(terms["ambient"])
        self._darkening = cv2.split(grid.resample_field(1 - terms["umbra"]))
        self._occlusion, self._lit_weights = np.zeros_like(self._ambient), np.ones_like(self._ambient)
        self._typical_umbra = 0.0
        self._details: list[_Detail] = []
        is_visible = find_adjacent_cells(self._ambient < 1 - MIN_VISIBLE_DARKENING)
        if shadow_map is not None:
            is_visible |= self._look_up_shadow(scene, terms, shadow_map, softness)
        self._cells = bound_cells(is_visible)
        self.rect = grid.get_pixel_rect(self._cells)

    def render_contact(self, dtype: LayerType) -> np.ndarray:
        """Return the (H, W) multiply layer of the ambient occlusion."""
        pixels = self._grid.upsample_field(quantize_layer(self._ambient, dtype), self._cells)
        return self._grid.crop_to_image(pixels, self._cells)

    def render_direct(self, dtype: LayerType) -> np.ndarray:
        """Return the (H, W, 3) multiply layer of the main light's shadow."""
        return self._render_over(np.ones_like(self._ambient), dtype)

    def render_layer(self, dtype: LayerType) -> np.ndarray:
        """Return the product of the contact and the direct layer."""
        return self._render_over(self._ambient, dtype)

    def _render_over(self, ambient: np.ndarray, dtype: LayerType) -> np.ndarray:
        darkening = [ambient * channel for channel in self._darkening]
        amount = self._encode_occlusion(self._occlusion, dtype) * self._lit_weights
        nodes = cv2.merge([quantize_layer(ambient - channel * amount, dtype) for channel in darkening])
        pixels = self._grid.upsample_field(nodes, self._cells)

        def render_detail(detail: _Detail) -> None:
            cells = detail.cells
            amount, cell_ambient = self._encode_occlusion(detail.occlusion, dtype), cells.interpolate_field(ambient)
            amount[detail.partly_lit_rows] *= detail.lit_weights
            channels = []
            for channel in darkening:
                values = cells.interpolate_field(channel)
                values *= amount
                channels.append(quantize_layer(np.subtract(cell_ambient, values, out=values), dtype))
            cells.write_pixels(cv2.merge(channels), pixels, self._cells)

        map_concurrently(render_detail, self._details)
        return self._grid.crop_to_image(pixels, self._cells)

    def _encode_occlusion(self, occlusion: np.ndarray, dtype: LayerType) -> np.ndarray:
        """Convert the blocked fraction of the light to the float32 fraction of the umbra's gamma-encoded darkening."""
        if dtype is np.uint8:
            return cv2.LUT(quantize_layer(occlusion, dtype), self._encode_occlusion(_OCCLUSION_LEVELS, np.float32))
        lowest, highest = _BLOCKED_FRACTION_RANGE
        blocked_fraction = min(max(1 - self._typical_umbra**GAMMA, lowest), highest)
        darkening = 1 - (1 - blocked_fraction * occlusion.clip(0, 1)) ** (1 / GAMMA)
        return darkening / (1 - (1 - blocked_fraction) ** (1 / GAMMA))

    def _weigh_lit_fraction(self, lit: np.ndarray) -> np.ndarray:
        return lit / (lit * (1 - self._typical_umbra) + self._typical_umbra)

    def _look_up_shadow(
        self, scene: Scene, terms: Mapping[str, np.ndarray], shadow_map: ShadowMap, softness: float
    ) -> np.ndarray:
        """Evaluate the shadow of the main light, and return the boolean mask of the cells that it reaches."""
        grid, camera = self._grid, scene.camera_or_default
        darkening = cv2.cvtColor(cv2.merge(self._darkening), cv2.COLOR_RGB2GRAY)
        is_receiver = find_adjacent_cells(darkening > MIN_VISIBLE_DARKENING)
        near_inverse, far_inverse = map(grid.resample_field, cv2.split(terms["inverse_depths"]))
        near = ReceiverSurface(shadow_map, grid, camera, near_inverse, softness)
        self._occlusion, is_detail = near.look_up_nodes(), near.find_edge_cells()
        is_reached = is_detail | find_adjacent_cells(self._occlusion > MIN_VISIBLE_DARKENING)
        is_step = find_adjacent_cells(near_inverse - far_inverse > _MIN_RELATIVE_DEPTH_STEP * near_inverse)
        far = near
        if is_step.any():
            far = ReceiverSurface(shadow_map, grid, camera, far_inverse, softness)
            is_reached |= is_step & far.find_reachable_cells()
        is_reached &= is_receiver
        if not is_reached.any():
            return is_reached

        self._typical_umbra = max(1 - cv2.mean(darkening, is_reached.view(np.uint8))[0], MIN_VISIBLE_DARKENING)
        lit_gain, lit_offset = map(grid.resample_field, cv2.split(terms["lit_guide"]))
        is_guided = find_adjacent_cells(np.abs(lit_gain) > _MIN_GUIDE_GAIN)
        self._lit_weights = self._weigh_lit_fraction(lit_offset.clip(0, 1))
        is_partly_lit = is_guided | find_adjacent_cells(lit_offset < 1 - MIN_VISIBLE_DARKENING)
        near_guide = [] if far is near else list(map(grid.resample_field, cv2.split(terms["near_guide"])))

        def look_up_detail(indices: np.ndarray) -> _Detail:
            padded_cells, cells = CellList(grid, indices, margin=1), CellList(grid, indices)
            occlusion = near.look_up_pixels(padded_cells)
            if len(step_rows := np.flatnonzero(is_step.take(indices))):
                # At a depth discontinuity, the image decides which of the two surfaces each pixel shows.
                step_cells = padded_cells.select_cells(step_rows)
                near_weights = _apply_guide(step_cells, scene.image, *near_guide)
                far_occlusion = far.look_up_pixels(step_cells)
                occlusion[step_rows] = far_occlusion + near_weights * (occlusion[step_rows] - far_occlusion)
            partly_lit_rows = np.flatnonzero(is_partly_lit.take(indices))
            lit = _apply_guide(cells.select_cells(partly_lit_rows), scene.image, lit_gain, lit_offset)
            occlusion = _apply_pixel_filter(occlusion, padded_cells.side_pixels)
            return _Detail(cells, occlusion, partly_lit_rows, self._weigh_lit_fraction(lit))

        indices = near.sort_by_penumbra(np.flatnonzero((is_detail | is_step | is_guided) & is_reached))
        if len(indices):
            batch_count = min(math.ceil(len(indices) * grid.cell_pixels**2 / _MAX_BATCH_PIXELS), len(indices))
            self._details = map_concurrently(look_up_detail, np.array_split(indices, batch_count))
        return is_reached


def _apply_guide(cells: CellList, image: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Return `gain` * luma + `offset`, clipped from 0 to 1, for each pixel of `cells`. Both are per-node fields."""
    weights, corner_gains = cells.interpolate_field(offset), cells.gather_corners(gain)
    if len(rows := np.flatnonzero(np.abs(corner_gains).max(axis=0) > _MIN_GUIDE_GAIN)):
        luma = cv2.cvtColor(cells.select_cells(rows).read_pixels(image), cv2.COLOR_RGB2GRAY)
        weights[rows] += cells.interpolate_corners(corner_gains[:, rows] / np.iinfo(image.dtype).max) * luma
    return weights.clip(0, 1, out=weights)


def _apply_pixel_filter(values: np.ndarray, side_pixels: int) -> np.ndarray:
    """Blur per-pixel `values` of cells that have a margin of one pixel, and remove that margin."""
    outer_weight, centre_weight, _ = _PIXEL_FILTER.ravel().tolist()
    # Each cell is one row of `values`, in which a vertical neighbour is `side_pixels` away.
    rows = cv2.sepFilter2D(values, -1, _PIXEL_FILTER, np.ones(1, np.float32))
    outer_sum = cv2.add(rows[:, : -2 * side_pixels], rows[:, 2 * side_pixels :])
    blurred = cv2.addWeighted(outer_sum, outer_weight, rows[:, side_pixels:-side_pixels], centre_weight, 0)
    return blurred.reshape(len(values), -1, side_pixels)[..., 1:-1].reshape(len(values), -1)
