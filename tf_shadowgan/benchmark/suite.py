"""Measures the model and the Python API, in this process."""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..core.camera import Size
from ..core.light import Light
from ..core.paths import StrPath
from ..core.scene import Scene
from ..core.timing import measure_median_milliseconds
from ..live import Frame, LiveCaster, Prop
from ..live.frames import DEFAULT_FPS
from ..rendering.rays import has_embree
from ..runtime.caster import Caster
from ..runtime.insertion import VIDEO_FRAME_MAX_RAYS
from ..runtime.model import LiteRTModel
from . import inputs
from .measurement import Measurement, Workload, format_size

type _Operations = Mapping[str, Callable[[], object]]

_FIXED_LIGHT = Light((-0.6, -0.7, -0.4), softness=2, strength=0.6, colour=(1, 1, 1), nearness=0, confidence=1)
"""The light is given so that every model draws a shadow of the same size."""
_MESH_HEIGHT_METRES = 2 * inputs.BALL_RADIUS_METRES
_SIGNATURE_IMAGE_SIZE = (640, 480)
_LIVE_FRAMES_PER_ROUND = 3
_ORBIT_STEP_RADIANS = 0.002


class _RecordingModel(LiteRTModel):
    """Records the last inputs of each signature, so that it can be run alone."""

    def __init__(self, model: LiteRTModel) -> None:
        super().__init__(model.content, model.threads)
        self.last_inputs: dict[str, Mapping[str, np.ndarray]] = {}

    def run_signature(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        self.last_inputs[signature] = inputs
        return super().run_signature(signature, inputs)


def _move_camera(scene: Scene) -> Iterator[Scene]:
    """Yield `scene` with a slightly different pose each time, so that no frame can reuse the previous one."""
    for index in itertools.count(1):
        pose = inputs.make_orbit_pose(index * _ORBIT_STEP_RADIANS)
        yield replace(scene, camera=replace(scene.camera_or_default, pose=pose))


class BenchmarkSuite:
    """With `use_cpu_time`, it measures the CPU time of all threads instead of wall time, which other load distorts."""

    def __init__(
        self, model_path: StrPath | None = None, round_count: int = 5, threads: int = 2, use_cpu_time: bool = False
    ) -> None:
        self.round_count = round_count
        self.clock = time.process_time if use_cpu_time else time.perf_counter
        self.caster = Caster(model_path, threads, estimator="embedded")
        self.caster.require_mobile_preset("the benchmark")
        self.caster.model = self.model = _RecordingModel(self.caster.model)

    def measure_workload(self, workload: Workload) -> Iterator[Measurement]:
        """Meshes and synthesis are skipped if Embree is not installed."""
        yield from self.measure_signatures()
        for size in workload.frame_sizes:
            yield from self.measure_cast(size)
        for size, triangle_count in workload.mesh_cases if has_embree() else ():
            yield from self.measure_insert(size, triangle_count)
        for size in workload.synthesis_sizes if has_embree() else ():
            yield from self.measure_synthesis(size)

    def record_signature_inputs(self) -> dict[str, Mapping[str, np.ndarray]]:
        scene = replace(inputs.make_room_scene(_SIGNATURE_IMAGE_SIZE), light=_FIXED_LIGHT)
        self.caster.cast_scene(Scene(scene.image, scene.mask))
        self.caster.cast_scene(scene)
        return dict(self.model.last_inputs)

    def measure_signatures(self) -> Iterator[Measurement]:
        inputs_by_signature = self.record_signature_inputs()
        calls = {
            name: partial(self.model.run_signature, name, tensors) for name, tensors in inputs_by_signature.items()
        }
        yield from self._time_operations("model", calls)
        yield Measurement("model", "file", round(len(self.model.content) / 1e6, 2), "MB")

    def measure_cast(self, size: Size) -> Iterator[Measurement]:
        scene = replace(inputs.make_room_scene(size), light=_FIXED_LIGHT)
        assert scene.mask is not None
        cast_shadow = partial(
            self.caster.cast,
            scene.image,
            scene.mask,
            depth=scene.depth,
            camera=scene.camera,
            object_near=scene.object_near,
            object_far=scene.object_far,
            light=scene.light,
        )
        operations: _Operations = {
            "a frame, with its lighting given": partial(cast_shadow, lighting=cast_shadow().lighting),
            "a still, with its light estimated": cast_shadow,
            "a still, from image and mask alone": partial(self.caster.cast, scene.image, scene.mask),
        }
        yield from self._time_operations(f"cast, {format_size(size)}", operations)
        yield from self._measure_live(f"live, {format_size(size)}", scene, None)

    def measure_insert(self, size: Size, triangle_count: int) -> Iterator[Measurement]:
        caster, mesh, at = self.caster, inputs.make_torus_mesh(triangle_count), inputs.get_centre_pixel(size)
        scene = replace(inputs.make_room_scene(size, has_ball=False), light=_FIXED_LIGHT)
        assert scene.depth is not None
        camera, height, lighting = scene.camera_or_default, _MESH_HEIGHT_METRES, caster.estimate_lighting(scene, at)
        placement = caster.place(scene, mesh, at, height, lighting)
        moving_scenes = _move_camera(scene)
        insert = partial(caster.insert, scene.image, scene.depth, mesh, at, height, camera=camera, light=_FIXED_LIGHT)
        operations: _Operations = {
            "a frame, with its lighting and placement given": lambda: caster.draw(
                next(moving_scenes), placement, lighting
            ),
            "a frame from a static camera": partial(caster.draw, scene, placement, lighting),
            "a frame, with its lighting given": partial(insert, lighting=lighting, max_rays=VIDEO_FRAME_MAX_RAYS),
            "a frame, with its light estimated": partial(insert, max_rays=VIDEO_FRAME_MAX_RAYS),
            "a still, with a new mesh": lambda: caster.insert_scene(scene, replace(mesh), at, height),
        }
        description = f"{format_size(size)}, {len(mesh.faces):,} triangles"
        yield from self._time_operations(f"insert, {description}", operations)
        yield from self._measure_live(f"live, {description}", scene, Prop(mesh, at, height))

    def measure_synthesis(self, size: Size) -> Iterator[Measurement]:
        from ..data.synthesis.generate import SynthesisConfig, synthesise_scene_set

        with tempfile.TemporaryDirectory() as directory:
            start_time = self.clock()
            synthesise_scene_set(Path(directory), self.round_count, SynthesisConfig(size=size), 1)
            seconds_per_scene = (self.clock() - start_time) / self.round_count
        yield Measurement("synth", f"a scene of {format_size(size)}, on one core", round(seconds_per_scene * 1000, 2))

    def _time_operations(self, group: str, operations: _Operations) -> Iterator[Measurement]:
        medians = measure_median_milliseconds(dict(operations), self.round_count, self.clock)
        return (Measurement(group, name, milliseconds) for name, milliseconds in medians.items())

    def _measure_live(self, group: str, scene: Scene, prop: Prop | None) -> Iterator[Measurement]:
        """Report means, since the light is estimated in some frames only. Decoding and encoding are excluded."""
        timestamps = np.arange(1, _LIVE_FRAMES_PER_ROUND * self.round_count + 1) / DEFAULT_FPS
        for source, process_frames in {"a camera": LiveCaster.watch, "a recording": LiveCaster.play}.items():
            with LiveCaster(self.caster, prop) as live_caster:
                live_caster.cast(Frame(scene, 0))
                start_time = self.clock()
                frames = map(Frame, _move_camera(scene), timestamps, strict=False)
                frame_count = sum(1 for _ in process_frames(live_caster, frames))
                seconds_per_frame = (self.clock() - start_time) / frame_count
                yield Measurement(group, f"a frame from {source}", round(seconds_per_frame * 1000, 2))
