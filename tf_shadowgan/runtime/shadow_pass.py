"""Runs the model's shadow signatures for one frame, and composites their output."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import cv2
import numpy as np

from ..core import tensors
from ..core.camera import get_image_size
from ..core.errors import InputError
from ..core.scene import Scene
from ..core.tasks import Task
from ..core.tensors import EstimationLevel
from ..rendering.object_depth import render_object_tensors
from ..rendering.rays import MeshInstance
from ..rendering.tracing import MeshTracer, get_shadow_tracer
from .depth_completion import fit_shape_to_surface
from .hovering import lift_depths
from .layers import LayerPatch, ObjectMatte, apply_layer
from .light_controls import resolve_direction, unproject_object
from .lighting import Lighting
from .model import LiteRTModel
from .model_metadata import FIRST_FORMAT_WITH_TERMS
from .objects import MaskObject, find_objects, find_positive_objects
from .photo.object_shape import ObjectShape
from .result import Result
from .shadows.depth_occluder import DepthOccluder, build_depth_shadow_map, make_outlined_occluder
from .shadows.light_projection import MapResolution
from .shadows.lookup import prepare_blur_levels
from .shadows.mesh_occluder import build_mesh_shadow_map
from .shadows.object_shadow import ObjectShadow
from .shadows.shadow import Shadow, ShadowPart
from .shadows.shadow_map import ShadowMap
from .shadows.upsampled_shadow import UpsampledShadow
from .shape_refinement import refine_shape

type Tensors = dict[str, np.ndarray]

_REAL_SHADOW_ATTENUATION = 0.8
"""Fraction of the main light that an object loses inside a real shadow."""
_REAL_SHADOW_WINDOW_RADIUS_CELLS = 3
_MASK_LEVELS = 256
"""No such level equals the coverage threshold of `shape`, at which it would output a fraction of the depth."""
_MIN_MASK_PEAK = 1e-3
"""Lower bound of the peak coverage by which a mask is normalised."""
_TEXEL_PIXELS = 0.7
"""The preferred size of a shadow-map texel, in pixels at the object's depth."""
_MIN_TEXEL_BUDGET = 130_000
_PIXELS_PER_BUDGET_TEXEL = 16
_MAX_VIDEO_FRAME_PIXELS = 2048 * 1536
_PIXELS_PER_STILL_BUDGET_TEXEL = 6


def start_image_tensor(image: np.ndarray) -> Task[np.ndarray]:
    return Task(partial(tensors.make_image_tensor, image, tensors.FRAME_SIDE))


