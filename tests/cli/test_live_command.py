import http.client
import io
import json
import shutil
import signal
from urllib.parse import urlsplit

import av
import numpy as np
import pytest
import trimesh
from PIL import ExifTags, Image

from tf_shadowgan import InputError, read_image, write_image
from tf_shadowgan.benchmark.inputs import make_room_scene
from tf_shadowgan.cli.app import run_command
from tf_shadowgan.io.depth import write_depth
from tf_shadowgan.io.json_files import write_json
from tf_shadowgan.live import Frame, LiveCaster
from tf_shadowgan.live.preview import PreviewSink

SIZE, FRAME_COUNT, LIGHT = (161, 121), 5, "-0.6,-0.8,0"


@pytest.fixture
def clip(tmp_path):
    root = tmp_path / "clip"
    for index in range(FRAME_COUNT):
        scene = make_room_scene(SIZE, 0.02 * index)
        write_image(root / f"noshadow/{index}.png", scene.image)
        write_image(root / f"mask/{index}.png", scene.mask)
        write_json(root / f"camera/{index}.json", scene.camera.to_json())
        for directory in ("depth", "object_near", "object_far"):
            write_depth(root / f"{directory}/{index}.png", getattr(scene, directory))
    return root


def decode_video(path):
    with av.open(path) as video:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode()]


def test_a_set_gives_each_frame_with_its_light_and_reports_the_rate(clip, tmp_path, capfd):
    write_depth(clip / "depth/1.png", np.zeros(SIZE[::-1]))
    (clip / "depth/2.png").unlink()
    assert run_command(["live", str(clip), f"--light={LIGHT}", "--strength", "0.6", "-o", str(tmp_path / "out")]) == 0
    assert f"{FRAME_COUNT} frames at" in capfd.readouterr().out
    for index in range(FRAME_COUNT):
        before, after = (read_image(directory / f"{index}.png") for directory in (clip / "noshadow", tmp_path / "out"))
        covered = read_image(clip / f"mask/{index}.png") == 255
        assert np.array_equal(after[covered], before[covered])
        assert after.sum() < before.sum()
        assert json.loads((tmp_path / f"out/{index}.json").read_text())["direction"] == pytest.approx([-0.6, -0.8, 0])


def test_the_video_is_h264_for_browsers_with_the_frames_colours_and_times(shadowgan, clip, tmp_path):
    path = tmp_path / "out.mp4"
    assert shadowgan("live", clip, "--fps", 10, "-o", path) == shadowgan(
        "live", clip, "--fps", 10, "-o", tmp_path / "out"
    )
    with av.open(path) as video:
        stream = video.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 162, 122)
        assert stream.average_rate == 10
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    times, images = zip(*decode_video(path), strict=True)
    assert times == pytest.approx(np.arange(FRAME_COUNT) / 10)
    error = images[0][:-1, :-1].astype(int) - read_image(tmp_path / "out/0.png")
    assert np.abs(error).mean() < 4
    assert np.abs(error[47:53, 77:83].mean(axis=(0, 1))).max() < 4  # the red ball shows a wrong colour matrix


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_video_so_far(shadowgan, clip, tmp_path, monkeypatch, number):
    play = LiveCaster.play

    def play_until_signal(self, frames):
        for index, pair in enumerate(play(self, frames)):
            if index == 3:
                signal.raise_signal(number)
            yield pair

    monkeypatch.setattr(LiveCaster, "play", play_until_signal)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    assert shadowgan("live", clip, "-o", tmp_path / "out.mp4")[0] == 130
    assert len(decode_video(tmp_path / "out.mp4")) == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip", "out.mp4"]


def test_a_bad_frame_is_reported_and_the_others_are_kept(shadowgan, clip, tmp_path):
    (clip / "noshadow/1.png").write_bytes(b"damaged")
    status, [line] = shadowgan("live", clip, "--seconds", 0.11, "-o", tmp_path / "out.mp4")
    assert status == 2
    assert "1.png" in line
    assert [time for time, _ in decode_video(tmp_path / "out.mp4")] == pytest.approx([0, 2 / 30, 3 / 30])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("clip", "--preview"),
        ("clip -o out --fps 0", "--fps"),
        ("clip -o out --mesh box.ply", "given together"),
        ("clip -o out.mp4 --mesh box.ply --at 500,5 --height 1", "outside"),
        ("clip -o out.avi", "MP4"),
        ("clip -o clip/mask", "overwrite"),
        ("clip -o box.ply/out.mp4", "cannot be written"),
        ("bare -o out", "no masks"),
        ("bare -o out --mesh box.ply --at 80,80", "--height"),
        ("absent -o out", "no such file or directory"),
        ("box.ply -o out", "not a frame source"),
        ("take.db3 -o out", "--mesh"),
    ],
)
def test_an_invalid_call_is_rejected_and_writes_nothing(shadowgan, clip, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    trimesh.creation.box().export("box.ply")
    shutil.copytree(clip / "noshadow", "bare/noshadow")
    before = set(tmp_path.rglob("*"))
    status, [line] = shadowgan("live", *arguments.split())
    assert status == 2
    assert cause in line
    assert set(tmp_path.rglob("*")) == before


def test_the_preview_serves_the_newest_frame_at_its_own_address_alone(caster):
    sink, scene = PreviewSink(), make_room_scene(SIZE)
    url, result = urlsplit(sink.url), caster.cast_scene(scene)

    def request_path(path):
        connection = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
        connection.request("GET", path)
        return connection.getresponse()

    try:
        assert url.hostname == "127.0.0.1"
        assert [request_path(path).status for path in ("/", "/frames")] == [404, 404]
        assert b'src="frames"' in request_path(url.path).read()
        with pytest.raises(InputError, match="`port`"):
            PreviewSink(url.port)
        sink.write(Frame(scene, 0), result)
        stream = request_path(f"{url.path}frames")
    finally:
        sink.close()
    jpeg = stream.read().split(b"\r\n\r\n", 1)[1]
    assert np.abs(np.array(Image.open(io.BytesIO(jpeg)), int) - result.image).mean() < 3


def test_orientation_options_apply_to_a_set(shadowgan, clip, tmp_path):
    for path in list(clip.glob("*/[1-9].*")):
        path.unlink()
    assert shadowgan("live", clip, f"--light={LIGHT}", "-o", tmp_path / "upright")[0] == 0
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.open(clip / "noshadow/0.png").rotate(180).save(clip / "noshadow/0.png", exif=exif)
    Image.open(clip / "depth/0.png").rotate(180).save(clip / "depth/0.png")
    orientations = ["--mask-orientation", "upright", "--depth-orientation", "stored"]
    assert shadowgan("live", clip, f"--light={LIGHT}", *orientations, "-o", tmp_path / "rotated")[0] == 0
    assert np.array_equal(read_image(tmp_path / "rotated/0.png"), read_image(tmp_path / "upright/0.png"))
