"""The shadows of all of a frame's objects, as multiply layers."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ...core.tensors import Rect, crop_to_rect
from .layer_values import LayerType, get_white
from .object_shadow import ObjectShadow
from .resampled_shadow import ResampledShadow
from .upsampled_shadow import UpsampledShadow

type ShadowPart = ObjectShadow | ResampledShadow | UpsampledShadow


class Shadow:
    """Layers multiply gamma-encoded values. They are (H, W, 3), cover `rect`, and continue under the objects.

    float32 layers range from 0 to 1. Where shadows overlap the darkest counts, since a light is only lost once.
    """

    def __init__(self, parts: Sequence[ShadowPart]) -> None:
        self._parts = [part for part in parts if min(part.rect[2:]) > 0]
        self.rect = _bound_rects([part.rect for part in self._parts])
        """Left, top, width and height in pixels. The layers are white outside it."""

    def compute_layer(self, dtype: LayerType = np.float32) -> np.ndarray:
        """Return the product of the direct and the contact layer."""
        if not self._parts:
            return np.zeros((0, 0, 3), dtype)
        if len(self._parts) == 1 and isinstance(self._parts[0], ObjectShadow):
            return self._parts[0].render_layer(dtype)
        layer = self.compute_direct_layer(dtype)
        return cv2.multiply(layer, self.compute_contact_layer(dtype), dst=layer, scale=1 / get_white(dtype))

    def compute_direct_layer(self, dtype: LayerType = np.float32) -> np.ndarray:
        """Return the shadow of the main light."""
        return self._merge_parts((part.render_direct(dtype) for part in self._parts), (3,), dtype)

    def compute_contact_layer(self, dtype: LayerType = np.float32) -> np.ndarray:
        """Return the ambient occlusion."""
        layer = self._merge_parts((part.render_contact(dtype) for part in self._parts), (), dtype)
        return cv2.cvtColor(layer, cv2.COLOR_GRAY2RGB)

    def _merge_parts(
        self, layers: Iterator[np.ndarray], channel_shape: tuple[int, ...], dtype: LayerType
    ) -> np.ndarray:
        if len(self._parts) == 1:
            return next(layers)
        left, top, width, height = self.rect
        merged = np.full((height, width, *channel_shape), get_white(dtype), dtype)
        for part, layer in zip(self._parts, layers, strict=True):
            region = crop_to_rect(merged, (part.rect[0] - left, part.rect[1] - top, part.rect[2], part.rect[3]))
            np.minimum(region, layer, out=region)
        return merged


def _bound_rects(rects: Sequence[Rect]) -> Rect:
    if not rects:
        return 0, 0, 0, 0
    corners = np.array(rects)
    low, high = corners[:, :2].min(axis=0), (corners[:, :2] + corners[:, 2:]).max(axis=0)
    return (*low.tolist(), *(high - low).tolist())
