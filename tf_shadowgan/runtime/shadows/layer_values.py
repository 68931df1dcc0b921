"""The two representations of a multiply layer: uint8 for the output image, and float32 for editors."""

import cv2
import numpy as np

type LayerType = type[np.uint8] | type[np.float32]

MIN_VISIBLE_DARKENING = 1 / 510
"""Half of an 8-bit level."""


def get_white(dtype: LayerType) -> int:
    """Return the value that leaves a pixel unchanged."""
    return 255 if dtype is np.uint8 else 1


def quantize_layer(values: np.ndarray, dtype: LayerType) -> np.ndarray:
    """Convert non-negative float32 `values`, where 1 is white, to `dtype`."""
    return cv2.convertScaleAbs(values, alpha=255) if dtype is np.uint8 else values
