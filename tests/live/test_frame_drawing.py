"""Rendering within the ray budget of a video frame."""

from dataclasses import replace

import numpy as np
import pytest

from tf_shadowgan import Light, Mesh
from tf_shadowgan.benchmark.inputs import get_centre_pixel, make_room_scene, make_torus_mesh
from tf_shadowgan.rendering.adaptive_sampling import render_adaptively
from tf_shadowgan.runtime import layers
from tf_shadowgan.runtime.objects import find_object_rects
from tf_shadowgan.runtime.shadows.shadow import Shadow
from tf_shadowgan.runtime.shadows.upsampled_shadow import UpsampledShadow

SIZE = (480, 360)


@pytest.fixture(scope="module")
def insert_mesh(caster):
    scene = replace(make_room_scene(SIZE, has_ball=False), light=Light((-0.6, -0.7, -0.4), 2, 0.6, (1, 1, 1), 0, 1))
    lighting = caster.estimate_lighting(scene)
    return lambda mesh, max_rays=None: caster.insert_scene(
        scene, mesh, get_centre_pixel(SIZE), 0.5, 0, lighting, max_rays
    )


@pytest.mark.parametrize("size", [(300, 200), (1, 1), (2, 900), (777, 1)])
@pytest.mark.parametrize("max_rays", [1, 300, 10_000])
def test_ray_budget_holds_at_any_size(size, max_rays):
    ray_counts, rng = [], np.random.default_rng(0)

    def sample_noise(x, y):
        ray_counts.append(len(x))
        return rng.integers(0, 256, (len(x), 4), np.uint8)

    assert render_adaptively(sample_noise, size, max_rays).shape == (*size[::-1], 4)
    assert sum(ray_counts) <= max(max_rays, 4)


def test_small_budget_finds_the_same_edge_as_a_large_one():
    def sample_disc(x, y):
        return np.repeat((np.hypot(x - 140.3, y - 95.6) < 70)[:, None] * np.uint8(255), 4, axis=1)

    expected = render_adaptively(sample_disc, (300, 200), 10**6).astype(int)
    assert expected[..., 3].sum() / 255 == pytest.approx(np.pi * 70**2, rel=0.001)
    assert np.count_nonzero(np.abs(render_adaptively(sample_disc, (300, 200), 8000) - expected)[..., 3] > 8) < 10


def test_video_budget_matches_the_still_image_budget(insert_mesh):
    frame, still = insert_mesh(make_torus_mesh(2000)), insert_mesh(make_torus_mesh(2000), 10**6)
    assert np.abs(frame.image.astype(int) - still.image)[still.mask > 0].mean() < 1.5


def test_duplicate_vertices_do_not_change_the_shading(insert_mesh):
    mesh = make_torus_mesh(800)
    corners = mesh.faces.ravel()
    unindexed_mesh = Mesh(
        mesh.vertices[corners], np.arange(len(corners), dtype=np.int32).reshape(-1, 3), mesh.colours[corners]
    )
    assert np.array_equal(insert_mesh(unindexed_mesh).image, insert_mesh(mesh).image)


def test_texture_orientation(insert_mesh):
    uv = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
    texture = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 255]]])
    result = insert_mesh(Mesh(np.pad(uv, ((0, 0), (0, 1))), np.int32([[0, 1, 2], [0, 2, 3]]), uv=uv, texture=texture))
    assert [result.image[v, u].argmax() for u, v in ((215, 100), (265, 100), (240, 160))] == [0, 1, 2]


@pytest.mark.parametrize("size", [(200, 150), (1920, 1080)])
def test_upsampled_shadow_keeps_its_position_and_darkness(size):
    layer, window = np.ones((128, 128, 3), np.float32), np.float32([0.2, 0.1, 0.9, 0.8])
    layer[40:60, 100:120] = 0.4
    shadow = Shadow([UpsampledShadow(layer, window, size)])
    darkness = (
        255.0 - layers.expand_to_layer(layers.LayerPatch(shadow.rect, shadow.compute_layer(np.uint8)), size)[..., 0]
    )
    centre = [np.average(np.arange(size[axis]) + 0.5, weights=darkness.sum(axis)) for axis in (0, 1)]
    assert centre == pytest.approx((window[:2] + 0.7 * np.array([110, 50]) / 128) * size, abs=0.15)
    assert darkness[int(centre[1]), int(centre[0])] == 153


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_objects_are_found_in_masks_and_in_depths(dtype):
    values = np.zeros((200, 300), dtype)
    assert find_object_rects(values) == []
    values[30:50, 10:40], values[120:190, 200:260] = 1, 2
    assert find_object_rects(values) == [(200, 120, 60, 70), (10, 30, 30, 20)]


@pytest.mark.parametrize("field", ["vertices", "colours"])
def test_mesh_that_is_changed_in_place_is_inserted_as_changed(insert_mesh, field):
    mesh = make_torus_mesh(800)
    first = insert_mesh(mesh)
    getattr(mesh, field)[:, 0] //= 2
    expected = insert_mesh(replace(mesh, **{field: getattr(mesh, field).copy()}))
    assert not np.array_equal(first.image, expected.image)
    assert np.array_equal(insert_mesh(mesh).image, expected.image)
