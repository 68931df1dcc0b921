"""The geometry of real shadows' edges, and the softness that is estimated from them."""

from dataclasses import replace

import numpy as np
import pytest
from box_scenes import make_box_scene

from tf_shadowgan import Light
from tf_shadowgan.core import tensors
from tf_shadowgan.core.light import SUN_RADIUS_DEGREES
from tf_shadowgan.runtime.caster import as_scene
from tf_shadowgan.runtime.edge_geometry import compute_edge_geometry
from tf_shadowgan.runtime.softness_features import make_softness_inputs
from tf_shadowgan.runtime.softness_network import CANDIDATES_DEGREES, choose_softness

SMALL_BOX = ((0.2, 0, 0.5), (0.4, 0.3, 0.7))
REAL_BOXES = [((-1.3, 0, 0.1), (-0.9, 0.8, 0.6)), ((0.3, 0, -1.2), (0.7, 1, -0.7))]
LIGHT_SAMPLE_COUNT = 32


def render_area_light(softness):
    """Return a scene whose real shadows are the mean of those from points on the light's disc."""
    scene = make_box_scene([SMALL_BOX], REAL_BOXES, size=(480, 360))
    direction = np.array(scene.light.direction)
    axes = np.linalg.svd(direction[None])[2][1:] * np.tan(np.radians(softness))
    indices = np.arange(LIGHT_SAMPLE_COUNT) + 0.5
    points = np.sqrt(indices / LIGHT_SAMPLE_COUNT) * np.exp(1j * indices * np.pi * (3 - np.sqrt(5)))
    lights = [replace(scene.light, direction=direction + (point.real, point.imag) @ axes) for point in points]
    images = [replace(scene, light=light).render_real_shadows(REAL_BOXES).image for light in lights]
    return replace(scene, image=np.rint(np.mean(np.power(images, 2.2), axis=0) ** (1 / 2.2)).astype(np.uint8))


@pytest.mark.parametrize("softness", [2, 10])
def test_softness_of_rendered_area_light_is_within_a_factor_of_two(caster, softness):
    estimate = render_area_light(softness).cast_shadow(caster, light=None).light.softness
    assert softness / 2 < estimate < softness * 2


@pytest.mark.parametrize("has_depth", [True, False])
def test_edge_geometry_at_the_end_of_a_box_shadow(caster, has_depth):
    box = ((-0.9, 0, -0.5), (-0.5, 0.8, 0.5))
    boxes = make_box_scene([SMALL_BOX], [box])
    scene = as_scene(boxes.image, boxes.mask, boxes.depth if has_depth else None, boxes.camera)
    is_box = (boxes.compute_world_points()[..., 1] > 0.01) & (boxes.depth > 0)
    lighting = replace(
        caster.estimate_coarse_lighting(scene),
        light=Light(boxes.light.direction),
        real_objects=tensors.resize_to_square(is_box.astype(np.float32), tensors.LIGHT_SIDE),
    )
    # The light is 45 degrees high, so the top edge's shadow ends 0.8 m beside the box, in the middle of the image.
    geometry = compute_edge_geometry(scene, lighting, boxes.project_to_subpixels([(0.3, 0, 0)]), np.array([np.pi]))
    edge_depth = (np.array([0.3, 0, 0]) - boxes.camera.pose[:3, 3]) @ boxes.camera.pose[:3, 2]
    assert geometry.n_dot_l == pytest.approx(np.sqrt(0.5), abs=0.02)
    assert geometry.stretch == pytest.approx(np.sqrt(2), rel=0.03)
    distance_ratio = geometry.occluder_distances * edge_depth / (0.8 * np.sqrt(2))
    # Without depth, the ray stops where it first overlaps the box in the image, which is before it reaches it.
    assert distance_ratio == pytest.approx(1, rel=0.1) if has_depth else 0.8 < distance_ratio < 1


def test_inputs_without_edges_are_finite_padding(caster):
    scene = as_scene(np.zeros((60, 80, 3), np.uint8))
    inputs = make_softness_inputs(scene, caster.estimate_coarse_lighting(scene), None)
    assert np.isfinite(inputs["scene"]).all() and not inputs["is_edge"].any() and not inputs["edges"].any()


def make_logits(probability_by_softness):
    probabilities = np.full(len(CANDIDATES_DEGREES), 1e-9)
    for softness, probability in probability_by_softness.items():
        probabilities[np.abs(np.log(CANDIDATES_DEGREES / softness)).argmin()] = probability
    return np.log(probabilities)


def test_sun_is_chosen_among_lights_that_look_alike():
    logits = make_logits({SUN_RADIUS_DEGREES: 0.4, 0.5: 0.3, 0.7: 0.3})
    assert choose_softness(logits, focal_length_steps=300) == pytest.approx(SUN_RADIUS_DEGREES)


def test_extreme_mode_does_not_outweigh_a_majority():
    logits = make_logits({25: 0.35, 1: 0.2, 2: 0.25, 4: 0.2})
    assert choose_softness(logits, focal_length_steps=3000) < 5
