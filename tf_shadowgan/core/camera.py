"""A pinhole camera in OpenCV's axes: x right, y down, z forward."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError

type Size = tuple[int, int]
"""Width and height in pixels."""

DEFAULT_FOV_DEGREES = 60.0
"""The field of view across the longer side of an image whose camera is unknown."""
_ORTHONORMALITY_TOLERANCE = 0.01


def get_image_size(pixels: np.ndarray) -> Size:
    """Return the width and height of an array of shape (H, W, ...)."""
    return pixels.shape[1], pixels.shape[0]


@dataclass(frozen=True, eq=False)
class Camera:
    """Intrinsics in pixels, where (0, 0) is the centre of the top-left pixel.

    `pose` is a 4 x 4 camera-to-world matrix in metres, with world +Y up.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    pose: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not (0 < self.fx < math.inf and 0 < self.fy < math.inf):
            raise InputError(f"the focal length must be positive and finite. Received: fx={self.fx}, fy={self.fy}")
        if not (math.isfinite(self.cx) and math.isfinite(self.cy)):
            raise InputError(f"the principal point must be finite. Received: cx={self.cx}, cy={self.cy}")
        if self.pose is not None:
            object.__setattr__(self, "pose", _validate_pose(self.pose))

    @classmethod
    def from_fov(cls, size: Size, fov: float | None = None) -> "Camera":
        """Return a centred camera with a horizontal field of view of `fov` degrees, or with the default one."""
        if fov is not None and not 0 < fov < 180:
            raise InputError(f"`fov`, the field of view, must be between 0 and 180 degrees. Received: {fov}")
        span_pixels = max(size) if fov is None else size[0]
        focal_length = span_pixels / 2 / math.tan(math.radians(fov or DEFAULT_FOV_DEGREES) / 2)
        return cls(focal_length, focal_length, (size[0] - 1) / 2, (size[1] - 1) / 2)

    @property
    def up(self) -> np.ndarray | None:
        """The world's up vector in camera space, if the pose is known."""
        return None if self.pose is None else self.pose[1, :3]

    def scale_to_size(self, old_size: Size, new_size: Size) -> "Camera":
        """Return the camera for the same view at another resolution."""
        scale_x, scale_y = new_size[0] / old_size[0], new_size[1] / old_size[1]
        cx, cy = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return Camera(self.fx * scale_x, self.fy * scale_y, cx, cy, self.pose)

    def compute_ray_directions(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the directions (..., 3) through pixels. They have z = 1, so that a ray's parameter is depth."""
        x, y = (columns - self.cx) / self.fx, (rows - self.cy) / self.fy
        directions = np.ones((*np.broadcast(x, y).shape, 3), np.float32)
        directions[..., 0], directions[..., 1] = x, y
        return directions

    def project_points(self, points: np.ndarray) -> np.ndarray:
        """Return the pixels (..., 2) of camera-space `points` (..., 3) in front of the camera."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {name: float(getattr(self, name)) for name in ("fx", "fy", "cx", "cy")}
        return fields if self.pose is None else {**fields, "pose": self.pose.round(6).tolist()}


def _validate_pose(pose: Any) -> np.ndarray:
    matrix = np.asarray(pose, np.float64)
    if matrix.shape == (4, 4) and np.isfinite(matrix).all():
        if np.abs(matrix[3] - (0, 0, 0, 1)).max() > _ORTHONORMALITY_TOLERANCE:
            raise InputError(
                f"the pose's last row must be 0 0 0 1; transpose a column-major matrix. Received: {matrix[3].tolist()}"
            )
        rotation = matrix[:3, :3]
        if np.abs(rotation @ rotation.T - np.eye(3)).max() <= _ORTHONORMALITY_TOLERANCE:
            return matrix
    raise InputError("the pose must be a 4 x 4 camera-to-world matrix of a rotation and a translation")