class ShadowPass:
    """Holds the tensors that one frame's objects share, and estimates the inputs that the scene lacks.

    Downsampling, inference and copying are tasks, which run while the calling thread builds the shadow map or renders
    a mesh. `image_tensor` is the result of `start_image_tensor`, if the caller has already started it.
    """

    def __init__(
        self, model: LiteRTModel, scene: Scene, lighting: Lighting, image_tensor: Task[np.ndarray] | None = None
    ) -> None:
        self._image_tensor = image_tensor or start_image_tensor(scene.image)
        self._depth_tensor = Task(partial(tensors.make_depth_tensor, scene.depth, tensors.FRAME_SIDE))
        scene = lighting.complete_camera(scene)
        camera = scene.camera_or_default
        self.light = lighting.get_light_for(camera).apply_overrides(scene.light)
        self._model, self._scene, self._lighting = model, scene, lighting
        self._up = lighting.get_up_for(camera)
        if not self.light.shadow_tip:
            self._resolve_light()
        self._reprojection = lighting.get_reprojection_from(camera)
        self._intrinsics = tensors.make_intrinsics_tensor(camera, scene.size)
        self._output: Task[tuple[np.ndarray, ObjectMatte]] | None = None

    def _resolve_light(self, object_points: np.ndarray | None = None, receiver_depth: np.ndarray | None = None) -> None:
        self.light = resolve_direction(self.light, self._scene, self._up, object_points, receiver_depth)
        if self._scene.light and self._scene.light.strength is None:
            self.light = self._lighting.preserve_ground_darkness(self.light)

    @property
    def _frame_tensors(self) -> Tensors:
        depth, image = self._depth_tensor.get_result(), self._image_tensor.get_result()
        return {"image": image, "depth": depth, "intrinsics": self._intrinsics}

    def _estimate_ground_depth(self, object_box: np.ndarray) -> np.ndarray:
        """Return the depth (FRAME_SIDE, FRAME_SIDE) of a level ground plane below the object."""
        inputs = {"intrinsics": self._intrinsics, "up": self._up, "object_box": object_box}
        return self._model.run_signature("ground", inputs)["depth"]

    def estimate_light_visibility(self, point: np.ndarray) -> float:
        """Return the fraction of the main light that reaches an object whose base is at the camera-space `point`."""
        x, y, z = self._reprojection @ (*point, 1)
        if not (0 <= x < z and 0 <= y < z):
            return 1.0
        column, row = int(x / z * tensors.LIGHT_SIDE), int(y / z * tensors.LIGHT_SIDE)
        radius = _REAL_SHADOW_WINDOW_RADIUS_CELLS
        rows = slice(max(row - radius, 0), row + radius + 1)
        columns = slice(max(column - radius, 0), column + radius + 1)
        return 1 - _REAL_SHADOW_ATTENUATION * float(self._lighting.real_shadows[rows, columns].mean())

    def cast_scene_objects(self) -> Sequence[ShadowPart | None]:
        """Return the shadows of the scene's virtual objects, from the most exact description that it has of them."""
        scene = self._scene
        assert scene.mask is not None
        if not cv2.hasNonZero(scene.mask):
            return []
        if scene.object_mesh is not None:
            tracer = get_shadow_tracer(scene.object_mesh)
            instance = MeshInstance(tracer.geometry, np.zeros(3, np.float32), np.eye(3, dtype=np.float32))
            if instance.geometry.bounds_max[2] <= 0:
                raise InputError(
                    "`object_mesh` is behind the camera; give it in camera axes: x right, y down, z forward"
                )
            return [self.cast_from_mesh(tracer, instance)]
        near, far = scene.object_near, scene.object_far
        if near is not None and far is not None:
            parts = [self.cast_from_depths(near, far, item) for item in find_positive_objects(near)]
            if parts:
                return parts
        return [self.cast_from_mask(item) for item in find_objects(scene.mask, scene.object_labels)]

    def _estimate_shape(self, mask_object: MaskObject, lift: int) -> ObjectShape:
        """Return the depths of the object, as if it stood `lift` pixels lower, and of its receiver."""
        scene, rect = self._scene, mask_object.rect
        standing_rect = (rect[0], rect[1] + lift, *rect[2:])
        if scene.depth is None and self._lighting.estimate_shape:
            return self._lighting.estimate_shape(scene, mask_object, standing_rect, self._up)
        object_box = tensors.make_box_tensor(standing_rect, scene.size)
        depth = self._estimate_ground_depth(object_box) if scene.depth is None else self._depth_tensor.get_result()
        mask = tensors.make_image_tensor(mask_object.coverage, tensors.OBJECT_SIDE)
        inputs = {"object_box": object_box, "depth": depth, "up": self._up}
        inputs["object_mask"] = np.round(mask / max(mask.max(), _MIN_MASK_PEAK) * _MASK_LEVELS) / _MASK_LEVELS
        shape = self._model.run_signature("shape", self._frame_tensors | inputs)
        near, far = refine_shape(shape["object_near"], shape["object_far"], standing_rect, depth, scene, self._up)
        return ObjectShape(*fit_shape_to_surface(near, far, scene, rect), depth)

    def cast_from_mask(self, mask_object: MaskObject, lift: int = 0) -> ShadowPart:
        """Return the shadow of one object of the scene's mask, whose depths are estimated.

        The object hovers `lift` pixels above the surface that it would otherwise stand on.
        """
        scene, rect = self._scene, mask_object.rect
        near, far, depth = self._estimate_shape(mask_object, lift)
        near, far = lift_depths(near, far, lift, scene.camera_or_default, self._up)
        object_box = tensors.make_box_tensor(rect, scene.size)
        geometry = {"object_box": object_box, "depth": depth, "object_near": near, "object_far": far}
        occluder = make_outlined_occluder(near, far, rect, mask_object.coverage)
        estimation_level = EstimationLevel.OBJECT_AND_SCENE if scene.depth is None else EstimationLevel.OBJECT
        return self._cast_shadow(lambda: geometry, lambda: self._build_depth_map(occluder), estimation_level)

    def cast_from_depths(self, near: np.ndarray, far: np.ndarray, item: MaskObject) -> ShadowPart:
        """Return the shadow of the object `item` of the depth maps `near` and `far`, which cover the frame."""
        depth_size = get_image_size(near)
        near, far = tensors.crop_to_rect(near, item.rect) * item.coverage, tensors.crop_to_rect(far, item.rect)
        image_rect = np.multiply(item.rect, np.tile(np.divide(self._scene.size, depth_size), 2))

        def make_geometry() -> Tensors:
            object_tensors = tensors.make_object_tensors(near, far, (0, 0, *item.rect[2:]))
            return self._add_ground(object_tensors | {"object_box": tensors.make_box_tensor(item.rect, depth_size)})

        return self._cast_shadow(
            make_geometry, partial(self._build_depth_map, DepthOccluder(near, far, tuple(image_rect)))
        )

    def cast_from_mesh(
        self, tracer: MeshTracer, instance: MeshInstance, ray_grid_side: int = 2 * tensors.OBJECT_SIDE
    ) -> ShadowPart | None:
        """Return the exact shadow of the mesh that `instance` places in camera space, or None if it is out of view.

        `ray_grid_side` is for the depths that the ambient occlusion uses; see `render_object_tensors`.
        """
        camera = self._scene.camera_or_default
        object_tensors = render_object_tensors(tracer, instance, camera, self._scene.size, ray_grid_side)
        if object_tensors is None:
            return None
        object_to_camera = np.eye(4)
        object_to_camera[:3] = np.column_stack([instance.rotation * instance.scale, instance.position])
        resolution = self._get_map_resolution(max(float(instance.centre[2]), instance.radius))
        return self._cast_shadow(
            lambda: self._add_ground(object_tensors),
            lambda: build_mesh_shadow_map(tracer, object_to_camera, self.light, resolution),
        )

    def _get_map_resolution(self, object_depth: float) -> MapResolution:
        pixel_count = math.prod(self._scene.size)
        is_video_size = pixel_count <= _MAX_VIDEO_FRAME_PIXELS
        texel_budget = pixel_count // (_PIXELS_PER_BUDGET_TEXEL if is_video_size else _PIXELS_PER_STILL_BUDGET_TEXEL)
        texel_size = _TEXEL_PIXELS * object_depth / self._scene.camera_or_default.fx
        return MapResolution(texel_size, max(texel_budget, _MIN_TEXEL_BUDGET))

    def _build_depth_map(self, occluder: DepthOccluder) -> ShadowMap | None:
        return build_depth_shadow_map(occluder, self._scene.camera_or_default, self.light, self._get_map_resolution(1))

    def _add_ground(self, object_tensors: Tensors) -> Tensors:
        """If the scene has no depth, add the `depth` of a ground plane through the object's lowest point."""
        if self._scene.depth is not None:
            return object_tensors
        object_box, object_far = object_tensors["object_box"], object_tensors["object_far"]
        ground_depth = self._estimate_ground_depth(object_box)
        left, top, right, bottom = object_box
        ground_in_box = ground_depth[np.ix_(_map_to_frame_cells(top, bottom), _map_to_frame_cells(left, right))]
        has_ground = ground_in_box > 0
        scale = (object_far[has_ground] / ground_in_box[has_ground]).max(initial=0)
        return object_tensors | {"depth": ground_depth * scale}

    def _cast_shadow(
        self,
        make_geometry: Callable[[], Tensors],
        build_shadow_map: Callable[[], ShadowMap | None],
        estimation_level: EstimationLevel = EstimationLevel.NONE,
    ) -> ShadowPart:
        """`make_geometry` returns the object's tensors, and optionally a `depth` that replaces the frame's."""
        if self.light.shadow_tip:
            known = self._frame_tensors | make_geometry()
            points = unproject_object(known["object_near"], known["object_far"], known["object_box"], self._scene)
            self._resolve_light(points, known["depth"])

        def run_model(signature: str) -> Tensors:
            conditioning = {
                "light": tensors.make_light_tensor(self.light),
                "unlit": self._lighting.unlit,
                "unlit_view": self._reprojection,
                "guesswork": np.array([estimation_level]),
            }
            geometry = make_geometry()
            return self._model.run_signature(signature, self._frame_tensors | geometry | conditioning)

        if self._model.format < FIRST_FORMAT_WITH_TERMS:
            outputs = run_model("shade")
            return UpsampledShadow(outputs["layer"], outputs["window"], self._scene.size)
        terms = Task(partial(run_model, "terms"))
        if self._scene.mask is not None:
            self._start_output()  # It is queued after `terms`, so it runs during the lookup.
        shadow_map = build_shadow_map()
        assert self.light.softness is not None
        if shadow_map:
            prepare_blur_levels(shadow_map, self.light.softness)
        return ObjectShadow(self._scene, terms.get_result(), shadow_map, self.light.softness)

    def _start_output(self) -> Task[tuple[np.ndarray, ObjectMatte]]:
        image, mask = self._scene.image, self._scene.mask
        assert mask is not None
        self._output = self._output or Task(lambda: (image.copy(), ObjectMatte(image, mask)))
        return self._output

    def composite_shadows(self, parts: Iterable[ShadowPart | None]) -> Result:
        """Apply the shadows `parts` to a copy of the scene's image, except where its mask covers it."""
        shadow = Shadow([part for part in parts if part])
        layer = shadow.compute_layer(np.uint8)
        return self.make_result(*self._start_output().get_result(), shadow, layer)

    def make_result(self, image: np.ndarray, matte: ObjectMatte, shadow: Shadow, layer: np.ndarray) -> Result:
        """Apply `layer`, the uint8 layer of `shadow`, to `image`. Both arrays are modified."""
        if not shadow.rect[2]:
            return Result(image, matte.mask, self.light, self._lighting)
        layer_patch = LayerPatch(shadow.rect, layer)
        apply_layer(image, matte, layer_patch)
        return Result(image, matte.mask, self.light, self._lighting, shadow, layer_patch)


def _map_to_frame_cells(start: float, end: float) -> np.ndarray:
    """Return the frame tensor's index for each object tensor cell between two frame coordinates on one axis."""
    cell_centres = (np.arange(tensors.OBJECT_SIDE) + 0.5) / tensors.OBJECT_SIDE
    frame_coordinates = start + cell_centres * (end - start)
    return np.clip(frame_coordinates * tensors.FRAME_SIDE, 0, tensors.FRAME_SIDE - 1).astype(int)
