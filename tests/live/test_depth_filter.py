"""The temporal filter of the sensor's depth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from tf_shadowgan.benchmark.inputs import make_room_scene
from tf_shadowgan.live import Frame
from tf_shadowgan.live.depth_filter import DepthFilter

SIZE = (320, 240)
SCENES = [make_room_scene(SIZE, 0.02 * index, has_ball=False) for index in range(20)]
CENTRE = np.s_[40:-40, 60:-60]


def add_noise(scene, rng):
    noise = cv2.resize(rng.normal(0, 0.01, (6, 8)).astype(np.float32), SIZE, interpolation=cv2.INTER_CUBIC)
    return replace(scene, depth=scene.depth * (1 + noise))


def filter_scenes(scenes):
    depth_filter = DepthFilter()
    return [depth_filter.filter_frame(Frame(scene, index / 30)).scene.depth for index, scene in enumerate(scenes)]


def test_noise_is_averaged_under_a_moving_camera():
    rng = np.random.default_rng(0)
    noisy_scenes = [add_noise(scene, rng) for scene in SCENES]
    noisy, filtered = (
        np.array([(depth / scene.depth - 1)[CENTRE] for depth, scene in zip(depths, SCENES, strict=True)])[10:]
        for depths in ([scene.depth for scene in noisy_scenes], filter_scenes(noisy_scenes))
    )
    assert filtered.std() < 0.5 * noisy.std()
    assert np.diff(filtered, axis=0).std() < 0.3 * np.diff(noisy, axis=0).std()


def test_exact_depth_is_unchanged():
    assert all(depth is scene.depth for depth, scene in zip(filter_scenes(SCENES), SCENES, strict=True))


def test_new_object_and_holes_appear_at_once():
    rng = np.random.default_rng(0)
    scenes = [add_noise(scene, rng) for scene in SCENES]
    scenes[-1].depth[80:160, 100:200], scenes[-1].depth[:30] = 0.7, 0
    depth = filter_scenes(scenes)[-1]
    assert depth[80:160, 100:200] == pytest.approx(0.7, rel=0.03) and depth[120, 150] == pytest.approx(0.7)
    assert not depth[:30].any() and np.isfinite(depth).all()


def test_depth_without_poses_is_unchanged():
    rng = np.random.default_rng(0)
    scenes = [replace(add_noise(scene, rng), camera=None) for scene in SCENES[:3]]
    assert filter_scenes(scenes)[-1] is scenes[-1].depth


@pytest.mark.parametrize("change", ["pose", "geometry"])
def test_first_frame_after_a_cut_is_unchanged(change):
    rng = np.random.default_rng(0)
    scenes = [add_noise(scene, rng) for scene in SCENES]
    if change == "pose":
        scenes.append(add_noise(make_room_scene(SIZE, 2.0, has_ball=False), rng))
    else:
        scenes[-1].depth[:120] *= 0.8
    *_, before_cut, after_cut = filter_scenes(scenes)
    assert after_cut is scenes[-1].depth and before_cut is not scenes[-2].depth
