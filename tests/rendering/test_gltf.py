import logging
import socket

import DracoPy
import meshopt
import numpy as np
import pytest
from gltf_files import (
    BLUE,
    GREEN,
    QUAD_INDICES,
    QUAD_POSITIONS,
    QUAD_UV,
    QUADRANTS,
    RED,
    WHITE,
    GltfFile,
    encode_ktx2,
    encode_png,
)
from mesh_samples import compute_area, sample_colours, sample_surface

from tf_shadowgan import InputError, read_mesh

QUAD_TRIANGLES = QUAD_POSITIONS[QUAD_INDICES.reshape(-1, 3)]
QUARTER_TURN_ABOUT_Z = [0, 0, 0.5**0.5, 0.5**0.5]


@pytest.fixture
def gltf():
    return GltfFile()


@pytest.fixture
def read_back(gltf, tmp_path):
    return lambda: read_mesh(gltf.write_glb(tmp_path / "model.glb"))


def get_bounds(mesh):
    return np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)]).round(4).tolist()


def make_textured_material(texture):
    return {"pbrMetallicRoughness": {"baseColorTexture": texture}}


def test_node_transforms_compose_and_mirroring_keeps_the_front_face(gltf, read_back):
    gltf.append_quad(node={"scale": [-2, 1, 1]}, NORMAL=np.float32([[0.6, 0, 0.8]] * 4))
    gltf.append_entry("nodes", children=[0], rotation=QUARTER_TURN_ABOUT_Z)
    gltf.append_entry("nodes", children=[1], matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 6, 7, 1])
    mesh = read_back()
    assert get_bounds(mesh) == [[4, 4, 7], [5, 6, 7]] and mesh.is_metric
    assert compute_area(mesh) == pytest.approx(2)
    assert mesh.normals[0] == pytest.approx(np.array([0, -0.3, 0.8]) / np.hypot(0.3, 0.8), abs=1e-6)


def test_only_visible_nodes_of_the_default_scene_are_read(gltf, read_back):
    for offset in range(4):
        gltf.append_quad(node={"translation": [offset, 0, 0], "scale": [int(offset != 3)] * 3})
    hidden = gltf.append_entry("nodes", children=[2], extensions={"KHR_node_visibility": {"visible": False}})
    gltf.root |= {"scenes": [{"nodes": [0]}, {"nodes": [1, hidden, 3]}], "scene": 1}
    assert get_bounds(read_back()) == [[1, 0, 0], [2, 1, 0]]


def test_instances_are_transformed_inside_their_node(gltf, read_back):
    arrays = {
        "TRANSLATION": [[0, 0, 0], [9, 0, 0]],
        "ROTATION": [[0, 0, 0, 1], QUARTER_TURN_ABOUT_Z],
        "SCALE": [[1, 1, 1], [3, 1, 1]],
    }
    attributes = {name: gltf.append_accessor(np.float32(values)) for name, values in arrays.items()}
    gltf.append_quad(node={"scale": [2, 2, 2], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}})
    mesh = read_back()
    assert get_bounds(mesh) == [[0, 0, 0], [18, 6, 0]] and compute_area(mesh) == pytest.approx(16)


def test_skin_blends_joints_and_ignores_the_node_transform(gltf, read_back):
    joints = np.uint16([[0, 1, 9, 9]] * 4)
    weights = np.uint8([[255, 0, 0, 0], [255, 0, 0, 0], [0, 255, 0, 0], [51, 204, 0, 0]])
    gltf.append_quad(
        node={"skin": 0, "scale": [7, 7, 7]}, JOINTS_0=joints, WEIGHTS_0=gltf.append_accessor(weights, normalized=True)
    )
    skeleton = [gltf.append_entry("nodes"), gltf.append_entry("nodes", translation=[0, 3, 0])]
    inverse_binds = np.float32([np.eye(4)] * 2)
    inverse_binds[1, 3, 1] = -1
    gltf.append_entry("skins", joints=skeleton, inverseBindMatrices=gltf.append_accessor(inverse_binds))
    assert sorted(set(read_back().vertices[:, 1].tolist())) == pytest.approx([0, 2.6, 3])


