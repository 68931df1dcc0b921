"""Casts a temporally stable shadow through a sequence of frames."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..core.errors import InputError
from ..core.mesh import Mesh
from ..core.scene import Scene
from ..rendering.placement import Placement
from ..rendering.support_surface import to_frame_coordinates
from ..runtime.caster import Caster, Pixel
from ..runtime.fusion import LightFusion
from ..runtime.insertion import VIDEO_FRAME_MAX_RAYS
from ..runtime.lighting import Lighting
from ..runtime.result import Result
from .depth_filter import DepthFilter
from .frames import Frame
from .reprojection import MissingDataFiller, blend_lighting, measure_camera_motion
from .tracking import GroundTracker, make_level_pose

MAX_ESTIMATES_PER_SECOND = 10
"""Of the lighting, for a camera."""
MAX_REUSE_SECONDS = 0.2
"""With poses, an estimate is reprojected into later frames for this long, unless the camera moves too far."""
_MAX_REUSE_ROTATION_RADIANS, _MAX_REUSE_TRANSLATION_METRES = 0.1, 0.2
LOOK_AHEAD_SECONDS = 0.4
"""How far a recording's light estimates lead its rendering. It cancels the lag of `LightFusion`."""
PLACEMENT_TIMEOUT_SECONDS = 2.0
"""How long a camera may lack depth at the mesh's position."""
_MAX_QUEUED_PIXELS = 25_000_000
"""Bounds the memory of the look-ahead queue."""


@dataclass(frozen=True, eq=False)
class Prop:
    """A mesh and its placement, as for `Caster.insert`. `at` is a pixel of the first frame that has depth."""

    mesh: Mesh
    at: Pixel
    height: float | None = None
    turn: float = 0.0


class _PendingFrame(NamedTuple):
    frame: Frame
    lighting: Future[Lighting] | None
    """None if the frame reuses an earlier estimate."""
    placement: Placement | None


def _can_reuse_estimate(source: Frame, frame: Frame) -> bool:
    """Return whether the lighting estimated from `source` is recent and near enough to be reprojected into `frame`."""
    source_pose, pose = source.scene.camera_or_default.pose, frame.scene.camera_or_default.pose
    if source_pose is None or pose is None or abs(frame.time - source.time) >= MAX_REUSE_SECONDS:
        return False
    rotation_radians, translation_metres = measure_camera_motion(source_pose, pose)
    return rotation_radians < _MAX_REUSE_ROTATION_RADIANS and translation_metres < _MAX_REUSE_TRANSLATION_METRES


