"""Splits a mask into separate objects, so that each gets its own shape estimate and ground contact.

The mask is first cut into parts: connected components, instance labels, and the two sides of a point of contact.
Neighbouring parts are then merged unless each stands on its own base.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core.errors import InputError
from ..core.tensors import Rect, compute_bounding_rect, crop_to_rect, crop_with_padding

MAX_OBJECT_COUNT = 256
_MAX_PART_COUNT = 20_000

_MAX_GAP_FRACTION = 0.06
"""Parts are neighbours if their distance is within this fraction of the larger one's longer side."""
_MIN_GAP_PIXELS = 3
_FRAGMENT_AREA_FRACTION = 0.08
"""A part with less than this fraction of a neighbour's area is a fragment of it, such as a piece of a thin leg."""
_MIN_SUPPORTED_FRACTION = 0.6
"""A part rests on a neighbour that is directly below this fraction of its columns."""
_MIN_BASE_STEP_FRACTION = 0.1
"""Touching parts have different bases if those are this fraction of the shorter part's height apart."""
_MAX_CONTACT_HEIGHT_FRACTION = 0.15
_MAX_CONTACT_WIDTH_FRACTION = 0.06
_MIN_SIDE_AREA_FRACTION = 0.25
_MIN_SIDE_FILL_FRACTION = 0.45
"""Each side of a point of contact must fill this fraction of its rectangle, which half of a table does not."""


@dataclass(frozen=True, eq=False)
class MaskObject:
    rect: Rect
    coverage: np.ndarray
    """The mask inside `rect`, without other objects."""


@dataclass(frozen=True, eq=False)
class _Part:
    rect: Rect
    occupancy: np.ndarray
    """Boolean, inside `rect`."""
    area: int


def find_objects(mask: np.ndarray, labels: np.ndarray | None = None) -> list[MaskObject]:
    """Return the objects of the uint8 `mask`, largest first. Their rectangles may overlap."""
    bounds = compute_bounding_rect(mask)
    return _split_region(crop_to_rect(mask, bounds), bounds, None if labels is None else crop_to_rect(labels, bounds))


def _split_region(coverage: np.ndarray, bounds: Rect, labels: np.ndarray | None) -> list[MaskObject]:
    """Return the objects in `coverage` and `labels`, which are cropped to `bounds`."""
    if not bounds[2]:
        return []
    parts = _find_parts(coverage, labels)
    groups = [parts] if len(parts) == 1 else _group_parts(parts)
    if len(groups) == 1:
        return [MaskObject(bounds, coverage)]
    objects = []
    for group in groups:
        rect = left, top, width, height = _compute_union_rect(group)
        occupancy = np.zeros((height, width), bool)
        for part in group:
            crop_to_rect(occupancy, (part.rect[0] - left, part.rect[1] - top, *part.rect[2:]))[part.occupancy] = True
        image_rect = (bounds[0] + left, bounds[1] + top, width, height)
        objects.append(MaskObject(image_rect, crop_to_rect(coverage, rect) * occupancy))
    return sorted(objects, key=lambda item: -item.rect[2] * item.rect[3])


def find_object_rects(values: np.ndarray) -> list[Rect]:
    """Return the rectangles of the objects, largest first, in the positive pixels of a mask or depth map."""
    return [item.rect for item in find_positive_objects(values)]


def find_positive_objects(values: np.ndarray) -> list[MaskObject]:
    """Like `find_objects`, for the positive pixels of a mask or depth map. Each `coverage` is 0 or 1."""
    bounds = compute_bounding_rect(values)  # This is the only pass over the whole map.
    return _split_region((crop_to_rect(values, bounds) > 0).view(np.uint8), bounds, None)


def _find_parts(coverage: np.ndarray, labels: np.ndarray | None) -> list[_Part]:
    if labels is None:
        return [side for part in _find_components(coverage) for side in _split_at_contact(part)]
    present_labels = np.flatnonzero(cv2.calcHist([labels], [0], coverage, [256], [0, 256]))
    return [part for label in present_labels for part in _find_components(coverage * (labels == label))]


def _find_components(values: np.ndarray) -> list[_Part]:
    bounds = compute_bounding_rect(values)
    region = crop_to_rect(values, bounds)
    hierarchy = cv2.findContours(region, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)[1][0]
    if np.count_nonzero(hierarchy[:, 3] < 0) == 1:  # One outer contour: tracing it is faster than labelling.
        return [_Part(bounds, region > 0, cv2.countNonZero(region))]
    count, component_labels, statistics, _ = cv2.connectedComponentsWithStats(region)
    if count > _MAX_PART_COUNT:
        raise InputError(f"`mask` has {count - 1} separate parts, over the limit of {_MAX_PART_COUNT}")
    parts = []
    for index, (left, top, width, height, area) in enumerate(statistics[1:].tolist(), 1):
        occupancy = crop_to_rect(component_labels, (left, top, width, height)) == index
        parts.append(_Part((bounds[0] + left, bounds[1] + top, width, height), occupancy, area))
    return parts


