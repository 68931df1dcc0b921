"""Renders the shadow of a product shot on a virtual floor, with a virtual camera and light.

They are defined relative to the object, so its shadow does not depend on the canvas around it. A *window* is a (2, 2)
array of the top-left and the bottom-right corner of an area, in pixels of the input. An *object side* is the longer
side of the object's bounding rectangle.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..core import tensors
from ..core.camera import Camera, get_image_size
from ..core.light import NAMED_LIGHTS, Light
from ..core.scene import Scene
from ..io.cutouts import PlacedCutout, extract_coverage, paste_cutouts, shrink_cutout
from .contact_lines import darken_contact_lines
from .cutout_casting import cast_placed_cutouts
from .light_controls import compute_level_up, resolve_direction
from .lighting import Lighting
from .result import Result

if TYPE_CHECKING:
    from .caster import Caster

_NEUTRAL_LIGHT = Light((0, -1, 0), colour=(1, 1, 1), nearness=0, confidence=1)
_CAMERA_PITCH_DEGREES = 18
_FOCAL_LENGTH_OBJECT_SIDES = 3
_FLOOR_EXTENT_OBJECT_SIDES = 4
"""The floor reaches this far beyond the object, to the left, to the right and below."""
_MARGIN_OBJECT_SIDES = 0.15
_PROBE_SIDE_PIXELS = 64
"""The object's size in a first, coarse pass, which finds the extent of the shadow."""
_MAX_WORKING_SIDE_PIXELS = 1024
_MAX_WORKING_PIXEL_COUNT = 2_000_000
_AMBIENT_KNEE_DARKNESS = 0.15
"""Ambient occlusion that is fainter than this fades out, since its wide tail would tint a white page."""
_AMBIENT_GAIN = 1.5
_DARKNESS_FLOOR = 0.015
"""This is subtracted from the darkness, so that an invisible remainder does not enlarge the canvas."""
_MIN_PATCH_PEAK_FRACTION = 0.25
"""A separate patch of shadow is dropped if its peak is below this fraction of the greatest darkness."""


@dataclass(frozen=True, eq=False)
class FloorShadow:
    direct: np.ndarray
    contact: np.ndarray
    window: np.ndarray
    """The area that the two float layers cover."""
    light: Light
    lighting: Lighting


def bound_windows(*windows: np.ndarray) -> np.ndarray:
    corners = np.concatenate(windows)
    return np.array([corners.min(axis=0), corners.max(axis=0)])


@dataclass(frozen=True, eq=False)
class ProductShadowRenderer:
    caster: Caster
    cutout: np.ndarray
    """RGBA, cropped to the object."""
    origin: np.ndarray
    """The top-left corner of that crop in the input."""
    light: Light
    lift: float

    def cast_shadow(self) -> FloorShadow:
        """Return the whole shadow, at a resolution that is bounded whatever the size of the input."""
        size = get_image_size(self.cutout)
        side = max(size)
        object_window = self.origin + np.array([(0, 0), (size[0], size[1] + self.lift)])
        extent, margin = _FLOOR_EXTENT_OBJECT_SIDES * side, _MARGIN_OBJECT_SIDES * side
        floor_window = object_window + np.array([(-extent, -side), (extent, extent)])
        probe = self._render_window(floor_window, _PROBE_SIDE_PIXELS / side)
        window = bound_windows(object_window, probe.window) + np.array([[-margin], [margin]])
        scale = min(
            _MAX_WORKING_SIDE_PIXELS / side, math.sqrt(_MAX_WORKING_PIXEL_COUNT / np.prod(window[1] - window[0]))
        )
        return self._render_window(window, scale)

    def _render_window(self, window: np.ndarray, scale: float) -> FloorShadow:
        small = shrink_cutout(self.cutout, scale) if scale < 1 else self.cutout
        scales = np.divide(get_image_size(small), get_image_size(self.cutout))
        low, high = np.floor((window[0] - self.origin) * scales), np.ceil((window[1] - self.origin) * scales)
        (left, top), (width, height) = (-low).astype(int).tolist(), (high - low).astype(int).tolist()
        rect = (left, top, *get_image_size(small))
        placement = PlacedCutout(small, rect, extract_coverage(small), rect, round(self.lift * scales[1]))
        image, mask = paste_cutouts(np.full((height, width, 3), 255, np.uint8), [placement])

        def map_to_canvas(pixel: tuple[float, float]) -> tuple[float, float]:
            return tuple((np.add(pixel, 0.5) - self.origin) * scales - low - 0.5)

        focal_length = _FOCAL_LENGTH_OBJECT_SIDES * max(rect[2:])
        camera = Camera(focal_length, focal_length, left + (rect[2] - 1) / 2, top + (rect[3] - 1) / 2)
        light = replace(
            self.light,
            shadow_tip=self.light.shadow_tip and map_to_canvas(self.light.shadow_tip),
            horizon=None if self.light.horizon is None else map_to_canvas((0, self.light.horizon))[1],
        )
        scene = Scene(image, mask, camera=camera, light=light)
        result = cast_placed_cutouts(self.caster, scene, [placement], _make_studio_lighting(scene))
        direct, contact, corners = _extract_layers(result, has_contact=not self.lift)
        used_light = replace(result.light, horizon=self.light.horizon)
        return FloorShadow(direct, contact, self.origin + (low + corners) / scales, used_light, result.lighting)


