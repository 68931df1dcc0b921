import subprocess
import sys

import numpy as np

from tf_shadowgan import read_image


def test_demo_shows_each_scene_before_and_after_and_logs_nothing(tmp_path):
    command = [sys.executable, "-m", "tf_shadowgan", "demo", "-o", tmp_path]
    assert subprocess.run(command, check=True, capture_output=True).stderr == b""
    paths = sorted(tmp_path.iterdir())
    assert [path.name for path in paths] == ["curve.png", "stairs.png", "wall.png"]
    for path in paths:
        before, after = np.hsplit(read_image(path).astype(int), 2)
        assert (after <= before).all() and 0.005 < (before - after > 25).mean() < 0.1


def test_demo_rejects_a_file_as_its_output_directory(assert_rejected, scene):
    assert_rejected(["demo", "-o", "image.png"], ["image.png: is a file"])
