"""Product shots: a cut-out over its shadow, on a transparent canvas or on a colour."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

from ..core.camera import get_image_size
from ..core.errors import InputError
from ..core.light import Light
from ..core.tensors import crop_to_rect
from ..io.cutouts import as_cutout, blend_over, extract_coverage
from ..io.mask_cleaning import remove_small_components
from ..io.reading import check_pixel_count
from .layers import LayerPatch
from .product_shadow_rendering import ProductShadowRenderer, bound_windows
from .result import Result
from .shadows.layer_values import quantize_layer
from .shadows.resampled_shadow import ResampledShadow, round_outward
from .shadows.shadow import Shadow
from .transparent_canvas import add_shadow_behind

if TYPE_CHECKING:
    from .caster import Caster

_EXTENSION_MARGIN_FRACTION = 0.03
"""The space around the shadow on an extended canvas, as a fraction of the object's longer side."""


def parse_colour(background: str) -> tuple[int, int, int]:
    """Return the RGB of an opaque CSS colour."""
    try:
        red, green, blue, *alpha = ImageColor.getrgb(background)
    except ValueError:
        red, green, blue, alpha = 0, 0, 0, [0]
    if alpha not in ([], [255]) or max(red, green, blue) > 255:
        raise InputError(
            f"`background` must be an opaque CSS colour, such as white or #f4f0e8. Received: {background!r}"
        )
    return red, green, blue


def cast_product_shot(
    caster: Caster,
    cutout: ArrayLike,
    light: Light | None = None,
    background: str | None = None,
    extend_canvas: bool = False,
    lift: float = 0.0,
) -> Result:
    """See `Caster.cast_product`."""
    caster.require_mobile_preset("a product shot")
    rgba, colour = as_cutout(cutout), None if background is None else parse_colour(background)
    coverage = extract_coverage(rgba)
    rect = cv2.boundingRect(remove_small_components(coverage))
    side, origin = max(rect[2:]), np.array(rect[:2])
    if not 0 <= lift <= side:
        raise InputError(f"`lift` must be from 0 to {side} pixels, the object's size. Received: {lift:g}")
    floor_shadow = ProductShadowRenderer(caster, crop_to_rect(rgba, rect), origin, light or Light(), lift).cast_shadow()

    window = floor_shadow.window
    if extend_canvas:
        size, margin = get_image_size(rgba), np.array([[-side], [side]]) * _EXTENSION_MARGIN_FRACTION
        low, high = round_outward(bound_windows(np.array([(0, 0), size]), window + margin))
        check_pixel_count(int(np.prod(high - low)))
        (left, top), (right, bottom) = (-low).tolist(), (high - size).tolist()
        rgba = cv2.copyMakeBorder(rgba, top, bottom, left, right, cv2.BORDER_CONSTANT, value=0)
        coverage, window = extract_coverage(rgba), window - low
    shadow = Shadow([ResampledShadow(floor_shadow.direct, floor_shadow.contact, window, get_image_size(rgba))])
    image, layer_patch = _composite_product(rgba, coverage, shadow, colour)
    return Result(
        image, coverage, floor_shadow.light, floor_shadow.lighting, shadow if layer_patch else None, layer_patch
    )


def _composite_product(
    rgba: np.ndarray, coverage: np.ndarray, shadow: Shadow, colour: tuple[int, int, int] | None
) -> tuple[np.ndarray, LayerPatch | None]:
    """Return the object over its shadow, on `colour` or on transparency, and the multiply layer."""
    if colour is None:
        image = rgba.copy()
    else:
        image = np.empty((*coverage.shape, 3), rgba.dtype)
        image[:] = np.multiply(colour, np.iinfo(rgba.dtype).max // 255)
    layer_patch = None
    if shadow.rect[2]:
        factors, region = shadow.compute_layer(), crop_to_rect(image, shadow.rect)
        if colour is None:
            add_shadow_behind(region, factors)
        else:
            cv2.multiply(region, factors, dst=region, dtype=cv2.CV_8U if rgba.dtype == np.uint8 else cv2.CV_16U)
        transparency = cv2.cvtColor(~crop_to_rect(coverage, shadow.rect), cv2.COLOR_GRAY2RGB)
        darkness = cv2.multiply(~quantize_layer(factors, np.uint8), transparency, scale=1 / 255)
        layer_patch = LayerPatch(shadow.rect, ~darkness)
    if colour is not None:
        blend_over(rgba, image)
    return image, layer_patch
