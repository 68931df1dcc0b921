"""The descriptions of a virtual object: `object_mesh`, near and far depth, and the `object_box` tensor."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from box_scenes import CRATE, expand_layer, make_box_mesh, make_box_scene, make_table_boxes

from tf_shadowgan import InputError, read_image, write_image
from tf_shadowgan.io.json_files import write_json
from tf_shadowgan.runtime.shadows.shadow import Shadow


def compute_shadow_iou(scene, layer, boxes):
    """Return the IoU of the visible dark pixels of the float `layer` with the traced shadow of `boxes`."""
    actual, expected = (shadow[scene.mask == 0] for shadow in (layer[..., 1] < 0.77, scene.trace_hard_shadow(boxes)))
    return (actual & expected).sum() / (actual | expected).sum()


def test_object_mesh_casts_shadow_of_parts_outside_frame(caster):
    boxes = [CRATE, ((-0.1, 2.4, -0.1), (0.1, 2.8, 0.9))]
    scene = make_box_scene(boxes[:1], light_direction=(-0.5, 1, 0))
    result = scene.cast_shadow(caster, object_mesh=make_box_mesh(boxes, scene.camera))
    assert compute_shadow_iou(scene, result.layer / 255, boxes) > 0.85
    assert np.array_equal(result.image[scene.mask > 0], scene.image[scene.mask > 0])


def test_object_mesh_behind_camera_is_rejected(caster):
    scene = make_box_scene([CRATE])
    mesh = make_box_mesh([CRATE], scene.camera)
    with pytest.raises(InputError, match="`object_mesh` is behind the camera"):
        scene.cast_shadow(caster, object_mesh=replace(mesh, vertices=mesh.vertices * np.float32([1, -1, -1])))


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".glb"])
def test_scene_set_reads_object_mesh(shadowgan, tmp_path, suffix):
    boxes = make_table_boxes(leg_width=0.06)
    scene = make_box_scene(boxes)
    mesh, camera, root = make_box_mesh(boxes, scene.camera), scene.camera, tmp_path / "set"
    for kind in ("noshadow", "mask", "depth", "camera", "light", "object_mesh"):
        (root / kind).mkdir(parents=True)
    write_image(root / "noshadow/table.png", scene.image)
    write_image(root / "mask/table.png", scene.mask)
    np.save(root / "depth/table.npy", scene.depth)
    write_json(root / "camera/table.json", {"fx": camera.fx, "fy": camera.fy, "cx": camera.cx, "cy": camera.cy})
    write_json(root / "light/table.json", scene.light.to_json())
    trimesh.Trimesh(mesh.vertices, mesh.faces).export(root / f"object_mesh/table{suffix}")
    assert shadowgan("cast", root, "-o", tmp_path / "output") == (0, [])
    assert compute_shadow_iou(scene, read_image(tmp_path / "output/table.png") / scene.image, boxes) > 0.85


def test_objects_with_overlapping_rectangles_get_their_own_shadows(caster):
    tall = [((-0.9, 0, -0.1), (-0.7, 1.1, 0.1)), ((-0.9, 1, -0.1), (0.5, 1.1, 0.1))]
    small = ((0.1, 0, -0.1), (0.7, 0.3, 0.2))
    scene = make_box_scene([*tall, small], light_direction=(-0.3, 1, -0.8))
    results = [
        scene.cast_shadow(caster, object_near=alone.object_near, object_far=alone.object_far)
        for alone in map(make_box_scene, (tall, [small]))
    ]
    combined = scene.cast_shadow(caster)
    for compute_layer in (Shadow.compute_direct_layer, Shadow.compute_contact_layer):
        expected = np.minimum(*(expand_layer(result, compute_layer(result.shadow)) for result in results))
        np.testing.assert_allclose(expand_layer(combined, compute_layer(combined.shadow)), expected, atol=1e-6)


@pytest.mark.parametrize("signature", ["terms", "shade", "shape", "ground"])
@pytest.mark.parametrize(
    "object_box", [(0, 0, 0, 0), (0.5, 0.5, 0.5, 0.5), (0.7, 0.8, 0.3, 0.2), (1, 1, 1, 1), (3, -4, 4, -3)]
)
def test_degenerate_object_box_gives_finite_outputs(caster, signature, object_box):
    shapes = caster.model.get_input_shapes(signature)
    values = {
        "object_box": object_box,
        "intrinsics": (0.8, 1, 0.5, 0.5),
        "up": (0, -1, 0),
        "light": (0.6, -0.8, 0, 1, 0.8, 1, 1, 1, 0, 1),
    }
    inputs = {name: np.broadcast_to(values.get(name, 1), shape) for name, shape in shapes.items()}
    assert all(np.isfinite(tensor).all() for tensor in caster.model.run_signature(signature, inputs).values())


def test_object_mesh_that_is_changed_in_place_casts_its_new_shadow(caster):
    scene = make_box_scene([CRATE])
    mesh = make_box_mesh([CRATE], scene.camera)
    first = scene.cast_shadow(caster, object_mesh=mesh)
    mesh.vertices[:, 0] += 0.2
    expected = scene.cast_shadow(caster, object_mesh=replace(mesh, vertices=mesh.vertices.copy()))
    assert not np.array_equal(first.image, expected.image)
    assert np.array_equal(scene.cast_shadow(caster, object_mesh=mesh).image, expected.image)
