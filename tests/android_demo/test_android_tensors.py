"""The app's model inputs and outputs match Python's."""

from dataclasses import replace

import numpy as np
import pytest
from synthetic_room import ANCHOR, PhoneView

from tf_shadowgan.core import tensors
from tf_shadowgan.core.tensors import OBJECT_SIDE
from tf_shadowgan.rendering.object_depth import render_object_tensors
from tf_shadowgan.runtime import insertion
from tf_shadowgan.runtime.caster import Caster

LIGHT = np.array([0.48, -0.8, -0.36, 3, 0.7, 1.1, 1, 0.9, 0.2, 0.8], np.float32)


@pytest.fixture
def caster(monkeypatch):
    """A `Caster` that stores each signature's last inputs in `caster.last_inputs`."""
    caster = Caster()
    run_signature, caster.last_inputs = caster.model.run_signature, {}

    def record_inputs(signature, inputs):
        caster.last_inputs[signature] = inputs
        return run_signature(signature, inputs)

    monkeypatch.setattr(caster.model, "run_signature", record_inputs)
    return caster


def estimate_lighting(caster, view):
    pixel = view.camera.project_points((np.linalg.inv(view.camera.pose) @ (*ANCHOR, 1))[:3])
    return caster.estimate_lighting(view.render_scene(), tuple(pixel))


@pytest.fixture(autouse=True)
def trace_one_ray_per_cell(monkeypatch):
    """Sample the object's depths as the app's shader does. Python's video frames use a coarser grid."""
    monkeypatch.setattr(insertion, "_VIDEO_RAY_GRID_SIDE", OBJECT_SIDE)


def assert_same_surface(actual, expected):
    """Allow a few mismatches, because a ray that grazes an edge may hit or miss."""
    actual, expected = actual.ravel(), expected.ravel()
    assert (expected > 0).mean() > 0.1
    assert ((actual > 0) != (expected > 0)).mean() < 0.002
    assert (np.abs(actual - expected) > 0.001).mean() < 0.005


def assert_same_inputs(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        if name in ("object_near", "object_far"):
            assert_same_surface(actual[name], value)
        else:
            tolerance = {"image": 2.01 / 255, "depth": 0.001}.get(name, 1e-5)
            np.testing.assert_allclose(actual[name], np.ravel(value), atol=tolerance, err_msg=name)


@pytest.mark.parametrize("view", [*map(PhoneView, range(4)), PhoneView(depth_size=(320, 180))])
def test_each_rotation_gives_pythons_tensors(phone, caster, view):
    unlit = np.tri(tensors.LIGHT_SIDE, k=-90, dtype=np.float32)
    phone.override_outputs("light", light=LIGHT, unlit=unlit)
    placement = phone.place_object(view)
    lighting = replace(estimate_lighting(caster, view), light=tensors.parse_light_tensor(LIGHT), unlit=unlit)
    caster.draw(view.render_scene(), placement, lighting, max_rays=100_000)

    for signature in ("light", "terms"):
        assert_same_inputs(phone.read_tensors(signature, "in"), caster.last_inputs[signature])


def test_the_jvm_gets_pythons_outputs_from_the_same_tensors(phone, caster):
    view = PhoneView()
    caster.draw(view.render_scene(), phone.place_object(view), estimate_lighting(caster, view), max_rays=1000)
    for signature in ("light", "terms"):
        shapes = {name: np.shape(value) for name, value in caster.last_inputs[signature].items()}
        inputs = {name: value.reshape(shapes[name]) for name, value in phone.read_tensors(signature, "in").items()}
        expected, outputs = caster.model.run_signature(signature, inputs), phone.read_tensors(signature, "out")
        assert outputs
        for name, value in outputs.items():
            np.testing.assert_allclose(value, expected[name].ravel(), atol=1e-5, err_msg=name)


def test_the_light_and_its_map_stay_in_the_world_as_the_phone_moves_and_turns(phone, caster):
    first, later = PhoneView(1), PhoneView(0, eye=(-0.6, 0.8, 1.3))
    phone.override_outputs("light", light=LIGHT)
    placement = phone.place_object(first)
    phone.set_view(later)
    phone.send_command("await_shadow")
    unlit = phone.read_tensors("light", "out")["unlit"].reshape(tensors.LIGHT_SIDE, -1)
    lighting = replace(estimate_lighting(caster, first), light=tensors.parse_light_tensor(LIGHT), unlit=unlit)
    caster.draw(later.render_scene(), placement, lighting, max_rays=1000)
    assert_same_inputs(phone.read_tensors("terms", "in"), caster.last_inputs["terms"])


def test_arcores_light_reaches_the_model_in_camera_axes(phone):
    view, toward_light = PhoneView(3), np.array([0.6, 0.8, 0])
    phone.send_command("arcore_light", *toward_light, 2, 2, 2, 0, 0, 0)
    phone.place_object(view)
    light = phone.read_tensors("terms", "in")["light"]
    np.testing.assert_allclose(view.camera.pose[:3, :3] @ light[:3], toward_light, atol=1e-5)
    assert light[4] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("object_name", ["STOOL", "SNOWMAN", "RING"])
@pytest.mark.parametrize("target", [(0, 0.2, 0), (0.65, 0.2, -0.2)], ids=["centred", "at the edge"])
def test_the_shaders_surfaces_are_pythons(phone, object_name, target):
    view = PhoneView(target=target)
    placement = phone.place_object(view, object_name)
    instance = placement.to_camera_space(view.camera)
    expected, last_inputs = (
        render_object_tensors(placement.tracer, instance, view.camera, view.size, OBJECT_SIDE),
        phone.read_tensors("terms", "in"),
    )
    assert (expected["object_box"][0] < 0) == (target[0] > 0)
    np.testing.assert_allclose(last_inputs["object_box"], expected["object_box"], atol=1e-6)
    for name in ("object_near", "object_far"):
        assert_same_surface(last_inputs[name], expected[name])
