"""The `evaluate` command and its baselines. No test depends on the quality of the shipped model."""

import csv
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from tf_shadowgan import read_image, write_image
from tf_shadowgan.core.shadow_metrics import score_shadow
from tf_shadowgan.evaluation.cases import EvaluationDataset
from tf_shadowgan.evaluation.keras_model import add_batch_axis, remove_batch_axis
from tf_shadowgan.evaluation.lpips import Lpips
from tf_shadowgan.evaluation.methods import MethodSet
from tf_shadowgan.evaluation.metrics import METRICS
from tf_shadowgan.io.scene_sets import SceneSet
from tf_shadowgan.models.mobile import Mobile
from tf_shadowgan.runtime.model import SHIPPED_MODEL_PATH

pytestmark = pytest.mark.usefixtures("vgg_path")


def copy_scenes(source_directory, target_directory, names):
    """Copy the first scenes under the new `names`, without the split lists."""
    for old_name, new_name in zip(SceneSet(source_directory).names, names, strict=False):
        for path in source_directory.glob(f"*/{old_name}.*"):
            (target_directory / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target_directory / path.parent.name / f"{new_name}{path.suffix}")
    return target_directory


def read_report(directory):
    """Return the CSV's rows, the JSON summary, and the page's tags and text nodes."""
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((directory / "report.html").read_text("utf-8"))
    rows = list(csv.DictReader((directory / "scores.csv").read_text("utf-8").splitlines()))
    return rows, json.loads((directory / "summary.json").read_text("utf-8")), tags, texts


