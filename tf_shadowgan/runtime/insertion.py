"""Places meshes in a scene, and draws them with their shadows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core import tensors
from ..core.errors import InputError
from ..core.mesh import Mesh
from ..core.scene import Scene
from ..core.tasks import Task
from ..rendering.drawing import render_sprites, render_video_sprites
from ..rendering.environment import estimate_environment
from ..rendering.lit_mesh import LitMesh
from ..rendering.object_depth import render_combined_depth
from ..rendering.placement import Placement, place_mesh
from ..rendering.support_surface import render_plane_depth
from .layers import ObjectMatte
from .light_controls import apply_horizon, resolve_mesh_light
from .lighting import Lighting
from .model import LiteRTModel
from .paper_presets import run_paper_model
from .result import Result
from .shadow_pass import ShadowPass
from .shadows.shadow import Shadow, ShadowPart

STILL_IMAGE_MAX_RAYS = 1_500_000
VIDEO_FRAME_MAX_RAYS = 24_000
"""A ray budget that is sufficient for a mesh in a video frame, and allows 30 frames per second."""
_MAX_VIDEO_FRAME_PIXELS = 2048 * 1536
_MIN_STILL_QUALITY_RAYS = 200_000
"""From this budget, self-shadows are soft and reflections have more detail."""
_STILL_ENVIRONMENT_WIDTH = 256
_VIDEO_ENVIRONMENT_WIDTH = 32
_STILL_RAY_GRID_SIDE = 2 * tensors.OBJECT_SIDE
_VIDEO_RAY_GRID_SIDE = 64
"""The model samples the object's depths at about this resolution, since its window is twice the object's size."""


@dataclass(frozen=True, eq=False)
class Insertion:
    """A mesh, and where to put it."""

    mesh: Mesh
    at: tuple[float, float]
    """The column and row of the pixel whose surface the mesh touches."""
    height: float | None = None
    """In metres. None keeps the mesh's own size, which requires a format that is in metres."""
    turn: float = 0.0
    """Degrees about the mesh's up axis."""

    def place_in_scene(self, scene: Scene, lighting: Lighting, camera_height: float | None = None) -> Placement:
        scene = lighting.complete_camera(scene)
        up = apply_horizon(scene, lighting, self.at).get_up_for(scene.camera_or_default)
        return place_mesh(scene, self.mesh, self.at, self.height, self.turn, up, camera_height)


def check_meshes_visible(result: Result) -> Result:
    """Return `result`, or raise `InputError` if no mesh appears in it."""
    if not result.mask.any():
        raise InputError(
            "the mesh is hidden, or seen from behind its single-sided faces; change `at`, `height` or `turn`"
        )
    return result


def _add_ground_depth(scene: Scene, placement: Placement) -> Scene:
    """Return the scene with the depth of the plane that `placement` touches."""
    camera = scene.camera_or_default
    return replace(scene, depth=render_plane_depth(camera, scene.size, *placement.get_support_plane(camera)))


def _light_meshes(
    scene: Scene, placements: Sequence[Placement], shadow_pass: ShadowPass, is_still: bool
) -> list[LitMesh]:
    camera = scene.camera_or_default
    map_width = _STILL_ENVIRONMENT_WIDTH if is_still else _VIDEO_ENVIRONMENT_WIDTH
    lit_meshes = []
    for placement in placements:
        instance = placement.to_camera_space(camera)
        light_visibility = shadow_pass.estimate_light_visibility(instance.position)
        environment = estimate_environment(scene, instance, shadow_pass.light, light_visibility, map_width)
        neighbours = [other for other in placements if other is not placement]
        lit_meshes.append(LitMesh(placement, camera, environment, neighbours, has_soft_shadows=is_still))
    return lit_meshes


def draw_placements(
    model: LiteRTModel,
    paper_model: LiteRTModel | None,
    scene: Scene,
    placements: Sequence[Placement],
    lighting: Lighting,
    max_rays: int | None,
) -> Result:
    """Render placed meshes and their shadows. `Caster.draw` describes the parameters."""
    if max_rays is None:
        is_video_size = scene.size[0] * scene.size[1] <= _MAX_VIDEO_FRAME_PIXELS
        max_rays = VIDEO_FRAME_MAX_RAYS if is_video_size else STILL_IMAGE_MAX_RAYS
    if max_rays < 1:
        raise InputError(f"`max_rays` must be positive. Received: {max_rays}")
    if not placements:
        raise InputError("`placement` is empty; give at least one")
    scene = lighting.complete_camera(scene)
    if scene.depth is None:
        scene = _add_ground_depth(scene, placements[0])
    lighting = apply_horizon(scene, lighting)
    scene = resolve_mesh_light(scene, lighting, placements[0].to_camera_space(scene.camera_or_default))
    is_still = max_rays >= _MIN_STILL_QUALITY_RAYS
    shadow_pass = ShadowPass(model, replace(scene, mask=None), lighting)
    # Cached properties are built here, and not by both threads.
    meshes = [(placement.tracer, placement.to_camera_space(scene.camera_or_default)) for placement in placements]

    def cast_shadows() -> tuple[Shadow, np.ndarray]:
        ray_grid_side = _STILL_RAY_GRID_SIDE if is_still else _VIDEO_RAY_GRID_SIDE
        return _render_shadow(shadow_pass.cast_from_mesh(*mesh, ray_grid_side) for mesh in meshes)

    shadows, image_copy = None if paper_model else Task(cast_shadows), Task(scene.image.copy)
    render_meshes = render_sprites if is_still else render_video_sprites
    sprites = render_meshes(scene, _light_meshes(scene, placements, shadow_pass, is_still), max_rays)
    image, mask = image_copy.get_result(), np.zeros(scene.image.shape[:2], np.uint8)
    for sprite in sprites:
        sprite.composite_onto(image)
        tensors.crop_to_rect(mask, sprite.rect)[:] = sprite.coverage
    matte = ObjectMatte(image, mask)
    if shadows:
        shadow, layer = shadows.get_result()
    else:
        assert paper_model
        shadow, layer = _render_shadow([run_paper_model(paper_model, replace(scene, image=image, mask=mask))])
    result = shadow_pass.make_result(image, matte, shadow, layer)
    return replace(result, _render_depth=partial(render_combined_depth, scene, placements, mask))


def _render_shadow(parts: Iterable[ShadowPart | None]) -> tuple[Shadow, np.ndarray]:
    shadow = Shadow([part for part in parts if part])
    return shadow, shadow.compute_layer(np.uint8)
