"""Decodes masks from renderers, editors and segmenters into coverage, and instance labels if they have any.

An alpha channel, or one tone with soft edges, is coverage. In any other mask, all that is not background is opaque.
"""

from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.camera import Size, get_image_size
from ..core.errors import InputError
from ..core.paths import StrPath
from .images import IMAGE_SUFFIXES, convert_bit_depth
from .mask_cleaning import NOISE_LEVEL, find_object_window, remove_ringing, remove_small_components
from .rasters import Raster, read_raster
from .reading import as_pixels, check_aspect_ratio, read_npy, translate_read_errors

MASK_SUFFIXES = IMAGE_SUFFIXES | {".npy"}

type MaskForeground = Literal["white", "black"]

_MAX_BACKGROUND_LEVEL = 63
_MAX_LABEL_COUNT = 255
_MIN_GRADIENT_LEVEL_COUNT = 128
"""A mask with this many grey levels, up to white, is a gradient and not a set of labels."""
_MAX_FLAT_RANGE_LEVELS = 8
_MAX_DIM_AREA_FRACTION = 0.02
_INVERTED_WHITE_FRACTION = 0.75
_FLOAT_COVERAGE_RANGE = (-0.5, 1.5)
"""Resampling filters overshoot 0 and 1."""
_KERNEL_3, _KERNEL_5, _KERNEL_7 = (np.ones((side, side), np.uint8) for side in (3, 5, 7))


class DecodedMask(NamedTuple):
    coverage: np.ndarray
    """(H, W) uint8, where 255 is full coverage."""
    labels: np.ndarray | None = None
    """(H, W) uint8 with one value for each instance, if the mask distinguishes several."""


def as_mask(array: ArrayLike, size: Size) -> DecodedMask:
    """Decode `array` and resize it to `size`. A clean mask of that size is not copied, and none is modified."""
    return resize_mask(decode_mask(array), size)


def read_mask_raster(path: StrPath) -> Raster:
    """Return the file's values, for `decode_mask`."""
    if Path(path).suffix.lower() != ".npy":
        return read_raster(path)
    with translate_read_errors(path, "a NumPy array of numbers"):
        return Raster(read_npy(path))


def decode_mask(array: ArrayLike, mask_foreground: MaskForeground | None = None) -> DecodedMask:
    """Return the mask at its own size. `mask_foreground` is the object's tone; None is white, if plausible."""
    pixels = _convert_to_uint8(as_pixels(array, "mask"))
    alpha = _get_varying_alpha(pixels)
    if alpha is not None:
        mask = DecodedMask(remove_ringing(~alpha if mask_foreground == "black" else alpha))
    else:
        mask = _decode_tones(~pixels if mask_foreground == "black" else pixels)
    if mask_foreground is None:
        _check_not_inverted(mask.coverage)
    return mask._replace(coverage=remove_small_components(mask.coverage))