def test_lpips_is_the_weighted_difference_of_unit_features(tiny_vgg):
    red, green = (np.tile(np.uint8(colour), (16, 16, 1)) for colour in ((255, 0, 0), (0, 255, 0)))
    lpips = Lpips()
    assert [len(weights) for weights in lpips.channel_weights] == [64, 128, 256, 512, 512]
    weight_sums = [weights.sum() for weights in lpips.channel_weights]
    assert weight_sums == pytest.approx([6.926, 8.858, 17.515, 51.521, 47.035], abs=1e-3)
    expected = sum(weights[:2].sum() for weights in lpips.channel_weights)
    assert lpips([red, red - red // 4, green], red) == pytest.approx([0, 0, expected], abs=1e-5)


def test_bare_trace_equals_untrained_networks_with_the_models_light_and_shape(scene_set, caster, monkeypatch):
    dataset = EvaluationDataset(SceneSet(scene_set), inputs="paper")
    case = dataset.read_case(dataset.names[0])
    predictions = MethodSet().predict_images(case)
    untrained_networks, run_trained = Mobile(), caster.model.run_signature

    def run_signature(signature, inputs):
        if signature != "terms":
            return run_trained(signature, inputs)
        return remove_batch_axis(untrained_networks.terms(add_batch_axis(inputs)))  # Eager, to round alike.

    monkeypatch.setattr(caster.model, "run_signature", run_signature)
    expected = case.restore_object_pixels(caster.cast_scene(case.scene).image)
    assert np.array_equal(predictions["bare trace"].image, expected)
    assert not np.array_equal(expected, case.shadow_free_image)
    assert predictions["bare trace"].light_direction == predictions["mobile.tflite"].light_direction


def test_photo_tip_gives_the_shadow_tip_and_withholds_the_light(scene_set, tmp_path):
    root = copy_scenes(scene_set, tmp_path, "a")
    (root / "shadow_tip").mkdir()
    (root / "shadow_tip/a.json").write_text('{"shadow_tip": [20, 90]}')
    case = EvaluationDataset(SceneSet(root), inputs="photo-tip").read_case("a")
    assert (case.scene.light.shadow_tip, case.scene.light.direction, case.scene.depth) == ((20, 90), None, None)
    assert case.light_direction == SceneSet(root).read_scene("a").light.direction


@pytest.mark.parametrize(
    ("inputs", "depth_kind", "expected_fields"),
    [
        ("all", "depth", "camera pose object_near object_far light"),
        ("lit", "depth_sensor", "camera pose object_near object_far light"),
        ("ar", "depth_sensor", "camera pose object_near object_far"),
        ("paper", "depth", "camera"),
        ("photo", None, ""),
    ],
)
def test_condition_gives_only_its_inputs(scene_set, inputs, depth_kind, expected_fields):
    scenes = SceneSet(scene_set)
    name = scenes.names[0]
    case = EvaluationDataset(scenes, inputs=inputs).read_case(name)
    full_scene = scenes.read_scene(name, depth_kind or "depth")
    fields = {field: getattr(case.scene, field) for field in ("camera", "object_near", "object_far", "light")}
    fields["pose"] = case.scene.camera_or_default.pose
    assert {field for field, value in fields.items() if value is not None} == set(expected_fields.split())
    assert np.array_equal(case.scene.depth, full_scene.depth if depth_kind else None)
    assert case.light_direction == (None if "light" in expected_fields else full_scene.light.direction)
    unshaded_image = np.where(full_scene.mask[..., None] > 127, 128, full_scene.image)
    assert np.array_equal(case.scene.image, unshaded_image if inputs == "ar" else full_scene.image)
    assert np.array_equal(case.restore_object_pixels(case.scene.image), full_scene.image)


def test_split_defaults_to_test_if_it_exists(scene_set, tmp_path):
    for split, list_name in ((None, "test.txt"), ("val", "val.txt")):
        assert EvaluationDataset(SceneSet(scene_set), split).names == (scene_set / list_name).read_text().split()
    assert len(EvaluationDataset(SceneSet(scene_set), "all").names) == 20
    assert EvaluationDataset(SceneSet(copy_scenes(scene_set, tmp_path, "ab"))).names == ["a", "b"]


def test_report_scores_the_output_of_cast(scene_set, tmp_path, shadowgan, caster, tiny_vgg):
    assert shadowgan("evaluate", scene_set, "--inputs", "paper", "-o", tmp_path / "out") == (0, [])
    rows, summary, tags, _ = read_report(tmp_path / "out")
    dataset = EvaluationDataset(SceneSet(scene_set), inputs="paper")
    methods = ["nothing", "bare trace", "mobile.tflite"]
    expected_keys = [(name, method) for name in dataset.names for method in methods]
    assert [(row["scene"], row["method"]) for row in rows] == expected_keys
    assert tags.count("img") == len(METRICS) + 2 * 4 and list(summary["methods"]) == methods

    name, (baseline_row, _, model_row) = dataset.names[0], summary["rows"][:3]
    scene, result = dataset.scene_set.read_scene(name), caster.cast_scene(dataset.read_case(name).scene)
    ground_truth, predicted = (
        np.where(scene.mask[..., None] > 0, scene.image, image)
        for image in (read_image(scene_set / "shadow" / f"{name}.png"), result.image)
    )
    psnr = peak_signal_noise_ratio(ground_truth, predicted)
    assert model_row["psnr"] == float(rows[2]["psnr"]) == pytest.approx(psnr)
    assert model_row["ssim"] == pytest.approx(structural_similarity(ground_truth, predicted, channel_axis=2))
    assert model_row["gain"] == pytest.approx(psnr - peak_signal_noise_ratio(ground_truth, scene.image))
    shadow_scores = score_shadow(predicted, ground_truth, scene.image, scene.mask)
    assert "iou" in shadow_scores and shadow_scores.items() <= model_row.items()
    assert (baseline_row["match"], baseline_row["iou"], baseline_row["edge"]) == (0, 0, None)
    cosine = np.dot(result.light.direction, scene.light.direction)
    assert np.cos(np.radians(model_row["light_degrees"])) == pytest.approx(cosine)
    assert (baseline_row["gain"], baseline_row["ber"], baseline_row["light_degrees"]) == (0, 0.5, None)
    assert baseline_row["lpips"] >= 0
    assert model_row["receiver"] == json.loads((scene_set / "about" / f"{name}.json").read_text())["receiver"]


def test_invalid_scenes_are_reported_and_special_characters_are_escaped(scene_set, tmp_path, shadowgan):
    special_name = "=1+1,<i>椅子"
    scenes = copy_scenes(scene_set, tmp_path / "set", [special_name, "b", "c", "cut", "small", "unpaired"])
    (scenes / "shadow/cut.png").write_bytes(b"\x89PNG")
    write_image(scenes / "shadow/small.png", np.zeros((48, 64, 3), np.uint8))
    (scenes / "shadow/unpaired.png").unlink()
    models = [shutil.copy(SHIPPED_MODEL_PATH, tmp_path / name) for name in ("<i>$^$椅.tflite", "nothing")]
    options = [argument for model in models for argument in ("--model", model)]
    status, errors = shadowgan("evaluate", scenes, *options, "--no-lpips", "-o", tmp_path / "out")
    rows, summary, tags, texts = read_report(tmp_path / "out")
    assert status == 2 and list(summary["failures"]) == ["cut", "small", "unpaired"]
    assert all(name in error for name, error in zip(summary["failures"], errors, strict=True))
    assert list(summary["methods"]) == ["nothing", "bare trace", models[0].name, str(models[1])]
    assert (len(rows), rows[0]["scene"], rows[0]["lpips"]) == (12, f"'{special_name}", "")
    assert summary["rows"][0]["scene"] == special_name
    assert "i" not in tags and models[0].name in texts
    assert summary["mann_whitney"][-1]["metrics"]["ssim"]["p"] == 1
    ious = {row["scene"]: row["iou"] for row in summary["rows"][2::4]}
    assert [text for text in texts if text in ious] == sorted(ious, key=ious.get, reverse=True)


@pytest.mark.parametrize(
    ("arguments", "removed_directory", "expected_message"),
    [
        ("", "", "--no-lpips"),
        ("--split val", "", "has no val scenes"),
        ("--inputs ar", "depth_sensor", "depth_sensor/"),
        ("", "shadow", "shadow/"),
        ("--model absent.tflite", "", "absent.tflite"),
        ("--model m.tflite --model m.tflite", "", "twice"),
        ("-o m.tflite/out", "", "not a writable directory"),
        ("-o set/camera", "", "would overwrite"),
    ],
)
def test_invalid_call_writes_nothing(
    scene_set, tmp_path, shadowgan, monkeypatch, arguments, removed_directory, expected_message
):
    monkeypatch.chdir(tmp_path)
    copy_scenes(scene_set, tmp_path / "set", ["summary"])
    shutil.copy(SHIPPED_MODEL_PATH, "m.tflite")
    if removed_directory:
        shutil.rmtree(f"set/{removed_directory}")
    paths_before = set(tmp_path.rglob("*"))
    status, (error,) = shadowgan("evaluate", "set", "-o", "out", *arguments.split())
    assert status == 2 and expected_message in error and set(tmp_path.rglob("*")) == paths_before
