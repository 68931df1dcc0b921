"""Pastes cut-outs into a scene, and casts their shadows under one light."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..core.camera import get_image_size
from ..core.errors import InputError
from ..core.scene import Scene
from ..io.cutouts import Cutout, PlacedCutout, paste_cutouts, place_cutout
from .light_controls import apply_horizon
from .lighting import Lighting
from .objects import MaskObject, find_objects
from .result import Result
from .shadow_pass import ShadowPass

if TYPE_CHECKING:
    from .caster import Caster


def compose_scene(background: Scene, cutouts: Sequence[Cutout]) -> tuple[Scene, list[PlacedCutout]]:
    """Return `background` with the cut-outs in its image and its mask, and their placements."""
    if not cutouts:
        raise InputError("`cutouts` is empty; give at least one")
    placements = [place_cutout(cutout, background.size) for cutout in cutouts]
    image, mask = paste_cutouts(background.image, placements)
    return Scene(image, mask, background.depth, background.camera, light=background.light), placements


def cast_placed_cutouts(
    caster: Caster, scene: Scene, placements: list[PlacedCutout], lighting: Lighting | None = None
) -> Result:
    """Cast the shadows for the output of `compose_scene`. A `shadow_tip` refers to the first cut-out.

    Each cut-out casts from its own whole outline, also where another one or the image's border hides it.
    """
    if any(placement.lift for placement in placements):
        caster.require_mobile_preset("`lift`")
    if caster.paper_model:
        return caster.cast_scene(scene, lighting)
    farthest = min(placements, key=lambda placement: placement.base[1])
    lighting = apply_horizon(scene, lighting or caster.estimate_lighting(scene), farthest.base)
    shadow_pass = ShadowPass(caster.model, scene, lighting)
    parts = [shadow_pass.cast_from_mask(item, each.lift) for each in placements for item in _find_cutout_objects(each)]
    return shadow_pass.composite_shadows(parts)


def _find_cutout_objects(placement: PlacedCutout) -> Iterator[MaskObject]:
    """Yield the separate objects of a cut-out, with rectangles that may extend beyond the image."""
    left, top, width, height = placement.outline_rect
    scales = np.tile(np.divide((width, height), get_image_size(placement.outline)), 2)
    for item in find_objects(placement.outline):
        rect = np.add(np.rint(item.rect * scales).astype(int), (left, top, 0, 0))
        yield MaskObject(tuple(rect.tolist()), item.coverage)
