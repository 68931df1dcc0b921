"""Filtered lookups in textures and volumes, for arrays of coordinates."""

import math

import cv2
import numpy as np

from ..core.material import Texture, WrapMode
from .rays import transpose_rows

_MAX_REMAP_WIDTH = 32766
"""OpenCV's limit on the size of a coordinate map."""
_MIN_TEXELS_PER_SAMPLE = np.float32(1)


def sample_bilinear(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return (N, C) values of `image` (H, W, C) at the float32 positions `x` and `y` (N,), in texels."""
    if 0 < len(x) <= _MAX_REMAP_WIDTH:
        values = cv2.remap(image, x[None], y[None], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return values.reshape(-1, image.shape[2])
    spans = (slice(start, start + _MAX_REMAP_WIDTH) for start in range(0, len(x), _MAX_REMAP_WIDTH))
    chunks = [sample_bilinear(image, x[span], y[span]) for span in spans]
    return np.concatenate([np.zeros((0, image.shape[2]), image.dtype), *chunks])


def sample_trilinear(volume: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return (C, N) values of the float32 `volume` (D, H, W, C) at positions inside it, in cells."""
    _, height, width, channel_count = volume.shape
    stacked_slices = volume.reshape(-1, width, channel_count)
    lower_z = np.floor(z)
    lower_y = y + lower_z * height
    lower = transpose_rows(sample_bilinear(stacked_slices, x, lower_y))
    upper = transpose_rows(sample_bilinear(stacked_slices, x, lower_y + height))
    return lower + (upper - lower) * (z - lower_z)


def _wrap_coordinates(coordinates: np.ndarray, mode: WrapMode) -> np.ndarray:
    if mode == "repeat":
        return coordinates - np.floor(coordinates)
    if mode == "mirror":
        return np.abs(coordinates - 2 * np.rint(coordinates / 2))
    return np.clip(coordinates, 0, 1)


def _add_border(pixels: np.ndarray, wrap_modes: tuple[WrapMode, WrapMode]) -> np.ndarray:
    x_border, y_border = (cv2.BORDER_WRAP if mode == "repeat" else cv2.BORDER_REPLICATE for mode in wrap_modes)
    return cv2.copyMakeBorder(cv2.copyMakeBorder(pixels, 0, 0, 1, 1, x_border), 1, 1, 0, 0, y_border)


class Mipmap:
    """All levels of an image in one array, each with a one-texel border, so that one lookup can mix levels."""

    def __init__(self, pixels: np.ndarray, wrap_modes: tuple[WrapMode, WrapMode]) -> None:
        levels = [pixels]
        while max(levels[-1].shape[:2]) > 1:
            half_size = [max(side // 2, 1) for side in levels[-1].shape[1::-1]]
            levels.append(cv2.resize(levels[-1], half_size, interpolation=cv2.INTER_AREA))
        sizes = np.array([level.shape[1::-1] for level in levels])
        bottoms = np.cumsum(sizes[:, 1] + 2)
        tops = bottoms - sizes[:, 1] - 2
        self._atlas = np.zeros((bottoms[-1], sizes[0, 0] + 2, 4), np.uint8)
        for level, top, bottom in zip(levels, tops, bottoms, strict=True):
            self._atlas[top:bottom, : level.shape[1] + 2] = _add_border(level, wrap_modes)
        self._level_layouts = np.vstack([sizes.T, tops]).astype(np.float32)
        """The width, height and top row (3, L) of each level."""

    def read_texels(self, coordinates: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """Return uint8 (4, N) texels at the result of `locate_texels`."""
        return transpose_rows(sample_bilinear(self._atlas, *coordinates))

    def locate_texels(
        self, texture: Texture, uv: np.ndarray, uv_footprints: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the atlas coordinates of `uv` (2, N). They are valid for all mipmaps of the same size.

        `uv_footprints` (N,) is each sample's width in UV units, which selects the level. None selects the finest.
        """
        transform = np.array(texture.transform, np.float32)
        x, y = map(_wrap_coordinates, transform[:, :2] @ uv + transform[:, 2:], texture.wrap_modes)
        width, height, top = self._level_layouts[:, 0]
        if uv_footprints is not None:
            determinant = transform[0, 0] * transform[1, 1] - transform[0, 1] * transform[1, 0]
            texel_footprints = uv_footprints * np.float32(math.sqrt(abs(determinant) * width * height))
            levels = (np.log2(np.fmax(texel_footprints, _MIN_TEXELS_PER_SAMPLE)) + np.float32(0.5)).astype(np.intp)
            width, height, top = self._level_layouts.take(levels, axis=1, mode="clip")
        x, y = x * width, y * height
        if texture.is_nearest:
            x, y = np.floor(x) + np.float32(0.5), np.floor(y) + np.float32(0.5)
        # The border shifts texel centres from 0.5 to 1.
        return x + np.float32(0.5), y + top + np.float32(0.5)
