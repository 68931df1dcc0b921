"""The command `cast`, on single images and on scene sets."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from tf_shadowgan import Light, read_image, read_scene, write_image
from tf_shadowgan.io.depth import write_depth
from tf_shadowgan.runtime.model import SHIPPED_MODEL_PATH
from tf_shadowgan.runtime.model_metadata import CHECKSUM_PLACEHOLDER, MODEL_FORMAT, embed_checksum, read_metadata

CAST = ["cast", "image.png", "--mask", "mask.png", "--depth", "depth.png", "--camera", "camera.json"]


def test_the_layer_makes_the_output_and_the_api_agrees(shadowgan, scene, caster):
    assert shadowgan(*CAST, "--light", "-1,-1,0", "-o", "out.png", "--layer", "layer.png") == (0, [])
    assert np.array_equal(read_image("out.png"), np.rint(scene.image * (read_image("layer.png") / 255)))
    stored, light = read_scene("image.png", depth="depth.png", camera="camera.json"), Light((-1, -1, 0))
    expected = caster.cast(scene.image, scene.mask, depth=stored.depth, camera=stored.camera, light=light)
    assert expected.layer.min() < 230 and np.array_equal(read_image("out.png"), expected.image)


def test_a_cutout_gives_what_its_composite_gives(shadowgan, scene):
    x, y, w, h = cv2.boundingRect(scene.mask)
    write_image(Path("cutout.png"), np.dstack([scene.image, scene.mask])[y : y + h, x : x + w])
    write_image(Path("empty room.png"), np.where(scene.mask[..., None], np.uint8(170), scene.image))
    assert shadowgan(*CAST, "-o", "a.png")[0] == 0
    pasted = ["cast", "empty room.png", *CAST[4:], "--cutout", "cutout.png", "--at", f"{x + w // 2},{y + h - 1}"]
    assert shadowgan(*pasted, "-o", "b.png")[0] == 0
    assert np.array_equal(read_image("a.png"), read_image("b.png"))


def test_files_as_people_save_them_give_the_same_shadow(shadowgan, scene):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x0112] = 6
    alpha = np.dstack([scene.image, np.full_like(scene.mask, 200)])
    Image.fromarray(np.rot90(alpha)).save("Café 1.PNG", exif=exif, icc_profile=profile)
    Image.fromarray(np.rot90(scene.mask) // 255).save("mask.tif")
    np.save("depth.npy", np.where(scene.depth > 0, np.rint(scene.depth * 1000) / 1000, np.nan))
    Path("bom.json").write_text(Path("camera.json").read_text(), "utf-8-sig")
    assert shadowgan(*CAST, "-o", "a.png")[0] == 0
    assert (
        shadowgan(
            "cast", "Café 1.PNG", "--mask", "mask.tif", "--depth", "depth.npy", "--camera", "bom.json", "-o", "b.png"
        )[0]
        == 0
    )
    assert np.abs(read_image("a.png").astype(int) - read_image("b.png")[..., :3]).mean() < 0.02
    assert (read_image("b.png")[..., 3] == 200).all() and Image.open("b.png").info["icc_profile"] == profile


def test_an_empty_mask_is_rejected(shadowgan, scene):
    write_image(Path("mask.png"), scene.mask * 0)
    status, (message,) = shadowgan(*CAST, "-o", "out.png")
    assert status == 2 and "mask.png: --mask marks no object" in message
    assert not Path("out.png").exists()


@pytest.mark.parametrize(
    ("arguments", "expected_words"),
    [
        (["cast", "absent.png", "--mask", "mask.png"], ["absent.png", "no such file"]),
        (["cast", "new\nline.png", "--mask", "mask.png"], ["new\\nline.png"]),
        (["cast", "cut.png", "--mask", "mask.png"], ["cut.png", "truncated"]),
        (["cast", "image.png"], ["image.png", "--mask"]),
        (["cast", "image.png", "--depth", "depth.png"], ["image.png", "--depth needs an object; give --mask"]),
        (["cast", "image.png", "--mask", "inverted.png"], ["inverted.png", "inverted"]),
        ([*CAST[:4], "--depth", "mask.png"], ["mask.png", "8-bit"]),
        ([*CAST[:4], "--depth", "unknown.png"], ["unknown.png", "depth has no"]),
        ([*CAST[:4], "--fov", "0"], ["--fov"]),
        ([*CAST, "--light", "0,0,0"], ["zero"]),
        ([*CAST, "--light", "nan,1,0"], ["finite"]),
        ([*CAST, "--light", "1,2"], ["X,Y,Z"]),
        ([*CAST, "--strength", "3"], ["strength", "0 to 1"]),
        ([*CAST, "--light-elevation", "91"], ["--light-elevation", "-90 to 90"]),
        ([*CAST, "--shadow-tip", "1,2", "--light-azimuth", "3"], ["--shadow-tip", "omit"]),
        ([*CAST, "--shadow-tip", "inf,2"], ["--shadow-tip", "finite"]),
        ([*CAST, "--light-output", "camera.json"], ["camera.json", "overwrite"]),
        ([*CAST, "--layer", "mask.png"], ["mask.png", "overwrite"]),
        ([*CAST, "--layer", "out.png"], ["out.png", "overwrite"]),
        ([*CAST, "--layer", "layer.bmp"], ["layer.bmp", ".png"]),
        ([*CAST, "--layer", "image.png/layer.png"], ["layer.png", "cannot be written"]),
        ([*CAST, "--model", "image.png"], ["image.png", "not a .tflite"]),
        ([*CAST, "--model", "cut.tflite"], ["cut.tflite", "damaged"]),
        ([*CAST, "--model", "flipped.tflite"], ["flipped.tflite", "checksum"]),
        ([*CAST, "--model", "foreign.tflite"], ["foreign.tflite", "another project"]),
        ([*CAST, "--model", "newer.tflite"], ["newer.tflite", "upgrade"]),
        ([*CAST, "--colour"], ["--colour"]),
    ],
)
def test_invalid_input_gets_one_line_and_leaves_no_output(assert_rejected, scene, arguments, expected_words):
    Path("cut.png").write_bytes(Path("image.png").read_bytes()[:400])
    write_image(Path("inverted.png"), ~scene.mask)
    write_depth(Path("unknown.png"), scene.depth * 0)
    model = SHIPPED_MODEL_PATH.read_bytes()
    without_checksum = model.replace(read_metadata(model)["crc32"].encode(), CHECKSUM_PLACEHOLDER.encode())
    Path("cut.tflite").write_bytes(model[:100_000])
    Path("flipped.tflite").write_bytes(model[:900_000] + bytes([model[900_000] ^ 1]) + model[900_001:])
    Path("foreign.tflite").write_bytes(model.replace(b"tf_shadowgan", b"someone_else"))
    Path("newer.tflite").write_bytes(
        embed_checksum(without_checksum.replace(b'"format": %d' % MODEL_FORMAT, b'"format": 9'))
    )
    assert_rejected([*arguments, "-o", "out.png"], expected_words)


def test_a_missing_directory_is_reported_instead_of_the_output_suffix(assert_rejected, scene):
    assert_rejected(["cast", "absent/", "-o", "results/"], ["absent: no such file or directory", "scene set"])


def test_an_inverted_mask_needs_the_option_that_its_error_names(shadowgan, scene):
    assert shadowgan(*CAST, "-o", "expected.png")[0] == 0
    write_image(Path("mask.png"), ~scene.mask)
    status, (message,) = shadowgan(*CAST, "-o", "out.png")
    assert status == 2 and "--mask-foreground black" in message
    assert shadowgan(*CAST, "--mask-foreground", "black", "-o", "out.png")[0] == 0
    assert np.array_equal(read_image("out.png"), read_image("expected.png"))


def test_a_sets_light_can_be_fed_back_and_a_bad_scene_affects_no_other(shadowgan, scene_set, tmp_path):
    scenes = shutil.copytree(scene_set, tmp_path / "set", ignore=shutil.ignore_patterns("light", "00001*", "*.txt"))
    assert shadowgan("cast", scenes, "-o", tmp_path / "first") == (0, [])
    shutil.copytree(tmp_path / "first", scenes / "light", ignore=shutil.ignore_patterns("*.png"))
    (scenes / "depth" / "000003.png").write_bytes(b"damaged")
    status, lines = shadowgan("cast", scenes, "-o", tmp_path / "second")
    assert (status, len(lines)) == (2, 1) and "000003.png" in lines[0]
    output_paths = sorted((tmp_path / "second").glob("*.png"))
    assert len(output_paths) == len(list((scenes / "noshadow").iterdir())) - 1
    for path in output_paths:
        assert np.abs(read_image(path).astype(int) - read_image(tmp_path / "first" / path.name)).mean() < 0.01


@pytest.mark.parametrize("directory", ["noshadow", "shadow", "light"])
def test_results_never_replace_a_sets_own_files(shadowgan, scene_set, directory):
    status, lines = shadowgan("cast", scene_set, "-o", scene_set / directory)
    assert status == 2 and "overwrite" in lines[0]


def test_the_shipped_model_beats_drawing_nothing_on_fresh_scenes(shadowgan, scene_set, tmp_path):
    assert shadowgan("cast", scene_set, "-o", tmp_path)[0] == 0
    gains = []
    for path in tmp_path.glob("*.png"):
        output, shadow_free, ground_truth = (
            read_image(p / path.name).astype(float) for p in (tmp_path, scene_set / "noshadow", scene_set / "shadow")
        )
        gains.append(10 * np.log10(np.mean((shadow_free - ground_truth) ** 2) / np.mean((output - ground_truth) ** 2)))
    assert np.median(gains) > 6


def test_the_light_output_reproduces_a_result_that_was_aimed_at_a_tip(shadowgan, scene):
    aimed = ["--shadow-tip", "300,210", "--horizon", "-50", "--light-output", "light.json"]
    assert shadowgan(*CAST[:4], *aimed, "-o", "a.png") == (0, [])
    assert shadowgan(*CAST[:4], "--light", "light.json", "-o", "b.png") == (0, [])
    assert (read_image("a.png")[200:215, 280:295] < scene.image[200:215, 280:295]).any()
    assert np.array_equal(read_image("a.png"), read_image("b.png"))