def _split_at_contact(part: _Part) -> list[_Part]:
    """Cut `part` vertically where two bulky shapes touch through a short, thin neck."""
    left, top, width, height = part.rect
    column_areas = cv2.reduce(part.occupancy.view(np.uint8), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    area_fractions = column_areas.cumsum() / part.area
    is_central = np.abs(area_fractions - 0.5) <= 0.5 - _MIN_SIDE_AREA_FRACTION
    neck_columns = np.flatnonzero(is_central & (column_areas <= _MAX_CONTACT_HEIGHT_FRACTION * height))
    if not len(neck_columns) or np.ptp(neck_columns) > _MAX_CONTACT_WIDTH_FRACTION * width:
        return [part]
    cut_column = int(neck_columns[column_areas[neck_columns].argmin()])
    sides = []
    for start, occupancy in ((0, part.occupancy[:, :cut_column]), (cut_column, part.occupancy[:, cut_column:])):
        rect = x, y, side_width, side_height = compute_bounding_rect(occupancy.astype(np.uint8))
        area = int(np.count_nonzero(occupancy))
        if area <= _MIN_SIDE_FILL_FRACTION * side_width * side_height:
            return [part]
        sides.append(_Part((left + start + x, top + y, side_width, side_height), crop_to_rect(occupancy, rect), area))
    return [piece for side in sides for piece in _split_at_contact(side)]


def _group_parts(parts: list[_Part]) -> list[list[_Part]]:
    """Grow a group from the largest remaining part, until no other part belongs to one of its members."""
    parts = sorted(parts, key=lambda part: -part.area)
    rects = np.array([part.rect for part in parts])
    starts, ends = rects[:, :2], rects[:, :2] + rects[:, 2:]
    is_grouped = np.zeros(len(parts), bool)
    groups: list[list[_Part]] = []
    for seed_index, seed in enumerate(parts):
        if is_grouped[seed_index]:
            continue
        if len(groups) == MAX_OBJECT_COUNT:
            raise InputError(f"`mask` is over the limit of {MAX_OBJECT_COUNT} separate objects")
        gap_pixels = max(_MIN_GAP_PIXELS, round(_MAX_GAP_FRACTION * max(seed.rect[2:])))
        is_grouped[seed_index] = True
        member_indices = [seed_index]
        for member_index in member_indices:  # The list grows during the loop.
            separations = np.maximum(starts - ends[member_index], starts[member_index] - ends).max(axis=1)
            for index in np.flatnonzero((separations <= gap_pixels) & ~is_grouped).tolist():
                if _is_same_object(parts[member_index], parts[index], seed.area, gap_pixels):
                    is_grouped[index] = True
                    member_indices.append(index)
        groups.append([parts[index] for index in member_indices])
    return groups


def _is_same_object(member: _Part, candidate: _Part, seed_area: int, gap_pixels: int) -> bool:
    """Return whether `candidate` belongs to the group of `member`, whose largest part has `seed_area` pixels."""
    left, top, width, height = candidate.rect
    window = (left - gap_pixels, top - gap_pixels, width + 2 * gap_pixels, height + 2 * gap_pixels)
    distances = cv2.distanceTransform((~_draw_part(candidate, window)).view(np.uint8), cv2.DIST_C, 3)
    distance = distances.min(where=_draw_part(member, window), initial=np.inf)
    if distance > gap_pixels:
        return False
    if candidate.area < _FRAGMENT_AREA_FRACTION * seed_area:
        return True
    if _rests_on(candidate, member, gap_pixels) or _rests_on(member, candidate, gap_pixels):
        return True
    base_step = abs(top + height - member.rect[1] - member.rect[3])
    return distance <= 1 and base_step <= _MIN_BASE_STEP_FRACTION * min(height, member.rect[3])


def _rests_on(upper: _Part, lower: _Part, gap_pixels: int) -> bool:
    """Return whether `upper` has no base of its own, because `lower` lies directly below it or is its only leg."""
    left, top, width, height = upper.rect
    below = _draw_part(lower, (left, top, width, height + gap_pixels))
    bottom_rows = height - 1 - upper.occupancy[::-1].argmax(axis=0)
    probe_rows = bottom_rows + np.arange(1, gap_pixels + 1)[:, None]
    is_supported = below[probe_rows, np.arange(width)].any(axis=0)
    is_lowest = bottom_rows >= height - 1 - gap_pixels
    hangs_over_lower = lower.rect[0] >= left and lower.rect[0] + lower.rect[2] <= left + width
    return bool(is_supported.mean() >= _MIN_SUPPORTED_FRACTION or (hangs_over_lower and is_supported[is_lowest].any()))


def _draw_part(part: _Part, window: Rect) -> np.ndarray:
    """Return the boolean occupancy of `part` inside `window`, which may extend beyond it."""
    return crop_with_padding(part.occupancy, (window[0] - part.rect[0], window[1] - part.rect[1], *window[2:]))


def _compute_union_rect(parts: list[_Part]) -> Rect:
    rects = np.array([part.rect for part in parts])
    left, top = rects[:, :2].min(axis=0).tolist()
    right, bottom = (rects[:, :2] + rects[:, 2:]).max(axis=0).tolist()
    return left, top, right - left, bottom - top