def _make_studio_lighting(scene: Scene) -> Lighting:
    camera = scene.camera_or_default
    up = compute_level_up(camera, camera.cy - camera.fy * math.tan(math.radians(_CAMERA_PITCH_DEGREES)))
    light = resolve_direction(_NEUTRAL_LIGHT.apply_overrides(NAMED_LIGHTS["studio"]), scene, up)
    intrinsics = tensors.make_intrinsics_tensor(camera, scene.size)
    empty_map = np.zeros((tensors.LIGHT_SIDE, tensors.LIGHT_SIDE), np.float32)
    return Lighting(light, up, empty_map, empty_map, empty_map, intrinsics, None)


def _extract_layers(result: Result, has_contact: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the direct and the contact layer, cropped to the visible shadow, and the corners of that crop."""
    direct, contact = np.ones((*result.mask.shape, 3), np.float32), np.ones(result.mask.shape, np.float32)
    if shadow := result.shadow:
        tensors.crop_to_rect(direct, shadow.rect)[:] = shadow.compute_direct_layer()
        occlusion = 1 - cv2.extractChannel(shadow.compute_contact_layer(), 0)
        knee_factor = occlusion**2 / (occlusion**2 + _AMBIENT_KNEE_DARKNESS**2)
        tensors.crop_to_rect(contact, shadow.rect)[:] = np.exp(-_AMBIENT_GAIN * occlusion * knee_factor)
    if has_contact:
        darken_contact_lines(contact, result.mask)
    darkness = 1 - np.minimum.reduce([*cv2.split(direct), contact])
    patch_count, patches = cv2.connectedComponents((darkness > _DARKNESS_FLOOR).view(np.uint8))
    is_kept = np.zeros(patch_count, np.uint8)
    is_kept[patches[darkness > max(_MIN_PATCH_PEAK_FRACTION * darkness.max(), _DARKNESS_FLOOR)]] = 1
    left, top, width, height = cv2.boundingRect(is_visible := is_kept[patches])
    if not width:
        (left, top), width, height = cv2.boundingRect(result.mask)[:2], 1, 1
    rect = left, top, width, height
    direct, contact, is_visible = (tensors.crop_to_rect(values, rect) for values in (direct, contact, is_visible))
    direct, contact = (np.minimum(layer / (1 - _DARKNESS_FLOOR), 1) for layer in (direct, contact))
    direct[is_visible == 0] = contact[is_visible == 0] = 1
    return direct, contact, np.array([rect[:2], np.add(rect[:2], rect[2:])])
