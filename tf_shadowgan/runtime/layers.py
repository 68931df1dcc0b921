"""Applies a frame's shadow to its image, around the objects."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core.camera import Size
from ..core.tasks import map_concurrently
from ..core.tensors import Rect, compute_bounding_rect, crop_to_rect
from .transparent_canvas import add_shadow_behind

_NEIGHBOUR_OFFSETS = np.array([[-2], [0], [2]])
"""Rows and columns at which the background of a partly covered pixel is sampled."""
_MIN_CONCURRENT_PIXEL_COUNT = 200_000


@dataclass(frozen=True, eq=False)
class LayerPatch:
    """The uint8 RGB multiply layer within `rect`. It is white elsewhere."""

    rect: Rect
    layer: np.ndarray


class ObjectMatte:
    """The fraction of each pixel's light that comes from the background, for the objects that `mask` marks in `image`.

    On the edge of a dark object the background gives more of a pixel's light than its coverage suggests. Weighting
    by coverage alone would leave a bright fringe there.
    """

    def __init__(self, image: np.ndarray, mask: np.ndarray) -> None:
        self.mask, self._rect = mask, compute_bounding_rect(mask)
        left, top, width, _ = self._rect
        if not width:
            return
        coverage = crop_to_rect(mask, self._rect)
        is_full = cv2.threshold(coverage, 254, 255, cv2.THRESH_BINARY)[1]
        self._is_full = cv2.cvtColor(is_full, cv2.COLOR_GRAY2RGB)
        rows, columns = np.divmod(np.flatnonzero(coverage > is_full), width)
        self._edge_rows, self._edge_columns = rows + top, columns + left
        self._edge_fractions = _estimate_background_fractions(image, mask, self._edge_rows, self._edge_columns)

    def exclude_objects(self, layer: np.ndarray, rect: Rect) -> None:
        """Limit the uint8 RGB `layer`, which covers `rect`, to the background's light, in place."""
        left, top = max(rect[0], self._rect[0]), max(rect[1], self._rect[1])
        right, bottom = (min(rect[axis] + rect[axis + 2], self._rect[axis] + self._rect[axis + 2]) for axis in range(2))
        if right <= left or bottom <= top:
            return
        object_layer, is_full = (
            crop_to_rect(pixels, (left - origin[0], top - origin[1], right - left, bottom - top))
            for pixels, origin in ((layer, rect), (self._is_full, self._rect))
        )
        cv2.bitwise_or(object_layer, is_full, dst=object_layer)
        rows, columns, fractions = self._edge_rows, self._edge_columns, self._edge_fractions
        if (right - left, bottom - top) != self._rect[2:]:
            is_inside = (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)
            rows, columns, fractions = rows[is_inside], columns[is_inside], fractions[is_inside]
        edge = rows - rect[1], columns - rect[0]
        layer[edge] = 255.5 - ~layer[edge] * fractions


def _estimate_background_fractions(
    image: np.ndarray, mask: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Return the background's RGB fraction (N, 3) of the partly covered pixels at `rows` and `columns`."""
    if not len(rows):
        return np.zeros((0, 3), np.float32)
    height, width, channel_count = image.shape
    row_starts = (rows + _NEIGHBOUR_OFFSETS).clip(0, height - 1) * width
    indices = (row_starts[:, None] + (columns + _NEIGHBOUR_OFFSETS).clip(0, width - 1)).reshape(-1, len(rows))
    colours, coverage = image.reshape(-1, channel_count).take(indices, axis=0), mask.take(indices)
    is_background, centre = (coverage == 0).view(np.uint8), len(indices) // 2
    # Channels come first from here on. Adding 1 keeps the ratio of black to black defined.
    pixels = colours[centre].T[:3].astype(np.float32, order="C") + 1
    background_sum = cv2.copyTo(colours, is_background).sum(axis=0, dtype=np.float32).T[:3].copy()
    background_count = is_background.sum(axis=0, dtype=np.float32)
    background = np.where(background_count > 0, background_sum / np.maximum(background_count, 1) + 1, pixels)
    return cv2.transpose((~coverage[centre] * np.float32(1 / 255) * background / pixels).clip(0, 1))


def apply_layer(image: np.ndarray, matte: ObjectMatte, patch: LayerPatch) -> None:
    """Remove the objects from the layer of `patch`, and compute `round(image * layer / 255)`. Both are in place.

    If the shadow reaches a transparent area of `image`, it also goes into the alpha channel.
    """
    region, layer = crop_to_rect(image, patch.rect), patch.layer
    is_transparent = image.shape[2] == 4 and not region[..., 3].all()
    canvas_factors = layer / np.float32(255) if is_transparent else None
    matte.exclude_objects(layer, patch.rect)
    if len(layer) > 1 and layer[..., 0].size >= _MIN_CONCURRENT_PIXEL_COUNT:
        map_concurrently(_multiply_by_layer, np.array_split(region, 2), np.array_split(layer, 2))
    else:
        _multiply_by_layer(region, layer)
    if canvas_factors is not None:
        is_object = crop_to_rect(matte.mask, patch.rect) == 255
        object_pixels = region[is_object]
        add_shadow_behind(region, canvas_factors)
        region[is_object] = object_pixels


def _multiply_by_layer(pixels: np.ndarray, layer: np.ndarray) -> None:
    factors = cv2.cvtColor(layer, cv2.COLOR_RGB2RGBA) if pixels.shape[2] == 4 else layer
    opencv_dtype = cv2.CV_8U if pixels.dtype == np.uint8 else cv2.CV_16U
    cv2.multiply(pixels, factors, dst=pixels, scale=1 / 255, dtype=opencv_dtype)


def expand_to_layer(patch: LayerPatch | None, size: Size) -> np.ndarray:
    """Return the uint8 (H, W, 3) multiply layer for a whole image of `size`."""
    layer = np.full((size[1], size[0], 3), 255, np.uint8)
    if patch is not None:
        crop_to_rect(layer, patch.rect)[:] = patch.layer
    return layer
