"""Tensor layouts, vectors and the pinhole camera, as small pure functions.

Maps are *planes* (B, H, W) and per-scene *scalars* are (B, 1, 1), so that the two broadcast along whole rows: LiteRT
is several times slower on a last axis of three. Camera axes are OpenCV's, positions are in the frame coordinates of
`core.tensors`, and cell i of n has its centre at (i + 0.5) / n.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from ..core.colour import LUMA_WEIGHTS
from .fusion import fuse_operators
from .precision import matmul_exact

Tensor = Any
type Tensors = dict[str, Tensor]
type Box = Sequence[Tensor]
"""Left, top, right and bottom, as scalars in frame coordinates."""

WHOLE_FRAME: Box = (0.0, 0.0, 1.0, 1.0)
DIVISION_EPSILON = 1e-12
_VALID_MASK_GAIN = 1e6
_MIN_BOX_SIDE = 1e-4  # frame coordinates
_TANGENT_REFERENCE = (0.0, 0.137, 1.0)
"""An arbitrary vector that is not parallel to a coordinate axis."""

serializable = keras.saving.register_keras_serializable("tf_shadowgan")


@serializable
class Geometry(keras.layers.Layer):
    """A weightless function of named tensors as a layer. It runs in float32 under any precision policy.

    The quantiser selects layers by `name`, so a stored name must not change when its function is renamed.
    """

    def __init__(self, function: Callable[..., Tensors], name: str | None = None) -> None:
        super().__init__(name=name or function.__name__, dtype="float32")
        self.function = function

    def call(self, inputs: Tensors) -> Tensors:
        return self.function(**inputs)

    def get_config(self) -> dict[str, Any]:
        return {"function": keras.saving.serialize_keras_object(self.function), "name": self.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Geometry":
        return cls(keras.saving.deserialize_keras_object(config["function"]), config["name"])


def make_named_inputs(shapes: Mapping[str, tuple[int, ...]]) -> Tensors:
    return {name: keras.Input(shape, name=name, dtype="float32") for name, shape in shapes.items()}


def select_tensors(tensors: Tensors, *names: str) -> Tensors:
    return {name: tensors[name] for name in names}


@dataclass(frozen=True)
class Vector3:
    """Vectors held as one tensor for each axis."""

    x: Tensor
    y: Tensor
    z: Tensor

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: "Vector3") -> "Vector3":
        return Vector3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vector3") -> "Vector3":
        return Vector3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: Tensor) -> "Vector3":
        return Vector3(self.x * factor, self.y * factor, self.z * factor)

    def map_axes(self, function: Callable[[Tensor], Tensor]) -> "Vector3":
        return Vector3(*map(function, self))

    def dot_product(self, other: "Vector3") -> Tensor:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross_product(self, other: "Vector3") -> "Vector3":
        return Vector3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def to_unit_length(self) -> "Vector3":
        return self * ops.rsqrt(self.dot_product(self) + DIVISION_EPSILON)

    def compute_tangent_basis(self) -> tuple["Vector3", "Vector3"]:
        """Return two unit vectors perpendicular to this unit vector and to each other. They vary smoothly with it."""
        tangent = self.cross_product(Vector3(*_TANGENT_REFERENCE)).to_unit_length()
        return tangent, self.cross_product(tangent)


LUMA_VECTOR = Vector3(*LUMA_WEIGHTS.tolist())


@fuse_operators
def compute_luma(image: Tensor) -> Tensor:
    """Convert RGB (B, H, W, 3) to a plane."""
    return ops.reshape(matmul_exact(image, LUMA_WEIGHTS[:, None]), (-1, *image.shape[1:3]))


def split_scalars(values: Tensor) -> list[Tensor]:
    """Split (B, N) into N scalars."""
    return ops.split(ops.reshape(values, (-1, values.shape[1], 1)), values.shape[1], axis=1)


def split_box(box: Tensor) -> Box:
    """Split (B, 4) into scalars. An empty or reversed box becomes a sliver, so that its size can be a divisor."""
    left, top, right, bottom = split_scalars(box)
    return left, top, ops.maximum(right, left + _MIN_BOX_SIDE), ops.maximum(bottom, top + _MIN_BOX_SIDE)


def stack_scalars(scalars: Sequence[Tensor]) -> Tensor:
    """Join N scalars into (B, N)."""
    return ops.reshape(ops.concatenate(list(scalars), axis=1), (-1, len(scalars)))


def stack_channels(planes: Sequence[Tensor]) -> Tensor:
    """Join planes into (B, H, W, C). The first has the full shape, and the others broadcast to it."""
    height, width = planes[0].shape[1:]
    # The converter would store a whole plane for each constant zero.
    zero = ops.clip(ops.stop_gradient(planes[0]), 0.0, 0.0)
    full_planes = [plane if tuple(plane.shape[1:]) == (height, width) else plane + zero for plane in planes]
    channels_first = ops.reshape(ops.concatenate(full_planes, axis=1), (-1, len(planes), height, width))
    return ops.transpose(channels_first, (0, 2, 3, 1))


def split_channels(image: Tensor) -> list[Tensor]:
    """Split (B, H, W, C) into C planes."""
    height, width, count = image.shape[1:]
    return ops.split(ops.reshape(ops.transpose(image, (0, 3, 1, 2)), (-1, count * height, width)), count, axis=1)


def transpose_plane(plane: Tensor) -> Tensor:
    return ops.transpose(plane, (0, 2, 1))


def reduce_sum(plane: Tensor) -> Tensor:
    return ops.sum(plane, axis=(1, 2), keepdims=True)


def reduce_max(plane: Tensor) -> Tensor:
    return ops.max(plane, axis=(1, 2), keepdims=True)


def reduce_mean(plane: Tensor, weights: Tensor | None = None) -> Tensor:
    if weights is None:
        return ops.mean(plane, axis=(1, 2), keepdims=True)
    return reduce_sum(plane * weights) / (reduce_sum(weights) + DIVISION_EPSILON)


def clip_to_unit(values: Tensor) -> Tensor:
    return ops.clip(values, 0.0, 1.0)


def mix_linear(start: Tensor, end: Tensor, fraction: Tensor) -> Tensor:
    """Return `start` at a `fraction` of 0, and `end` at 1."""
    return start + (end - start) * fraction


def compute_valid_mask(values: Tensor) -> Tensor:
    """Return 1 where `values` is positive and 0 elsewhere. It uses no comparison, since XNNPACK supports none."""
    return clip_to_unit(values * _VALID_MASK_GAIN)


def get_cell_centres(count: int) -> np.ndarray:
    return (np.arange(count, dtype=np.float32) + 0.5) / count


def make_grid(box: Box, side: int) -> tuple[Tensor, Tensor]:
    """Return the frame coordinates u (B, 1, side) and v (B, side, 1) of the cells of `box`."""
    left, top, right, bottom = box
    centres = ops.convert_to_tensor(get_cell_centres(side))
    columns, rows = ops.reshape(centres, (1, 1, side)), ops.reshape(centres, (1, side, 1))
    return mix_linear(left, right, columns), mix_linear(top, bottom, rows)


class PinholeCamera:
    """Converts between frame coordinates and camera space. `intrinsics` (B, 4) are in frame coordinates."""

    def __init__(self, intrinsics: Tensor) -> None:
        self.fx, self.fy, self.cx, self.cy = split_scalars(intrinsics)

    def compute_rays(self, u: Tensor, v: Tensor) -> Vector3:
        """Return ray directions with z = 1."""
        return Vector3((u - self.cx) / self.fx, (v - self.cy) / self.fy, 1.0)

    def unproject_points(self, u: Tensor, v: Tensor, depth: Tensor) -> Vector3:
        rays = self.compute_rays(u, v)
        return Vector3(rays.x * depth, rays.y * depth, depth)

    def project_points(self, points: Vector3) -> Vector3:
        """Return (u, v, 1 / depth). A straight line in camera space is straight in these coordinates too."""
        inverse = 1.0 / points.z
        return Vector3(points.x * inverse * self.fx + self.cx, points.y * inverse * self.fy + self.cy, inverse)

    def compute_extent(self, box: Box) -> tuple[Tensor, Tensor]:
        """Return the width and height of `box` at depth 1."""
        return (box[2] - box[0]) / self.fx, (box[3] - box[1]) / self.fy

    def compute_normals(self, box: Box, inverse_depth: Tensor, kernel_radius: int = 1) -> Vector3:
        """Return unit normals that face the camera, from the slope of `inverse_depth`, which covers `box`.

        On a plane, inverse depth is linear in the ray direction, and its coefficients are the normal.
        """
        side = inverse_depth.shape[1]
        rays, (width, height) = self.compute_rays(*make_grid(box, side)), self.compute_extent(box)
        slope_matrix = _make_slope_matrix(side, kernel_radius)
        slope_x = matmul_exact(inverse_depth, slope_matrix) / width
        slope_y = transpose_plane(matmul_exact(transpose_plane(inverse_depth), slope_matrix)) / height
        return Vector3(-slope_x, -slope_y, slope_x * rays.x + slope_y * rays.y - inverse_depth).to_unit_length()


def _make_slope_matrix(side: int, kernel_radius: int) -> np.ndarray:
    """Return the matrix that gives each cell's least-squares slope along a row. It is one-sided at the border."""
    offsets = np.arange(side)[:, None] - np.arange(side)
    is_neighbour = np.abs(offsets) <= kernel_radius
    centred_offsets = (offsets - (offsets * is_neighbour).sum(0) / is_neighbour.sum(0)) * is_neighbour
    return (centred_offsets / (centred_offsets**2).sum(0) * side).astype(np.float32)
