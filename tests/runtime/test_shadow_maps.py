"""The shadow map from near and far depth, compared with the ray-traced map of the same convex mesh."""

import numpy as np
import pytest
from box_scenes import make_box_mesh, make_box_scene
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tf_shadowgan import Light, Mesh
from tf_shadowgan.benchmark.inputs import make_torus_mesh
from tf_shadowgan.core.tensors import compute_bounding_rect, crop_to_rect
from tf_shadowgan.rendering.silhouettes import SilhouetteRasteriser
from tf_shadowgan.rendering.tracing import MeshTracer
from tf_shadowgan.runtime.shadows.depth_occluder import DepthOccluder, build_depth_shadow_map
from tf_shadowgan.runtime.shadows.light_projection import MapResolution, transform_points
from tf_shadowgan.runtime.shadows.mesh_occluder import build_mesh_shadow_map

MAX_TEXEL_COUNT = 20_000
CENTRED_BOX = ((0, 0, -0.3), (0.6, 0.6, 0.3))
"""The camera's optical axis passes through its centre."""
BOXES = [CENTRED_BOX, ((-1.3, 0, -0.2), (-0.9, 0.9, 0.5)), ((0.5, 0.3, -0.5), (1.3, 0.5, 0.5))]

directions = st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda vector: np.linalg.norm(vector) > 0.1)


def sample_coverage(shadow_map, points):
    texels = transform_points(shadow_map.matrix, points).T[:2, None].astype(np.float32, order="C")
    level = shadow_map.get_blur_level(0)
    return level.sample_coverage(*level.to_level_coordinates(texels))[0]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sampled_from(BOXES), directions, st.sampled_from([0, 0.2, 0.7]))
@example(CENTRED_BOX, (0, 0, 1), 0)
@example(CENTRED_BOX, (0, 0, -1), 0)
@example(CENTRED_BOX, (0, 0, 1), 0.7)
@example(CENTRED_BOX, (0, 0, -1), 0.7)
@example(CENTRED_BOX, (0, 0.05, -1), 0.28)  # The lamp is beside the camera.
@example(CENTRED_BOX, (0, -1, 0), 0)
def test_depth_map_agrees_with_mesh_map(box, direction, nearness):
    scene = make_box_scene([box])
    mesh, light = make_box_mesh([box], scene.camera), Light(direction, nearness=nearness)
    rect = compute_bounding_rect(scene.object_near)
    occluder = DepthOccluder(crop_to_rect(scene.object_near, rect), crop_to_rect(scene.object_far, rect), rect)
    depth_map = build_depth_shadow_map(occluder, scene.camera, light, MapResolution(1e-3, MAX_TEXEL_COUNT))
    mesh_map = build_mesh_shadow_map(MeshTracer(mesh), np.eye(4), light, MapResolution(1e-3, MAX_TEXEL_COUNT))

    behind_box = mesh.vertices.mean(axis=0) - np.array(light.direction)
    points = behind_box + np.random.default_rng(0).uniform(-1, 1, (20_000, 3))
    actual, expected = (sample_coverage(shadow_map, points) > 0.5 for shadow_map in (depth_map, mesh_map))
    assert expected.sum() > 200
    assert (actual & expected).sum() / (actual | expected).sum() == pytest.approx(1, abs=0.1)


def make_test_mesh(kind):
    torus, rng = make_torus_mesh(800), np.random.default_rng(0)
    if kind == "unindexed":
        return Mesh(torus.vertices[torus.faces.ravel()], np.arange(torus.faces.size, dtype=np.int32).reshape(-1, 3))
    if kind == "open, with mixed winding":
        faces = torus.faces[rng.random(len(torus.faces)) < 0.6]
        return Mesh(torus.vertices, rng.permuted(faces, axis=1))
    return torus


@pytest.mark.parametrize("kind", ["closed", "unindexed", "open, with mixed winding"])
@pytest.mark.parametrize("light", [Light((0, 0, 1)), Light((0.3, 0.8, 0.5)), Light((1, 0.2, 0.1), nearness=0.15)])
def test_rasterised_mesh_map_equals_traced_one(monkeypatch, kind, light):
    def compute_coverage():
        tracer, resolution = MeshTracer(make_test_mesh(kind)), MapResolution(1e-3, MAX_TEXEL_COUNT)
        return build_mesh_shadow_map(tracer, np.eye(4), light, resolution).get_blur_level(0).coverage

    silhouettes, rasterise_coverage = [], SilhouetteRasteriser.rasterise_coverage

    def record_silhouette(*arguments):
        silhouettes.append(rasterise_coverage(*arguments))
        return silhouettes[-1]

    monkeypatch.setattr(SilhouetteRasteriser, "rasterise_coverage", record_silhouette)
    rasterised = compute_coverage()
    monkeypatch.setattr(SilhouetteRasteriser, "rasterise_coverage", lambda *_: None)
    assert silhouettes[0].sum() > 5000
    assert np.abs(rasterised - compute_coverage()).sum() <= 4  # A texel's centre can lie exactly on an edge.


def test_soup_of_long_triangles_is_not_rasterised():
    x, y = np.random.default_rng(0).uniform(1, 18, (2, 3000))
    assert SilhouetteRasteriser(np.arange(3000).reshape(-1, 3)).rasterise_coverage(x, y, (20, 20)) is None