def test_mirrored_skeleton_keeps_the_front_face(gltf, read_back):
    skinning = {"JOINTS_0": np.zeros((4, 4), np.uint8), "WEIGHTS_0": np.float32([[1, 0, 0, 0]] * 4)}
    gltf.append_quad(node={"skin": 0}, NORMAL=np.float32([[0, 0, 1]] * 4), **skinning)
    gltf.append_entry("skins", joints=[gltf.append_entry("nodes", scale=[-1, 1, 1])])
    mesh = read_back()
    assert compute_area(mesh) == 1 and mesh.normals[0].tolist() == [0, 0, 1]


def test_node_morph_weights_override_those_of_the_mesh(gltf, read_back):
    primitive = gltf.append_quad(node={"weights": [0.5, 2]})
    primitive["targets"] = [
        {"POSITION": gltf.append_accessor(QUAD_POSITIONS * np.float32(axis))} for axis in np.eye(3)[:2]
    ]
    gltf.root["meshes"][0]["weights"] = [1, 1]
    assert get_bounds(read_back()) == [[0, 0, 0], [1.5, 3, 0]]


def test_sparse_accessor_without_a_buffer_view_starts_from_zeros(gltf, read_back):
    sparse = {
        "count": 3,
        "indices": {"bufferView": gltf.append_view(bytes([1, 2, 3])), "componentType": 5121},
        "values": {"bufferView": gltf.append_view(QUAD_POSITIONS[1:].tobytes())},
    }
    gltf.append_quad(POSITION=gltf.append_entry("accessors", componentType=5126, type="VEC3", count=4, sparse=sparse))
    mesh = read_back()
    assert np.array_equal(mesh.vertices[mesh.faces], QUAD_TRIANGLES)


def test_interleaved_quantised_positions_are_normalised(gltf, read_back):
    rows = np.pad(np.int16(QUAD_POSITIONS * (32767, -32768, 0)), ((0, 0), (1, 2)), constant_values=99)
    view = gltf.append_view(rows.tobytes(), byteStride=12)
    layout = {"componentType": 5122, "type": "VEC3", "count": 4, "normalized": True}
    gltf.append_quad(POSITION=gltf.append_entry("accessors", bufferView=view, byteOffset=2, **layout))
    assert get_bounds(read_back()) == [[0, -1, 0], [1, 0, 0]]


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])], ids=["strip", "fan"])
def test_strips_and_fans_keep_their_winding(gltf, read_back, mode, order):
    primitive = gltf.append_quad(POSITION=QUAD_POSITIONS[order])
    del primitive["indices"]
    primitive["mode"] = mode
    assert compute_area(read_back()) == 1


def test_draco_attributes_are_found_by_their_ids(gltf, read_back):
    primitive = gltf.append_quad(make_textured_material(gltf.append_texture(QUADRANTS)), POSITION=QUAD_POSITIONS * 0)
    data = DracoPy.encode(QUAD_POSITIONS, QUAD_INDICES.reshape(-1, 3), generic_attributes={7: QUAD_UV})
    ids = {"POSITION": DracoPy.decode(data).get_attribute_by_type(0)["unique_id"], "TEXCOORD_0": 7}
    primitive["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": gltf.append_view(data), "attributes": ids}}
    assert sample_colours(read_back()) == [RED, GREEN, BLUE, WHITE]
    gltf.root["bufferViews"][-1]["byteLength"] = 20
    with pytest.raises(InputError, match="Draco"):
        read_back()


def test_meshopt_buffer_view_is_decoded(gltf, read_back):
    gltf.append_quad(POSITION=QUAD_POSITIONS * 0)
    encoded_view = gltf.root["bufferViews"][gltf.append_view(meshopt.encode_gltf_buffer(QUAD_POSITIONS, "ATTRIBUTES"))]
    compression = encoded_view | {"count": 4, "byteStride": 12, "mode": "ATTRIBUTES"}
    gltf.root["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": compression}
    mesh = read_back()
    assert np.array_equal(mesh.vertices[mesh.faces], QUAD_TRIANGLES)
    compression["byteLength"] = 9
    with pytest.raises(InputError, match="damaged"):
        read_back()


