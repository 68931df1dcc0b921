"""Reprojects depth and lighting maps from an earlier frame into a later frame's view."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ..core import tensors
from ..core.camera import Camera, get_image_size
from ..core.scene import Scene
from ..rendering.rays import normalize_vectors
from ..runtime.lighting import Lighting
from .frames import Frame

MAX_DEPTH_AGE_SECONDS = 1.0
"""How long a depth map substitutes for missing ones."""
MAP_TIME_CONSTANT_SECONDS = 0.1
"""Of the exponential smoothing of the lighting maps and the up vector."""
_REPROJECTED_DEPTH_SIDE_PIXELS = 160
_DEPTH_SUPERSAMPLING = 2
"""Source points per side of a reprojected pixel."""
_MIN_HOMOGENEOUS_W = 1e-3
_MAP_NAMES = ("real_objects", "real_shadows", "unlit")


class MissingDataFiller:
    """Fills in a frame's missing camera, pose or depth from the previous frames."""

    def __init__(self) -> None:
        self._previous_scene: Scene | None = None
        self._last_depth_frame: Frame | None = None

    def fill_frame(self, frame: Frame) -> Frame:
        scene, previous, depth_frame = frame.scene, self._previous_scene, self._last_depth_frame
        if previous and previous.camera:
            camera = scene.camera or previous.camera.scale_to_size(previous.size, scene.size)
            if camera.pose is None:
                camera = replace(camera, pose=previous.camera.pose)
            scene = replace(scene, camera=camera)
        self._previous_scene = scene
        if scene.depth is not None:
            self._last_depth_frame = replace(frame, scene=scene)
        elif (
            depth_frame
            and frame.time - depth_frame.time <= MAX_DEPTH_AGE_SECONDS
            and depth_frame.scene.size == scene.size
        ):
            scene = replace(scene, depth=_reproject_depth(depth_frame.scene, scene.camera_or_default))
        return replace(frame, scene=scene)


def _reproject_depth(source: Scene, camera: Camera) -> np.ndarray | None:
    """Splat the depth of `source` into a coarse z-buffer for `camera`. The model fills the remaining holes."""
    source_camera = source.camera_or_default
    if source.depth is None or source_camera.pose is None or camera.pose is None:
        return source.depth
    scale = min(_REPROJECTED_DEPTH_SIDE_PIXELS / max(source.depth.shape), 1)
    width, height = (math.ceil(side * scale) for side in get_image_size(source.depth))
    sample_size = _DEPTH_SUPERSAMPLING * width, _DEPTH_SUPERSAMPLING * height
    depth = cv2.resize(source.depth, sample_size, interpolation=cv2.INTER_NEAREST_EXACT)
    rows, columns = np.nonzero(depth)
    directions = source_camera.scale_to_size(source.size, sample_size).compute_ray_directions(columns, rows)
    source_points = directions * depth[rows, columns, None]

    relative_pose = np.linalg.inv(camera.pose) @ source_camera.pose
    points = source_points @ relative_pose[:3, :3].T + relative_pose[:3, 3]
    points = points[points[:, 2] > 0]
    pixels = np.rint(camera.scale_to_size(source.size, (width, height)).project_points(points))
    is_inside = ((pixels >= 0) & (pixels < (width, height))).all(axis=1)
    if not is_inside.any():
        return None
    z_buffer = np.full(width * height, np.inf, np.float32)
    np.minimum.at(z_buffer, pixels[is_inside].astype(int) @ (1, width), points[is_inside, 2].astype(np.float32))
    return np.where(z_buffer < np.inf, z_buffer, 0).reshape(height, width)


def project_cells(
    scene: Scene, inverse_depth: np.ndarray, projection: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the column and row in an earlier frame's grid for each cell of `scene`, and its depth there over here.

    `inverse_depth` is a square grid over the frame, and `projection` comes from `make_view_tensor`.
    """
    side = len(inverse_depth)
    fx, fy, cx, cy = tensors.make_intrinsics_tensor(scene.camera_or_default, scene.size)
    centres = (np.arange(side, dtype=np.float32) + 0.5) / side
    ray_x, ray_y = (centres - cx) / fx, (centres[:, None] - cy) / fy
    u, v, w = (
        (ray_x * by_x + constant) + ray_y * by_y + inverse_depth * by_inverse
        for by_x, by_y, constant, by_inverse in projection.tolist()
    )
    scale = (w > _MIN_HOMOGENEOUS_W) * np.float32(side) / np.maximum(w, _MIN_HOMOGENEOUS_W)
    offset = np.where(scale > 0, np.float32(0.5), np.float32(side))  # A cell behind that camera is outside its grid.
    return u * scale - offset, v * scale - offset, w


def measure_camera_motion(first_pose: np.ndarray, second_pose: np.ndarray) -> tuple[float, float]:
    """Return the rotation in radians and the translation in metres between two camera-to-world matrices."""
    cosine = (np.sum(first_pose[:3, :3] * second_pose[:3, :3]) - 1) / 2
    return math.acos(np.clip(cosine, -1, 1)), float(np.linalg.norm(second_pose[:3, 3] - first_pose[:3, 3]))


def blend_lighting(previous: Lighting, current: Lighting, scene: Scene, elapsed_seconds: float) -> Lighting:
    """Return `current`, which was estimated from `scene`, with its maps and up vector smoothed against flicker."""
    decay = math.exp(-abs(elapsed_seconds) / MAP_TIME_CONSTANT_SECONDS)
    previous_maps, current_maps = (
        np.dstack([getattr(lighting, name) for name in _MAP_NAMES]) for lighting in (previous, current)
    )
    # Unknown depth is treated as infinite.
    _, inverse_depth = tensors.compute_inverse_depth(tensors.make_depth_tensor(scene.depth, tensors.LIGHT_SIDE))
    x, y, _ = project_cells(scene, inverse_depth, previous.get_reprojection_from(scene.camera_or_default))
    reprojected_maps = cv2.remap(
        previous_maps, x, y, cv2.INTER_LINEAR, dst=current_maps.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )
    blended_maps = cv2.split(current_maps + (reprojected_maps - current_maps) * decay)
    previous_up = previous.get_up_for(scene.camera_or_default)
    up = normalize_vectors(current.up + (previous_up - current.up) * decay)
    return replace(current, up=up, **dict(zip(_MAP_NAMES, blended_maps, strict=True)))
