import itertools
import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh

from tf_shadowgan.benchmark import inputs, measurement
from tf_shadowgan.benchmark.commands import CommandSuite
from tf_shadowgan.cli.app import run_command
from tf_shadowgan.core.errors import WorkerError
from tf_shadowgan.core.timing import measure_median_milliseconds

TINY_WORKLOAD = measurement.Workload(
    frame_sizes=((64, 48),),
    mesh_cases=(((64, 48), 200),),
    photo_sizes=((64, 48),),
    estimators=(),
    synthesis_sizes=((32, 32),),
    includes_applications=False,
)
EMPTY_WORKLOAD = measurement.Workload((), (), (), (), (), includes_applications=False)


def test_the_ball_rests_on_the_floor_in_the_middle_of_the_image():
    scene = inputs.make_room_scene((161, 121), orbit_radians=0.3)
    rows, columns = np.nonzero(scene.mask)
    pose, rays = scene.camera.pose, scene.camera.compute_ray_directions(columns, rows)
    for depth in (scene.object_near, scene.object_far):
        world = rays * depth[rows, columns, None] @ pose[:3, :3].T + pose[:3, 3]
        assert np.linalg.norm(world - (0, 0.2, 0), axis=1) == pytest.approx(0.2, abs=1e-3)
    assert pose @ (0, 0, scene.depth[60, 80], 1) == pytest.approx([0, 0, 0, 1], abs=1e-4)


def test_the_torus_is_closed_and_has_the_triangles_asked_for():
    mesh = inputs.make_torus_mesh(20_000)
    assert len(mesh.faces) == 20_000
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(4 * np.pi**2, rel=0.01)


def test_times_are_medians_on_the_given_clock():
    ticks = itertools.accumulate([0, 0.002, 0, 0.009, 0, 0.003])
    assert measure_median_milliseconds({"job": list}, 3, lambda: next(ticks)) == {"job": 3}


def test_json_covers_every_part(monkeypatch, capfd):
    monkeypatch.setattr(measurement, "QUICK_WORKLOAD", TINY_WORKLOAD)
    assert run_command(["benchmark", "--json", "--rounds", "1"]) == 0
    rows = json.loads(capfd.readouterr().out)["rows"]
    assert {row["group"].split(",")[0] for row in rows} == {
        "model",
        "cast",
        "insert",
        "live",
        "shadowgan cast",
        "shadowgan insert",
        "shadowgan live",
        "synth",
    }
    assert {row["name"] for row in rows if row["group"] == "model"} >= {"light", "shape", "file"}
    assert {row["unit"] for row in rows if row["name"] == "peak memory"} == {"MB"}
    assert all(row["value"] >= 0 for row in rows)


def test_the_table_takes_the_training_figures(monkeypatch, capfd):
    def benchmark_models(model, rounds):
        return {"paper, ms": 10.0 * rounds, "paper over shade": 6.5}

    monkeypatch.setattr(measurement, "QUICK_WORKLOAD", EMPTY_WORKLOAD)
    monkeypatch.setitem(sys.modules, "mobile_export.benchmark", SimpleNamespace(benchmark_models=benchmark_models))
    assert run_command(["benchmark", "--train", "--rounds", "2"]) == 0
    lines = [line.split() for line in capfd.readouterr().out.splitlines()]
    assert lines[-2:] == [["paper", "20.00", "ms"], ["paper", "over", "shade", "6.50", "times"]]


@pytest.mark.skipif(not (shutil.which("chromium") and shutil.which("npm")), reason="needs Chromium and Node.js")
def test_browser_rows_have_the_frame_and_light_signatures(monkeypatch, capfd):
    monkeypatch.setattr(measurement, "QUICK_WORKLOAD", EMPTY_WORKLOAD)
    assert run_command(["benchmark", "--json", "--browser", "--rounds", "1"]) == 0
    rows = json.loads(capfd.readouterr().out)["rows"]
    assert [row["name"] for row in rows if row["group"] == "model in Chromium"] == ["terms", "light"]
    assert rows[-1]["group"] == "shadowgan web, until it serves"


def test_a_bad_model_is_refused(shadowgan, tmp_path):
    status, [line] = shadowgan("benchmark", "--model", tmp_path / "absent.tflite")
    assert status == 2
    assert "absent.tflite" in line


def test_failed_command_is_reported_with_its_cause(tmp_path):
    commands = CommandSuite(tmp_path / "absent.tflite", round_count=1, use_cpu_time=False)
    with pytest.raises(WorkerError, match=r"shadowgan cast, 64 x 48: failed with exit status 2: .*absent\.tflite"):
        next(commands.measure_workload(TINY_WORKLOAD))