@pytest.mark.parametrize(
    ("transform", "sampler", "expected"),
    [
        ({}, {}, [RED, GREEN, BLUE, WHITE]),
        ({"offset": [0.5, 0], "scale": [0.5, 0.5]}, {}, [GREEN] * 4),
        ({"rotation": np.pi / 2}, {}, [BLUE, RED, WHITE, GREEN]),
        ({"offset": [1, 1]}, {"wrapS": 33648, "wrapT": 33071}, [WHITE, BLUE, WHITE, BLUE]),
        ({"texCoord": 1}, {}, [BLUE] * 4),
    ],
    ids=["plain", "atlas cell", "rotation", "mirror and clamp", "second set"],
)
def test_texture_coordinates(gltf, read_back, transform, sampler, expected):
    texture = gltf.append_texture(QUADRANTS, **sampler) | {"extensions": {"KHR_texture_transform": transform}}
    gltf.append_quad(make_textured_material(texture), TEXCOORD_1=np.float32([[0.2, 0.8]] * 4))
    assert sample_colours(read_back()) == expected


def test_nearest_sampler_does_not_interpolate(gltf, read_back):
    gltf.append_quad(make_textured_material(gltf.append_texture(QUADRANTS[::16, ::16], magFilter=9728)))
    assert sample_colours(read_back(), [(0.49, 0.51), (0.51, 0.51)]) == [RED, GREEN]


def test_factors_and_vertex_colours_are_linear_and_multiply(gltf, read_back):
    gltf.append_quad(
        {"pbrMetallicRoughness": {"baseColorFactor": [0.5, 1, 1, 1]}}, COLOR_0=np.float32([[0.432, 1, 0]] * 4)
    )
    gltf.append_quad(make_textured_material(gltf.append_texture(QUADRANTS)), node={"translation": [2, 0, 0]})
    assert sample_colours(read_back(), [(0.2, 0.8), (2.2, 0.8)]) == [[128, 255, 0], RED]


def test_packed_maps_use_their_linear_channels(gltf, read_back):
    texture = gltf.append_texture(np.full((2, 2, 3), (51, 102, 204), np.uint8))
    pbr = {"metallicRoughnessTexture": texture, "metallicFactor": 0.5}
    gltf.append_quad({"pbrMetallicRoughness": pbr, "occlusionTexture": texture})
    samples = sample_surface(read_back())
    values = [samples.get_parameter(name)[0, 0] for name in ("occlusion", "roughness", "metallic")]
    assert values == pytest.approx([0.2, 0.4, 0.4])


def test_specular_glossiness_replaces_its_fallback(gltf, read_back):
    extension = {
        "diffuseTexture": gltf.append_texture(QUADRANTS),
        "glossinessFactor": 0.75,
        "specularFactor": [0.1] * 3,
    }
    gltf.append_quad(
        {
            "pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]},
            "extensions": {"KHR_materials_pbrSpecularGlossiness": extension},
        }
    )
    mesh = read_back()
    assert sample_colours(mesh) == [RED, GREEN, BLUE, WHITE] and sample_surface(mesh).roughness == 0.25
    assert (mesh.materials[0].metallic, mesh.materials[0].ior) == (0, 0)


@pytest.mark.parametrize("has_tangents", [False, True])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_normal_map_tilts_toward_the_image_right_and_top(gltf, read_back, has_tangents, is_mirrored):
    sign = -1 if is_mirrored else 1
    attributes = {"NORMAL": np.float32([[0, 0, 1]] * 4), "TEXCOORD_0": QUAD_UV * np.float32([sign, 1])}
    if has_tangents:
        attributes["TANGENT"] = np.float32([[sign, 0, 0, sign]] * 4)
    gltf.append_quad(
        {"normalTexture": gltf.append_texture(np.full((2, 2, 3), (170, 212, 212), np.uint8))}, **attributes
    )
    assert sample_surface(read_back()).compute_mapped_normals()[:, 0] == pytest.approx(
        [sign / 3, 2 / 3, 2 / 3], abs=0.01
    )


