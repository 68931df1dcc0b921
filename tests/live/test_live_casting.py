import math
import threading
from dataclasses import replace

import numpy as np
import pytest

from tf_shadowgan import Caster, InputError, Light, Lighting
from tf_shadowgan.benchmark.inputs import get_centre_pixel, make_room_scene, make_torus_mesh
from tf_shadowgan.core.tensors import make_intrinsics_tensor
from tf_shadowgan.live import Frame, LiveCaster, Prop
from tf_shadowgan.live.reprojection import MissingDataFiller, blend_lighting

SIZE = (160, 120)
SUN_DIRECTION = np.array([-0.6, 0.8, 0])
TORUS_PROP = Prop(make_torus_mesh(200), get_centre_pixel(SIZE), 0.4)


def make_lighting(scene, direction=SUN_DIRECTION, shadows=0.0):
    light = Light(tuple(direction @ scene.camera.pose[:3, :3]), 1, 0.6, (1, 1, 1), 0, 0.7)
    maps = [np.zeros((128, 128), np.float32) + np.float32(shadows)] * 3
    return Lighting(light, scene.camera.up, *maps, make_intrinsics_tensor(scene.camera, scene.size), scene.camera.pose)


class NoisyEstimateCaster(Caster):
    """Estimates the sun with Gaussian noise. An estimate blocks while `may_estimate` is clear."""

    def __init__(self, noise_degrees=0):
        super().__init__()
        self.rng, self.noise_radians, self.may_estimate = (
            np.random.default_rng(0),
            math.radians(noise_degrees),
            threading.Event(),
        )
        self.may_estimate.set()

    def estimate_lighting(self, scene, at=None):
        assert self.may_estimate.wait(60)
        return make_lighting(scene, SUN_DIRECTION + self.rng.normal(0, self.noise_radians, 3))


def make_orbit_frames(frame_count, step_radians=0.01, has_ball=True):
    return [Frame(make_room_scene(SIZE, index * step_radians, has_ball), index / 30) for index in range(frame_count)]


def play_frames(frames, prop=None, caster=None):
    with LiveCaster(caster or NoisyEstimateCaster(), prop) as live:
        return [result for _, result in live.play(frames)]


def remove_depth(frame):
    return replace(frame, scene=replace(frame.scene, depth=None))


def test_recorded_light_is_stable_and_accurate_from_the_first_frame():
    frames = make_orbit_frames(24)
    results = play_frames(frames, caster=NoisyEstimateCaster(noise_degrees=5))
    world_directions = np.array(
        [
            frame.scene.camera.pose[:3, :3] @ result.light.direction
            for frame, result in zip(frames, results, strict=True)
        ]
    )
    assert np.degrees(np.linalg.norm(np.diff(world_directions, axis=0), axis=1)).mean() < 0.5
    assert np.degrees(np.linalg.norm(world_directions - SUN_DIRECTION, axis=1)).max() < 3


def test_prop_is_fixed_in_world_space_or_without_poses_in_camera_space(caster):
    frames, prop = make_orbit_frames(3, step_radians=0.25, has_ball=False), replace(TORUS_PROP, at=(110, 60))
    first = frames[0].scene
    point = first.camera.pose @ (
        *first.camera.compute_ray_directions(np.array(110), np.array(60)) * first.depth[60, 110],
        1,
    )
    for frame, result in zip(frames, play_frames(frames, prop), strict=True):
        expected = frame.scene.camera.project_points(
            (np.linalg.inv(frame.scene.camera.pose) @ np.add(point, (0, 0.2, 0, 0)))[:3]
        )
        assert np.argwhere(result.mask).mean(axis=0)[::-1] == pytest.approx(expected, abs=1.5)
    unposed = [
        Frame(replace(frame.scene, camera=replace(frame.scene.camera, pose=None)), frame.time) for frame in frames
    ]
    centres = [np.argwhere(result.mask).mean(axis=0) for result in play_frames(unposed, prop, caster)]
    assert centres[2] == pytest.approx(centres[0], abs=0.5)


