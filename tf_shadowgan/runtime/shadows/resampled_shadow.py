"""A shadow that was rendered for another canvas, or at another resolution."""

import cv2
import numpy as np

from ...core.camera import Size, get_image_size
from .layer_values import LayerType, get_white, quantize_layer


def round_outward(window: np.ndarray) -> np.ndarray:
    """Return the integer corners (2, 2) that enclose `window`."""
    return np.array([np.floor(window[0]), np.ceil(window[1])], int)


class ResampledShadow:
    """The float layers `direct` (H, W, 3) and `contact` (H, W) cover `window`, two corners in an image of `size`."""

    def __init__(self, direct: np.ndarray, contact: np.ndarray, window: np.ndarray, size: Size) -> None:
        self._direct, self._contact, self._window = direct, contact, window
        (left, top), (right, bottom) = np.clip(round_outward(window), 0, size).tolist()
        self.rect = left, top, right - left, bottom - top

    def render_direct(self, dtype: LayerType) -> np.ndarray:
        return self._resample_layer(self._direct, dtype)

    def render_contact(self, dtype: LayerType) -> np.ndarray:
        return self._resample_layer(self._contact, dtype)

    def _resample_layer(self, layer: np.ndarray, dtype: LayerType) -> np.ndarray:
        steps = get_image_size(layer) / (self._window[1] - self._window[0])
        to_layer = np.column_stack([np.diag(steps), (np.add(self.rect[:2], 0.5) - self._window[0]) * steps - 0.5])
        flags, white = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (get_white(dtype),) * 3
        return cv2.warpAffine(quantize_layer(layer, dtype), to_layer, self.rect[2:], flags=flags, borderValue=white)
