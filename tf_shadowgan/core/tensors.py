"""Converts scenes to the model's fixed-size float32 tensors, for both inference and training.

Positions are in *frame coordinates*: (0, 0) is the image's top-left corner and (1, 1) its bottom-right corner, at any
resolution. A *box* is (left, top, right, bottom) in frame coordinates. Images are stretched to the square tensors.
"""

from enum import IntEnum

import cv2
import numpy as np

from .camera import Camera, Size, get_image_size
from .light import MAX_NEARNESS_PER_METRE, Light

LIGHT_SIDE = 128
"""The resolution of the frame in the `light` signature, and of the maps that it returns."""
FRAME_SIDE = 256
"""The resolution of the frame in the `shade` signature."""
OBJECT_SIDE = 96
"""The resolution of the object's mask and depths, over its box."""
LAYER_SIDE = 128
"""The resolution of the shadow's terms, over their window."""
LIGHT_TENSOR_LENGTH = 10

_MAX_BILINEAR_DOWNSCALE = 1.3
"""Up to this ratio of sizes, bilinear interpolation does not alias visibly."""
_MIN_DEPTH_METRES = np.float32(1e-6)
_MIN_INVERSE_DEPTH = np.float32(1e-12)
_MIN_SCENE_VALID_FRACTION = 0.1
_MIN_OBJECT_VALID_FRACTION = 0.4
_ANCHOR_HEIGHT_FRACTION = 0.1
"""The anchor's distance above the bottom of the object's box, as a fraction of the box's height."""

type Rect = tuple[int, int, int, int]
"""Left, top, width and height in pixels."""


class EstimationLevel(IntEnum):
    """How much of the geometry is estimated. It is the value of the `guesswork` tensor."""

    NONE = 0
    OBJECT = 1
    OBJECT_AND_SCENE = 2


def resize_to_square(pixels: np.ndarray, side: int) -> np.ndarray:
    """Area-average `pixels` to (side, side). At most 4 x 4 samples per cell keep the time independent of the input."""
    longer_side = max(pixels.shape[:2])
    if longer_side <= side * _MAX_BILINEAR_DOWNSCALE:
        return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_LINEAR)
    samples_per_side = 4 if longer_side > 8 * side else 2
    sampled_size = (side * samples_per_side, side * samples_per_side)
    if pixels.shape[:2] != sampled_size:
        pixels = cv2.resize(pixels, sampled_size, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def make_image_tensor(image: np.ndarray, side: int) -> np.ndarray:
    """Return gamma-encoded RGB (side, side, 3), or coverage (side, side) for a mask, from 0 to 1."""
    resized = resize_to_square(image, side)
    without_alpha = resized[..., :3] if resized.ndim == 3 else resized
    return without_alpha * np.float32(1 / np.iinfo(image.dtype).max)


def compute_inverse_depth(depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a float32 mask of the valid pixels and the inverse depth. Both are 0 at invalid pixels."""
    valid_mask = ((depth > 0) & (depth < np.inf)).astype(np.float32)
    return valid_mask, valid_mask / np.fmax(depth, _MIN_DEPTH_METRES)


def make_depth_tensor(
    depth: np.ndarray | None, side: int, min_valid_fraction: float = _MIN_SCENE_VALID_FRACTION
) -> np.ndarray:
    """Return (side, side) metres, with 0 in cells whose fraction of valid pixels is at most `min_valid_fraction`.

    The average is over the inverse depth of valid pixels, which keeps planes flat.
    """
    if depth is None:
        return np.zeros((side, side), np.float32)
    if depth.size > (3 * side) ** 2:
        depth = cv2.resize(depth, (2 * side, 2 * side), interpolation=cv2.INTER_NEAREST_EXACT)
    if depth.min() > 0 and depth.max() < np.inf:
        return 1 / resize_to_square(1 / np.maximum(depth, _MIN_DEPTH_METRES, dtype=np.float32), side)
    valid_mask, inverse_depth = compute_inverse_depth(depth)
    valid_fraction, mean_inverse_depth = resize_to_square(valid_mask, side), resize_to_square(inverse_depth, side)
    return (valid_fraction > min_valid_fraction) * valid_fraction / np.maximum(mean_inverse_depth, _MIN_INVERSE_DEPTH)


def make_frame_tensors(
    image: np.ndarray, mask: np.ndarray | None, depth: np.ndarray | None, side: int
) -> dict[str, np.ndarray]:
    """Return the tensors `image`, `mask` and `depth` of a whole frame. A missing input becomes zeros."""
    coverage = np.zeros((side, side), np.float32) if mask is None else make_image_tensor(mask, side)
    return {"image": make_image_tensor(image, side), "mask": coverage, "depth": make_depth_tensor(depth, side)}


def make_intrinsics_tensor(camera: Camera, size: Size) -> np.ndarray:
    """Return fx, fy, cx and cy in frame coordinates."""
    return (np.array([camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5]) / (*size, *size)).astype(np.float32)


def make_up_tensor(camera: Camera) -> np.ndarray:
    """Return the world's up vector in camera space, or zeros if the camera has no pose."""
    return np.zeros(3, np.float32) if camera.up is None else camera.up.astype(np.float32)


def make_view_tensor(intrinsics: np.ndarray, relative_pose: np.ndarray | None = None) -> np.ndarray:
    """Return the (3, 4) projection into an earlier frame. `relative_pose` maps this camera's space to that one's."""
    fx, fy, cx, cy = intrinsics
    projection = np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0]])
    return (projection if relative_pose is None else projection @ relative_pose).astype(np.float32)


