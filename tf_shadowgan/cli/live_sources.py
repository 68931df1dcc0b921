"""Opens the source of the command `live`, and checks the options that apply to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import InputError
from ..io.alignment import RasterOrientation
from ..io.masks import MaskForeground
from ..io.scene_sets import SceneSet
from ..live import Frame, camera_frames, read_video_frames, recording_frames, set_frames
from ..live.frames import DEFAULT_FPS, ErrorHandler
from ..live.recordings import RECORDING_DESCRIPTION, find_recording_format, realsense
from ..live.video_source import VIDEO_SUFFIXES
from .console import require_extra, suppress_output
from .options import parse_numbers

CAMERA_SOURCE = "realsense"
_CONVENTION_NAMES = ("mask_foreground", "mask_orientation", "depth_orientation")
_CAMERA_SETTING_LIMIT = 10_000
"""Exclusive upper bound of a camera's width, height and frame rate."""


@dataclass(frozen=True)
class SourceOptions:
    has_mesh: bool
    mask: Path | None
    fps: float | None
    size: str | None
    depth_scale: float | None
    mask_foreground: MaskForeground | None
    mask_orientation: RasterOrientation | None
    depth_orientation: RasterOrientation | None


@dataclass(frozen=True)
class FrameSource:
    frames: Iterator[Frame]
    input_paths: list[Path] = field(default_factory=list)
    scene_set: SceneSet | None = None


def open_source(source: str, options: SourceOptions, on_error: ErrorHandler) -> FrameSource:
    path = Path(source)
    if source == CAMERA_SOURCE:
        _check_options(source, "a camera", options, "fps", "size")
        return FrameSource(_open_camera(options))
    if recording_format := find_recording_format(path):
        _check_options(source, "a recording", options, "fps")
        if recording_format is not realsense:
            return FrameSource(recording_frames(path, options.fps, on_error), list(path.iterdir()))
        _require_realsense()
        with suppress_output():  # The SDK logs its own message about a damaged recording.
            return FrameSource(recording_frames(path, options.fps), [path])
    if path.is_dir():
        scene_set = SceneSet(path, options.depth_scale, **{name: getattr(options, name) for name in _CONVENTION_NAMES})
        _check_options(source, "a scene set", options, "fps", "depth_scale", *_CONVENTION_NAMES, has_masks=True)
        if not options.has_mesh and not scene_set.has_file("mask"):
            raise InputError(f"{source}: has no masks in mask/; add them, or give --mesh, --at and --height")
        return FrameSource(set_frames(scene_set, options.fps or DEFAULT_FPS, on_error), scene_set=scene_set)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        if options.has_mesh == bool(options.mask):
            raise InputError(f"{source}: needs one object; give either --mask VIDEO, or --mesh, --at and --height")
        _check_options(source, "a video", options, "mask", "mask_foreground", has_masks=True)
        return FrameSource(read_video_frames(path, options.mask, options.mask_foreground), [path, options.mask or path])
    cause = "is not a frame source" if path.exists() else "no such file or directory"
    raise InputError(
        f"{source}: {cause}; give a video ({', '.join(VIDEO_SUFFIXES)}), a scene set, "
        f"{RECORDING_DESCRIPTION}, or {CAMERA_SOURCE}"
    )


def _check_options(
    source: str, description: str, options: SourceOptions, *supported_names: str, has_masks: bool = False
) -> None:
    for name in ("mask", "fps", "size", "depth_scale", *_CONVENTION_NAMES):
        if getattr(options, name) is not None and name not in supported_names:
            raise InputError(f"{source}: --{name.replace('_', '-')} does not apply to {description}; omit it")
    if not options.has_mesh and not has_masks:
        raise InputError(f"{source}: contains no virtual object; give --mesh, --at and --height")


def _require_realsense() -> None:
    try:
        with require_extra("realsense"):
            import pyrealsense2  # noqa: F401
    except ImportError as error:
        raise InputError(f"pyrealsense2 does not load ({error}); on Debian, run: apt install libusb-1.0-0") from error


def _open_camera(options: SourceOptions) -> Iterator[Frame]:
    _require_realsense()
    width, height = parse_numbers("--size", options.size or "0,0", "W,H")
    fps = options.fps or DEFAULT_FPS
    if not all(0 <= number < _CAMERA_SETTING_LIMIT and number % 1 == 0 for number in (width, height, fps)):
        raise InputError("a camera's --size and --fps must be whole numbers, such as 1280,720 and 30")
    return camera_frames((int(width), int(height)), int(fps))