class LiveCaster:
    """Casts the shadow of `prop`, or of each frame's mask if it is None, through one video. It is a context manager.

    With depth, the prop is fixed in world space if the frames have poses, and otherwise in camera space. In a source
    without depth, it follows the ground's motion in the image.
    """

    def __init__(
        self, caster: Caster | None = None, prop: Prop | None = None, max_rays: int = VIDEO_FRAME_MAX_RAYS
    ) -> None:
        self.caster, self.prop, self.max_rays = caster or Caster(estimator="embedded"), prop, max_rays
        self.placement: Placement | None = None
        self._depth_filter, self._filler, self._fusion = DepthFilter(), MissingDataFiller(), LightFusion()
        self._estimation_executor = ThreadPoolExecutor(1)
        self._lighting: Lighting | None = None
        self._lighting_time = -math.inf
        self._tracker: GroundTracker | None = None
        self._pending: _PendingFrame | None = None
        self._estimated_frame: Frame | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._estimation_executor.shutdown(cancel_futures=True)

    @property
    def _is_prop_unplaced(self) -> bool:
        return self.prop is not None and self.placement is None

    def cast(self, frame: Frame) -> Result:
        """Process a camera's next frame. Only the first call blocks on a light estimate."""
        frame = self._prepare_frame(frame)
        if not self._pending and abs(frame.time - self._lighting_time) >= 1 / MAX_ESTIMATES_PER_SECOND:
            self._pending = self._start_estimate(frame)
        if self._pending and (self._lighting is None or not self._pending.lighting or self._pending.lighting.done()):
            completed, self._pending = self._pending, None
            self._fuse_light(completed)
            self._update_lighting(completed)
        return self._render_frame(frame, self.placement)

    def watch(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Result]]:
        """Call `cast` for each of a camera's frames. Frames before the prop can be placed are dropped."""
        start_time = None
        for frame in frames:
            start_time = frame.time if start_time is None else start_time
            has_timed_out = frame.time - start_time >= PLACEMENT_TIMEOUT_SECONDS
            try:
                result = self.cast(frame)
            except InputError:
                if has_timed_out or not self._is_prop_unplaced:
                    raise
                continue
            if not self._is_prop_unplaced:
                yield frame, result
            elif has_timed_out:
                break
        self._require_placement()

    def play(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Result]]:
        """Process a recording deterministically. The light is estimated ahead of the rendering."""
        queue: deque[_PendingFrame] = deque()

        def render_oldest() -> tuple[Frame, Result]:
            pending = queue.popleft()
            self._update_lighting(pending)
            return pending.frame, self._render_frame(pending.frame, pending.placement)

        deferred_error = None
        try:
            for frame in map(self._prepare_frame, frames):
                pending = self._start_estimate(frame)
                if queue:  # The previous estimate ran while this frame was read.
                    self._fuse_light(queue[-1])
                queue.append(pending)
                max_length = max(_MAX_QUEUED_PIXELS // math.prod(frame.scene.size), 1)
                while len(queue) > max_length or frame.time - queue[0].frame.time > LOOK_AHEAD_SECONDS:
                    yield render_oldest()
        except InputError as error:
            if self._is_prop_unplaced:
                raise
            deferred_error = error  # The queued frames are rendered first.
        self._require_placement()
        if queue:
            self._fuse_light(queue[-1])
        while queue:
            yield render_oldest()
        if deferred_error:
            raise deferred_error

    def _require_placement(self) -> None:
        if self._is_prop_unplaced:
            raise InputError(
                "no frame has depth for the mesh to stand on; give depth, or point the camera at a surface"
            )

    def _prepare_frame(self, frame: Frame) -> Frame:
        """Filter the frame's depth, fill in its missing data, and place the prop in the first frame that allows it."""
        frame, prop = self._filler.fill_frame(self._depth_filter.filter_frame(frame)), self.prop
        if prop and not frame.expects_depth:
            return replace(frame, scene=self._track_ground(frame.scene, prop))
        if prop and not self.placement:
            to_frame_coordinates(frame.scene, prop.at)  # Validates `at` even if the frame has no depth.
            if frame.scene.depth is not None:
                self.placement = self._place_prop(frame.scene, prop)
        return frame

    def _place_prop(self, scene: Scene, prop: Prop) -> Placement:
        lighting = self.caster.estimate_lighting(scene, prop.at)
        return self.caster.place(scene, prop.mesh, prop.at, prop.height, lighting, prop.turn)

    def _track_ground(self, scene: Scene, prop: Prop) -> Scene:
        """Return `scene` with an estimated pose. A given pose is replaced: its scale is not the estimated ground's."""
        if self._tracker:
            return replace(scene, camera=self._tracker.track_camera(scene.image))
        up = self.caster.estimate_lighting(scene, prop.at).get_up_for(scene.camera_or_default)
        pose = make_level_pose(up)
        camera = replace(scene.camera_or_default, pose=pose)
        scene = replace(scene, camera=camera)
        self.placement = self._place_prop(scene, prop)
        anchor = pose[:3, :3] @ self.placement.to_camera_space(camera).position
        self._tracker = GroundTracker(scene.image, camera, anchor)
        return scene

    def _project_prop_base(self, scene: Scene) -> Pixel | None:
        """Return the pixel nearest to the prop's base, or None if there is no prop in front of the camera."""
        if not self.placement:
            return None
        camera = scene.camera_or_default
        position = self.placement.to_camera_space(camera).position
        if position[2] <= 0:
            return None
        return tuple(np.clip(camera.project_points(position), 0, np.array(scene.size) - 1))

    def _start_estimate(self, frame: Frame) -> _PendingFrame:
        if self._estimated_frame and _can_reuse_estimate(self._estimated_frame, frame):
            return _PendingFrame(frame, None, self.placement)
        self._estimated_frame = frame
        at = self._project_prop_base(frame.scene)
        lighting = self._estimation_executor.submit(self.caster.estimate_lighting, frame.scene, at)
        return _PendingFrame(frame, lighting, self.placement)

    def _fuse_light(self, pending: _PendingFrame) -> None:
        frame = pending.frame
        if pending.lighting:
            self._fusion.add(pending.lighting.result().light, frame.time, frame.scene.camera_or_default.pose)

    def _update_lighting(self, pending: _PendingFrame) -> None:
        if not pending.lighting:
            return
        frame, lighting = pending.frame, pending.lighting.result()
        if self._lighting:
            lighting = blend_lighting(self._lighting, lighting, frame.scene, frame.time - self._lighting_time)
        self._lighting, self._lighting_time = lighting, frame.time

    def _render_frame(self, frame: Frame, placement: Placement | None) -> Result:
        assert self._lighting
        scene, light = frame.scene, self._fusion.at(frame.time, self._lighting.pose)
        assert light
        lighting = replace(self._lighting, light=light)
        if placement:
            return self.caster.draw(scene, placement, lighting, self.max_rays)
        if self.prop or scene.mask is None:
            scene = replace(scene, mask=np.zeros(scene.image.shape[:2], np.uint8))
        return self.caster.cast_scene(scene, lighting)