def test_camera_frames_do_not_block_on_the_light_estimate():
    caster, frames = NoisyEstimateCaster(), make_orbit_frames(8, step_radians=0.05)
    with LiveCaster(caster) as live:
        live.cast(frames[0])
        caster.may_estimate.clear()
        last = [live.cast(frame) for frame in frames[1:]][-1]
        caster.may_estimate.set()
    assert frames[-1].scene.camera.pose[:3, :3] @ last.light.direction == pytest.approx(SUN_DIRECTION, abs=1e-4)


def test_missing_depth_is_reprojected_for_one_second():
    filler, (first, second) = MissingDataFiller(), make_orbit_frames(2, step_radians=0.15, has_ball=False)
    filler.fill_frame(first)
    depth, expected = filler.fill_frame(remove_depth(second)).scene.depth, second.scene.depth
    assert (depth > 0).mean() > 0.8
    assert np.abs(depth / expected - 1)[depth > 0].max() < 0.02 < np.abs(first.scene.depth / expected - 1).max()
    assert filler.fill_frame(replace(remove_depth(second), time=1.5)).scene.depth is None


def test_missing_camera_or_pose_is_copied_from_the_previous_frame():
    filler, [frame] = MissingDataFiller(), make_orbit_frames(1)
    filler.fill_frame(frame)
    for camera in (None, replace(frame.scene.camera, pose=None)):
        filled = filler.fill_frame(Frame(replace(frame.scene, camera=camera), 0.1)).scene.camera
        assert filled.to_json() == frame.scene.camera.to_json()


def test_real_shadow_map_is_reprojected_and_decays():
    def make_shadow_map(scene):
        u, v = scene.camera.scale_to_size(SIZE, (128, 128)).project_points(
            (np.linalg.inv(scene.camera.pose) @ (0.6, 0, 0, 1))[:3]
        )
        return np.hypot(np.arange(128) - u, np.arange(128)[:, None] - v) < 4

    first, second = make_room_scene(SIZE, 0, has_ball=False), make_room_scene(SIZE, 0.5, has_ball=False)
    unlit = blend_lighting(
        make_lighting(first, shadows=make_shadow_map(first)), make_lighting(second), second, elapsed_seconds=0.1
    ).unlit
    assert unlit.max() == pytest.approx(1 / math.e)
    assert np.argwhere(unlit > 0.2).mean(axis=0) == pytest.approx(
        np.argwhere(make_shadow_map(second)).mean(axis=0), abs=1
    )


def test_prop_is_placed_in_the_first_frame_with_depth():
    frames = make_orbit_frames(3, has_ball=False)
    frames[0] = remove_depth(frames[0])
    results = play_frames(frames, TORUS_PROP)
    assert np.array_equal(results[0].image, frames[0].scene.image)
    assert [result.mask.any() for result in results] == [False, True, True]
    with LiveCaster(NoisyEstimateCaster(), TORUS_PROP) as live:
        assert next(live.watch(frames))[0].time == frames[1].time
    with pytest.raises(InputError, match="no frame has depth"):
        play_frames(frames[:1], TORUS_PROP)


def test_frames_before_an_error_are_rendered():
    def yield_frames_then_fail():
        yield from make_orbit_frames(3)
        raise InputError("truncated")

    rendered_times = []
    with LiveCaster(NoisyEstimateCaster()) as live, pytest.raises(InputError, match="truncated"):
        rendered_times.extend(frame.time for frame, _ in live.play(yield_frames_then_fail()))
    assert rendered_times == [0, 1 / 30, 2 / 30]


@pytest.mark.parametrize(
    ("step_radians", "has_pose", "expected_count"), [(0.005, True, 2), (0.2, True, 11), (0.005, False, 11)]
)
def test_recording_reuses_estimates_only_while_poses_show_little_motion(
    step_radians, has_pose, expected_count, monkeypatch
):
    frames, caster, scenes = make_orbit_frames(11, step_radians), NoisyEstimateCaster(), []
    lighting = make_lighting(frames[0].scene)
    if not has_pose:
        frames = [replace(frame, scene=replace(frame.scene, camera=None)) for frame in frames]
    monkeypatch.setattr(caster, "estimate_lighting", lambda scene, at: scenes.append(scene) or lighting)
    assert len(play_frames(frames, caster=caster)) == len(frames)
    assert len(scenes) == expected_count
