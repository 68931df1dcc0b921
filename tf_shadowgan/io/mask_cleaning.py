"""Removes compression noise and stray pixels from a mask's coverage."""

import cv2
import numpy as np

from ..core.tensors import compute_bounding_rect

type Window = tuple[slice, slice]

NOISE_LEVEL = 24
"""The amplitude of ordinary JPEG ringing, in 8-bit levels."""

_MAX_NOISE_LEVEL = 64
_MAX_RIPPLE_LEVEL = 48
_RIPPLE_MARGIN = 1.5
_MAX_FAINT_LEVEL = 12
"""Below one sample of 16 x anti-aliasing, so an isolated extremum this faint is noise."""
_MIN_FAINT_EXTREMUM_COUNT = 3
_NEIGHBOUR_KERNEL = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)

_SMALL_COMPONENT_PIXELS = 6
_SMALL_COMPONENT_IMAGE_FRACTION = 0.01
_SMALL_COMPONENT_OBJECT_FRACTION = 0.25
_MIN_CHAIN_CELL_PIXELS = 4
_CHAIN_CELLS_PER_OBJECT = 25


def find_object_window(coverage: np.ndarray) -> Window:
    """Return the slices that bound the positive pixels, with a margin of one pixel."""
    left, top, width, height = compute_bounding_rect(coverage)
    return slice(max(top - 1, 0), top + height + 1), slice(max(left - 1, 0), left + width + 1)


def remove_ringing(coverage: np.ndarray, window: Window | None = None) -> np.ndarray:
    """Snap noisy values near the background and near white to 0 and 255. A mask without noise is returned itself.

    `window` is the result of `find_object_window`, if the caller has it.
    """
    levels = coverage[window or find_object_window(coverage)]
    background_level = int(levels.min())
    if background_level > _MAX_NOISE_LEVEL:
        return coverage
    peaks = cv2.bitwise_and(levels, cv2.compare(levels, cv2.dilate(levels, _NEIGHBOUR_KERNEL), cv2.CMP_GT))
    if not background_level and _count_faint_pixels(peaks) < _MIN_FAINT_EXTREMUM_COUNT:
        return coverage
    troughs = cv2.bitwise_and(~levels, cv2.compare(levels, cv2.erode(levels, _NEIGHBOUR_KERNEL), cv2.CMP_LT))
    if not background_level and _count_faint_pixels(troughs) < _MIN_FAINT_EXTREMUM_COUNT:
        return coverage
    ripples = np.concatenate([peaks[peaks > 0] - background_level, troughs[troughs > 0]])
    largest_ripple = ripples[ripples < _MAX_RIPPLE_LEVEL].max(initial=0)
    noise_level = int(np.clip(_RIPPLE_MARGIN * largest_ripple, NOISE_LEVEL, _MAX_NOISE_LEVEL))
    lookup_table = np.arange(256, dtype=np.uint8)
    lookup_table[: background_level + noise_level + 1] = 0
    lookup_table[255 - noise_level :] = 255
    return cv2.LUT(coverage, lookup_table)


def _count_faint_pixels(amplitudes: np.ndarray) -> int:
    return cv2.countNonZero(cv2.inRange(amplitudes, 1, _MAX_FAINT_LEVEL))


def remove_small_components(coverage: np.ndarray) -> np.ndarray:
    """Remove small components that are distant from the object. Without any, `coverage` is returned itself.

    A thin leg also breaks into small components. These are kept, because they form a chain to a large component, or
    are anti-aliased and near one.
    """
    left, top, width, height = compute_bounding_rect(coverage)
    if not width:
        return coverage
    region = coverage[top : top + height, left : left + width]
    contours = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(left, top))[0]
    rects = np.array([cv2.boundingRect(contour) for contour in contours])
    extents = rects[:, 2:].max(axis=1)
    small_for_image = max(_SMALL_COMPONENT_PIXELS, max(coverage.shape) * _SMALL_COMPONENT_IMAGE_FRACTION)
    is_kept = extents > min(small_for_image, extents.max() * _SMALL_COMPONENT_OBJECT_FRACTION)
    if is_kept.all():
        return coverage

    bounds_min, bounds_max = rects[is_kept, :2].min(axis=0), (rects[is_kept, :2] + rects[is_kept, 2:]).max(axis=0)
    object_size = int((bounds_max - bounds_min).max())
    first_points = np.array([contour[0, 0] for contour in contours])
    is_near = ((first_points > bounds_min - object_size) & (first_points < bounds_max + object_size)).all(axis=1)
    is_kept |= is_near & (coverage[first_points[:, 1], first_points[:, 0]] < 255)

    # Components form a chain if they lie in adjacent cells of a coarse grid.
    cell_pixels = max(_MIN_CHAIN_CELL_PIXELS, int(extents.max()) // _CHAIN_CELLS_PER_OBJECT)
    grid = np.zeros((coverage.shape[0] // cell_pixels + 1, coverage.shape[1] // cell_pixels + 1), np.uint8)
    columns, rows = (np.concatenate(contours)[:, 0] // cell_pixels).T
    grid[rows, columns] = 1
    first_columns, first_rows = (first_points // cell_pixels).T
    chain_labels = cv2.connectedComponents(grid)[1][first_rows, first_columns]
    removed_contours = [contours[index] for index in np.flatnonzero(~np.isin(chain_labels, chain_labels[is_kept]))]
    return cv2.drawContours(coverage.copy(), removed_contours, -1, 0, cv2.FILLED) if removed_contours else coverage