def resize_mask(mask: DecodedMask, size: Size) -> DecodedMask:
    """Resize `mask` to `size`. A pixel inside a fully covered source pixel stays fully covered."""
    check_aspect_ratio(mask.coverage, size, "mask")
    if get_image_size(mask.coverage) == size:
        return mask
    if mask.coverage.shape[1] < size[0]:
        coverage = cv2.resize(mask.coverage, size, interpolation=cv2.INTER_LINEAR)
        coverage[cv2.resize(mask.coverage, size, interpolation=cv2.INTER_NEAREST_EXACT) == 255] = 255
    else:
        coverage = cv2.resize(mask.coverage, size, interpolation=cv2.INTER_AREA)
    if mask.labels is None:
        return DecodedMask(coverage)
    # Interpolation spreads coverage by up to one source pixel, so the labels are extended as far.
    extended_labels = np.where(mask.labels > 0, mask.labels, cv2.dilate(mask.labels, _KERNEL_3))
    return DecodedMask(coverage, cv2.resize(extended_labels, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _convert_to_uint8(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    if pixels.dtype == bool:
        return np.multiply(pixels, np.uint8(255), order="C")
    minimum, maximum = float(pixels.min()), float(pixels.max())
    if pixels.dtype.kind == "f" and minimum > _FLOAT_COVERAGE_RANGE[0] and maximum < _FLOAT_COVERAGE_RANGE[1]:
        return cv2.convertScaleAbs(np.maximum(pixels, 0, dtype=np.float32), alpha=255)
    if not 0 <= minimum <= maximum < np.inf:
        raise InputError(
            f"the mask runs from {minimum:g} to {maximum:g}; give coverage from 0 to 1 or to 255, or positive labels"
        )
    if maximum <= 255:
        return pixels.astype(np.uint8, order="C")
    if pixels.ndim == 2 and maximum != np.iinfo(np.uint16).max:
        distinct_values = np.unique(pixels)
        if len(distinct_values) < _MIN_GRADIENT_LEVEL_COUNT:  # Instance IDs, which scaling would merge.
            return np.searchsorted(distinct_values, pixels).astype(np.uint8)
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        return convert_bit_depth(np.ascontiguousarray(pixels), np.uint8)
    return np.rint(pixels * (255 / maximum)).astype(np.uint8, order="C")


def _get_varying_alpha(pixels: np.ndarray) -> np.ndarray | None:
    """Return the alpha channel, unless it is absent or has one value that is not 0."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return None
    alpha = np.ascontiguousarray(pixels[..., -1])
    return alpha if np.ptp(alpha) or not alpha.any() else None


def _decode_tones(pixels: np.ndarray) -> DecodedMask:
    """Decode a mask without alpha, in which the background is black or nearly black."""
    channels = [pixels] if pixels.ndim == 2 else cv2.split(pixels)[: 1 if pixels.shape[2] == 2 else 3]
    brightness = channels[0] if len(channels) == 1 else np.maximum.reduce(channels)
    window = find_object_window(brightness)
    levels = brightness[window]
    is_one_hue = all(_is_proportional(channel[window], levels) for channel in channels if channel is not brightness)
    if is_one_hue and not cv2.countNonZero(cv2.inRange(levels, 1, 254)):
        return DecodedMask(brightness)
    if levels.min() > _MAX_BACKGROUND_LEVEL:
        raise InputError(
            "the mask has no black background; give an image that is white on the object and black elsewhere"
        )

    labels = _index_colours(pixels[..., :3], brightness) if not is_one_hue else brightness
    if labels is not None and _is_piecewise_constant(labels[window]):
        present_labels = np.flatnonzero(_count_levels(labels[window]))
        coverage = cv2.compare(labels, int(present_labels[0]), cv2.CMP_GT)
        return DecodedMask(coverage, labels & coverage if len(present_labels) > 2 else None)
    if is_one_hue and (levels.max() >= 255 - NOISE_LEVEL or not _has_hard_edge(levels)):
        return DecodedMask(remove_ringing(brightness, window))
    return DecodedMask(_separate_from_background(brightness))


def _count_levels(values: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
    return cv2.calcHist([values], [0], where, [256], [0, 256]).ravel()


def _is_proportional(channel: np.ndarray, brightness: np.ndarray) -> bool:
    """Return whether `channel` is empty or equals `brightness`, apart from noise."""
    return bool(channel.max() <= NOISE_LEVEL or cv2.absdiff(channel, brightness).max() <= NOISE_LEVEL)


def _index_colours(colours: np.ndarray, brightness: np.ndarray) -> np.ndarray | None:
    """Return each pixel's index among the distinct colours, darkest first, or None if there are too many."""
    sort_keys = np.dstack([colours, brightness]).view("<u4")[..., 0]
    distinct_keys = np.unique(sort_keys)
    if len(distinct_keys) > _MAX_LABEL_COUNT + 1:
        return None
    return np.searchsorted(distinct_keys, sort_keys).astype(np.uint8)


def _is_piecewise_constant(values: np.ndarray) -> bool:
    """Return whether most values above the lowest fill solid areas, which those of soft edges and noise do not."""
    is_solid = cv2.compare(cv2.erode(values, _KERNEL_3), cv2.dilate(values, _KERNEL_3), cv2.CMP_EQ)
    is_grey, (lowest, highest, _, _) = cv2.inRange(values, 1, 254), cv2.minMaxLoc(values)
    if (lowest, highest) == (0, 255) and cv2.hasNonZero(is_grey) and not cv2.hasNonZero(is_grey & is_solid):
        return False  # An anti-aliased mask needs no histograms.
    present_values = np.flatnonzero(_count_levels(values))[1:]
    if np.array_equal(present_values, [1]):
        return True
    if len(present_values) >= _MIN_GRADIENT_LEVEL_COUNT and present_values[-1] == 255:
        return False
    return bool(2 * np.count_nonzero(_count_levels(values, is_solid)[present_values]) > len(present_values))


def _has_hard_edge(levels: np.ndarray) -> bool:
    """Return whether a flat area directly adjoins the background, as in a label and not in a blurred mask."""
    lowest = cv2.erode(levels, _KERNEL_3)
    is_flat = cv2.dilate(levels, _KERNEL_3) - lowest <= _MAX_FLAT_RANGE_LEVELS
    return bool((is_flat & (lowest > NOISE_LEVEL) & (cv2.erode(levels, _KERNEL_7) < lowest // 2)).any())


def _separate_from_background(brightness: np.ndarray) -> np.ndarray:
    """Return full coverage wherever `brightness` exceeds the background by more than compression noise does."""
    dark_counts = _count_levels(brightness)[: _MAX_BACKGROUND_LEVEL + 1].cumsum()
    background_level = int(np.searchsorted(dark_counts, dark_counts[-1] / 2))
    coverage = cv2.compare(brightness, background_level + NOISE_LEVEL, cv2.CMP_GT)
    is_dim = cv2.inRange(brightness, background_level + _MAX_FLAT_RANGE_LEVELS, background_level + NOISE_LEVEL)
    if cv2.countNonZero(cv2.erode(is_dim, _KERNEL_5)) > _MAX_DIM_AREA_FRACTION * cv2.countNonZero(coverage):
        raise InputError(
            "the mask has dark areas that could be object or background; "
            "give an image with alpha, or one that is white on the object and black elsewhere"
        )
    return coverage


def _check_not_inverted(coverage: np.ndarray) -> None:
    border = np.concatenate([coverage[0], coverage[-1], coverage[:, 0], coverage[:, -1]])
    white_border_fraction = np.mean(border > 127)
    if white_border_fraction <= _INVERTED_WHITE_FRACTION:
        return
    if white_border_fraction == 1 or np.mean(coverage > 127) > _INVERTED_WHITE_FRACTION:
        raise InputError(
            "the mask looks inverted, as white surrounds the image; "
            "give `mask_foreground=black` if the object is black in it, or else `mask_foreground=white`"
        )
