"""The Python API for casting shadows and inserting meshes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..core import tensors
from ..core.camera import Camera, get_image_size
from ..core.errors import InputError
from ..core.light import Light
from ..core.mesh import Mesh
from ..core.paths import StrPath
from ..core.scene import Scene
from ..core.tasks import Task
from ..io.cutouts import Cutout
from ..io.depth import as_depth, as_object_depth
from ..io.images import as_image
from ..io.masks import as_mask
from ..io.object_depth import clean_object_depths
from ..rendering.placement import Placement
from ..rendering.support_surface import to_frame_coordinates
from .appearance import measure_appearance
from .cutout_casting import cast_placed_cutouts, compose_scene
from .depth_completion import complete_depth
from .insertion import STILL_IMAGE_MAX_RAYS, Insertion, check_meshes_visible, draw_placements
from .large_shadows import add_large_shadows
from .light_controls import apply_horizon
from .lighting import Lighting, estimate_lighting
from .model import LiteRTModel, load_model
from .objects import find_object_rects
from .paper_presets import run_paper_model
from .photo.selection import EstimatorName, EstimatorSelector
from .product_shots import cast_product_shot
from .result import Result
from .shadow_pass import ShadowPass, start_image_tensor

type Pixel = tuple[float, float]
"""Column and row."""

DEFAULT_THREAD_COUNT = min(2, os.process_cpu_count() or 1)
"""Threads for each LiteRT interpreter."""
_DEFAULT_ANCHOR = np.array([0.5, 0.7])
"""Where the lighting is estimated in a scene without an object, in frame coordinates."""


def as_scene(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    depth: ArrayLike | None = None,
    camera: Camera | None = None,
    object_near: ArrayLike | None = None,
    object_far: ArrayLike | None = None,
    light: Light | None = None,
) -> Scene:
    """Validate the arrays and convert them to the types and units of `Scene`."""
    pixels = as_image(image)
    size = get_image_size(pixels)
    if (object_near is None) != (object_far is None):
        received = "`object_near`" if object_far is None else "`object_far`"
        raise InputError(f"`object_near` and `object_far` must be given together. Received: only {received}")
    conversions = (as_depth, depth), (as_object_depth, object_near), (as_object_depth, object_far)
    tasks = [None if array is None else Task(partial(convert, array, size)) for convert, array in conversions]
    coverage, labels = (None, None) if mask is None else as_mask(mask, size)
    depth_metres, near_metres, far_metres = (task.get_result() if task else None for task in tasks)
    return clean_object_depths(Scene(pixels, coverage, depth_metres, camera, near_metres, far_metres, light, labels))


class Caster:
    """Casts shadows with an exported model, by default the shipped one. It is thread-safe.

    Images are RGB or RGBA, 8 or 16 bits. Depths are metres if float and millimetres if integer, at any size with the
    image's aspect ratio. Inputs are never modified. An invalid input raises `InputError`.

    `estimator` chooses what estimates the light: "photo", which downloads its encoder once; "embedded", the model
    itself; or by default "auto", which is "photo" for images without depth unless `model` is given.
    """

    def __init__(
        self,
        model: StrPath | LiteRTModel | None = None,
        threads: int = DEFAULT_THREAD_COUNT,
        estimator: EstimatorName | None = None,
    ) -> None:
        self._estimator_selector = EstimatorSelector(estimator, has_custom_model=model is not None)
        loaded_model = model if isinstance(model, LiteRTModel) else load_model(model, threads)
        self.paper_model = None if loaded_model.preset == "mobile" else loaded_model
        """A `paper` or `arshadowgan` model, which predicts the shadows. The shipped model then estimates the light."""
        self.model = load_model(None, threads) if self.paper_model else loaded_model

    def require_mobile_preset(self, feature: str) -> None:
        """Raise `InputError` if the model ignores the light. `feature` names what needs it, for the message."""
        if self.paper_model:
            raise InputError(
                f"{feature} needs a mobile model, but `model` has the preset {self.paper_model.preset}, "
                "which takes no light"
            )

    def cast(
        self,
        image: ArrayLike,
        mask: ArrayLike,
        *,
        depth: ArrayLike | None = None,
        camera: Camera | None = None,
        object_near: ArrayLike | None = None,
        object_far: ArrayLike | None = None,
        object_mesh: Mesh | None = None,
        light: Light | None = None,
        lighting: Lighting | None = None,
    ) -> Result:
        """Add the shadow of the object that `mask` marks in `image`. `depth` is the real scene, without the object.

        `object_mesh` is the object in camera axes and metres. It gives an exact shadow, and is not drawn.
        """
        if light:
            self.require_mobile_preset("`light`")
        scene = as_scene(image, mask, depth, camera, object_near, object_far, light)
        return self.cast_scene(replace(scene, object_mesh=object_mesh), lighting)

    def cast_cutout(
        self,
        background: ArrayLike,
        cutout: ArrayLike,
        at: Pixel,
        *,
        scale: float = 1.0,
        mirror: bool = False,
        lift: float = 0.0,
        depth: ArrayLike | None = None,
        camera: Camera | None = None,
        light: Light | None = None,
        lighting: Lighting | None = None,
    ) -> Result:
        """Paste an RGBA cut-out with the centre of its base at the pixel `at`, and add its shadow."""
        if light:
            self.require_mobile_preset("`light`")
        scene = as_scene(background, None, depth, camera, light=light)
        return self.cast_cutouts(scene, [Cutout(cutout, at, scale, mirror, lift)], lighting)

    def cast_cutouts(self, scene: Scene, cutouts: Sequence[Cutout], lighting: Lighting | None = None) -> Result:
        """Like `cast_cutout`, for several cut-outs under one light. They replace the scene's mask."""
        return cast_placed_cutouts(self, *compose_scene(scene, cutouts), lighting)

    def cast_product(
        self,
        cutout: ArrayLike,
        *,
        light: Light | None = None,
        background: str | None = None,
        extend_canvas: bool = False,
        lift: float = 0.0,
    ) -> Result:
        """Add a studio shadow to an RGBA `cutout`: in its alpha, or flattened onto the CSS colour `background`.

        `extend_canvas` enlarges the image to fit the shadow, and `lift` is the object's hover height in pixels.
        """
        return cast_product_shot(self, cutout, light, background, extend_canvas, lift)

    def insert(
        self,
        image: ArrayLike,
        depth: ArrayLike | None,
        mesh: Mesh,
        at: Pixel,
        height: float | None = None,
        *,
        turn: float = 0.0,
        camera: Camera | None = None,
        light: Light | None = None,
        lighting: Lighting | None = None,
        max_rays: int | None = STILL_IMAGE_MAX_RAYS,
        camera_height: float | None = None,
    ) -> Result:
        """Render `mesh` and its shadow on the surface at the pixel `at`.

        The mesh is scaled to `height` metres, or has its own size, and is rotated by `turn` degrees. Without `depth`,
        it stands on a level ground `camera_height` metres below the camera. See `draw` for `max_rays`.
        """
        scene = as_scene(image, None, depth, camera, light=light)
        return self.insert_meshes(scene, [Insertion(mesh, at, height, turn)], lighting, max_rays, camera_height)

    def estimate_lighting(self, scene: Scene, at: Pixel | None = None) -> Lighting:
        """Estimate the lighting at the pixel `at`, or by default at the largest object in the scene's mask."""
        lighting = self.estimate_coarse_lighting(scene, at)
        scene = lighting.complete_camera(scene)
        large_shadows = Task(partial(add_large_shadows, scene, lighting))
        measured, traced = measure_appearance(scene, lighting), large_shadows.get_result()
        return replace(measured, real_shadows=traced.real_shadows, unlit=traced.unlit)

    def estimate_coarse_lighting(self, scene: Scene, at: Pixel | None = None) -> Lighting:
        """Return the estimator's own output, without the measurements at full resolution of `estimate_lighting`."""
        if at is not None:
            anchor = to_frame_coordinates(scene, at)
        elif scene.mask is not None and (rects := find_object_rects(scene.mask)):
            anchor = tensors.make_anchor_tensor(tensors.make_box_tensor(rects[0], scene.size))
        else:
            anchor = _DEFAULT_ANCHOR
        if photo_estimator := self._estimator_selector.select_for_scene(scene):
            return photo_estimator.estimate_lighting(self.model, scene, anchor, at_anchor=at is not None)
        return estimate_lighting(self.model, scene, anchor)

    def cast_scene(self, scene: Scene, lighting: Lighting | None = None) -> Result:
        """Like `cast`, for a scene from `read_scene`, a scene set or `as_scene`."""
        if scene.mask is None:
            raise InputError("the scene has no mask; give a `mask` that is white on the object")
        image_tensor = start_image_tensor(scene.image)
        scene = scene if self.paper_model else complete_depth(scene)
        lighting = apply_horizon(scene, lighting or self.estimate_lighting(scene))
        shadow_pass = ShadowPass(self.model, scene, lighting, image_tensor)
        if self.paper_model:
            return shadow_pass.composite_shadows([run_paper_model(self.paper_model, scene)])
        return shadow_pass.composite_shadows(shadow_pass.cast_scene_objects())

    def insert_scene(
        self,
        scene: Scene,
        mesh: Mesh,
        at: Pixel,
        height: float | None = None,
        turn: float = 0.0,
        lighting: Lighting | None = None,
        max_rays: int | None = STILL_IMAGE_MAX_RAYS,
    ) -> Result:
        """Like `insert`, for a scene."""
        return self.insert_meshes(scene, [Insertion(mesh, at, height, turn)], lighting, max_rays)

    def insert_meshes(
        self,
        scene: Scene,
        insertions: Sequence[Insertion],
        lighting: Lighting | None = None,
        max_rays: int | None = STILL_IMAGE_MAX_RAYS,
        camera_height: float | None = None,
    ) -> Result:
        """Like `insert`, for several meshes that hide and shadow each other. The light is estimated at the first."""
        if not insertions:
            raise InputError("`insertions` is empty; give at least one mesh")
        scene = complete_depth(scene)
        lighting = lighting or self.estimate_lighting(scene, insertions[0].at)
        placements = [insertion.place_in_scene(scene, lighting, camera_height) for insertion in insertions]
        return check_meshes_visible(self.draw(scene, placements, lighting, max_rays))

    def place(
        self, scene: Scene, mesh: Mesh, at: Pixel, height: float | None, lighting: Lighting, turn: float = 0.0
    ) -> Placement:
        """Return the placement that `insert` would use. With camera poses, `draw` keeps it fixed in the world."""
        return Insertion(mesh, at, height, turn).place_in_scene(scene, lighting)

    def draw(
        self, scene: Scene, placement: Placement | Sequence[Placement], lighting: Lighting, max_rays: int | None = None
    ) -> Result:
        """Render one or several placed meshes and their shadows.

        A lower `max_rays` renders a large object faster, with less fine detail. If None, it is `VIDEO_FRAME_MAX_RAYS`
        for images of up to 3 megapixels, and `STILL_IMAGE_MAX_RAYS` for larger ones.
        """
        placements = [placement] if isinstance(placement, Placement) else placement
        return draw_placements(self.model, self.paper_model, scene, placements, lighting, max_rays)