def compute_bounding_rect(values: np.ndarray) -> Rect:
    """Return the smallest rectangle around all positive `values`. Its width is 0 if there are none."""
    # This reads a mostly empty frame three times as fast as `cv2.boundingRect`.
    rows = np.flatnonzero(values.max(axis=1, initial=0) > 0)
    if not len(rows):
        return 0, 0, 0, 0
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(values[top:bottom].max(axis=0) > 0)
    return int(columns[0]), top, int(columns[-1] - columns[0]) + 1, bottom - top


def make_box_tensor(rect: Rect, size: Size) -> np.ndarray:
    """Convert `rect`, in pixels of an image of `size`, to a box in frame coordinates."""
    left, top, width, height = rect
    return (np.array([left, top, left + width, top + height]) / (*size, *size)).astype(np.float32)


def crop_to_rect(pixels: np.ndarray, rect: Rect) -> np.ndarray:
    """Return a view of `pixels` inside `rect`."""
    left, top, width, height = rect
    return pixels[top : top + height, left : left + width]


def crop_with_padding(pixels: np.ndarray, rect: Rect) -> np.ndarray:
    """Return a copy of `pixels` inside `rect`, with zeros where `rect` extends beyond them."""
    left, top, width, height = rect
    padded = np.zeros((height, width, *pixels.shape[2:]), pixels.dtype)
    visible = pixels[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    padded[max(-top, 0) :, max(-left, 0) :][: visible.shape[0], : visible.shape[1]] = visible
    return padded


def make_object_tensors(near: np.ndarray, far: np.ndarray, rect: Rect) -> dict[str, np.ndarray]:
    """Return the depths of the object's near and far surfaces inside `rect`, and the box of `rect`."""
    near_cells = make_depth_tensor(crop_to_rect(near, rect), OBJECT_SIDE, _MIN_OBJECT_VALID_FRACTION)
    far_cells = make_depth_tensor(crop_to_rect(far, rect), OBJECT_SIDE, _MIN_OBJECT_VALID_FRACTION)
    far_cells = np.maximum(far_cells, near_cells) * (near_cells > 0)
    box = make_box_tensor(rect, get_image_size(near))
    return {"object_near": near_cells, "object_far": far_cells, "object_box": box}


def make_anchor_tensor(box: np.ndarray) -> np.ndarray:
    """Return the approximate ground contact point of the object in `box`, in frame coordinates."""
    left, top, right, bottom = box
    return np.array([(left + right) / 2, bottom - _ANCHOR_HEIGHT_FRACTION * (bottom - top)], np.float32)


def make_light_tensor(light: Light) -> np.ndarray:
    """Return the light's first six fields, which must be set, as ten numbers in the same order and units."""
    values: list = [light.direction, light.softness, light.strength, light.colour, light.nearness, light.confidence]
    return np.hstack(values).astype(np.float32)


def parse_light_tensor(tensor: np.ndarray) -> Light:
    """Invert `make_light_tensor`."""
    x, y, z, softness, strength, red, green, blue, nearness, confidence = tensor.tolist()
    return Light((x, y, z), softness, strength, (red, green, blue), min(nearness, MAX_NEARNESS_PER_METRE), confidence)