def test_percent_encoded_and_data_uris_are_read(gltf, tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/base é.png").write_bytes(encode_png(QUADRANTS))
    gltf.append_quad(make_textured_material(gltf.append_texture(QUADRANTS * 0)))
    gltf.root["images"] = [{"uri": "maps/base%20%C3%A9.png"}]
    assert sample_colours(read_mesh(gltf.write_gltf(tmp_path / "model.gltf"))) == [RED, GREEN, BLUE, WHITE]


@pytest.mark.parametrize(
    "uri",
    [
        "absent.bin",
        "../outside.bin",
        "%2E%2E/outside.bin",
        "link.bin",
        "{root}/outside.bin",
        "file://{root}/outside.bin",
    ],
)
def test_buffer_that_is_missing_or_outside_the_directory_is_rejected(gltf, tmp_path, uri):
    gltf.append_quad()
    (tmp_path / "outside.bin").write_bytes(gltf.binary)
    (tmp_path / "model").mkdir()
    (tmp_path / "model/link.bin").symlink_to(tmp_path / "outside.bin")
    with pytest.raises(InputError, match=r"needs the file .*(absent|outside|link)\.bin"):
        read_mesh(gltf.write_gltf(tmp_path / "model/model.gltf", uri.format(root=tmp_path)))


@pytest.mark.parametrize("collection", ["buffers", "images"])
@pytest.mark.parametrize("scheme", ["http:", "https:", "ftp:", ""])
def test_network_uri_is_rejected_without_a_request(gltf, tmp_path, collection, scheme):
    gltf.append_quad(make_textured_material(gltf.append_texture(QUADRANTS)))
    with socket.create_server(("127.0.0.1", 0)) as server:
        uri = f"{scheme}//127.0.0.1:{server.getsockname()[1]}/data"
        if collection == "images":
            gltf.root["images"] = [{"uri": uri}]
        with pytest.raises(InputError, match="remote files are not read"):
            read_mesh(gltf.write_gltf(tmp_path / "model.gltf", uri if collection == "buffers" else None))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):  # No connection is queued.
            server.accept()


def append_ktx2_quad(gltf, data):
    image = gltf.append_entry("images", bufferView=gltf.append_view(data), mimeType="image/ktx2")
    texture = gltf.append_entry("textures", extensions={"KHR_texture_basisu": {"source": image}})
    gltf.append_quad(make_textured_material({"index": texture}))
    gltf.root["extensionsRequired"] = ["KHR_texture_basisu"]


def test_ktx2_texture_is_transcoded(gltf, read_back):
    append_ktx2_quad(gltf, encode_ktx2(QUADRANTS))
    assert sample_colours(read_back()) == [RED, GREEN, BLUE, WHITE]


@pytest.mark.parametrize("byte_count", [20, 200])
def test_truncated_ktx2_texture_is_rejected(gltf, read_back, byte_count):
    append_ktx2_quad(gltf, encode_ktx2(QUADRANTS)[:byte_count])
    with pytest.raises(InputError, match=r"texture .* is damaged"):
        read_back()


def test_unknown_extension_is_an_error_only_if_required(gltf, read_back, caplog):
    gltf.append_quad()
    gltf.append_quad()["mode"] = 1
    gltf.root["extensionsUsed"] = ["VENDOR_fur", "KHR_lights_punctual"]
    with caplog.at_level(logging.WARNING):
        assert len(read_back().faces) == 2
    assert "optional VENDOR_fur, which" in caplog.messages[0] and "points or lines" in caplog.messages[1]
    gltf.root["extensionsRequired"] = ["VENDOR_fur"]
    with pytest.raises(InputError, match="requires VENDOR_fur"):
        read_back()


@pytest.mark.parametrize(
    ("collection", "changes", "expected_message"),
    [
        ("nodes", {"children": [0]}, "its own ancestor"),
        ("nodes", {"mesh": -1}, r"meshes\[-1\]"),
        ("nodes", {"scale": "large"}, "damaged"),
        ("bufferViews", {"byteLength": 10**6}, "truncated"),
        ("bufferViews", {"byteLength": 8}, "texture images.0. is damaged"),
        ("accessors", {"count": 10**9}, "over the limit"),
        ("accessors", {"count": 5}, "damaged"),
        ("materials", {"emissiveFactor": [1, 1]}, "damaged"),
    ],
)
def test_malformed_document_is_rejected(gltf, read_back, collection, changes, expected_message):
    gltf.append_quad(make_textured_material(gltf.append_texture(QUADRANTS)))
    gltf.root["scenes"] = [{"nodes": [0]}]
    gltf.root[collection][0] |= changes
    with pytest.raises(InputError, match=expected_message):
        read_back()


def test_instance_count_is_limited_before_decoding(gltf, read_back):
    accessor = gltf.append_entry("accessors", componentType=5126, type="VEC3", count=10**8)
    gltf.append_quad(node={"extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": accessor}}}})
    with pytest.raises(InputError, match="200,000,000 faces is over the limit"):
        read_back()
