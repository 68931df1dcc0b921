"""Gathering, resampling, blurring and hole filling of planes (B, H, W)."""

import keras
import numpy as np
from keras import ops

from . import geometry as g
from .fusion import fuse_operators
from .geometry import WHOLE_FRAME, Box, Tensor
from .precision import matmul_exact

TRIWEIGHT_RADIUS_SIGMAS = 3.0
_TRIWEIGHT_PEAK = 35 / 96
_BLUR_EXTENT_SIGMAS = 5
_MAX_SQUARED_SIGMAS = 50
"""Bounds the Gaussian's exponent, so that no weight is denormal."""
_FILL_FALLBACK_WEIGHT = 0.003


def to_batch_index(position: Tensor, count: int) -> Tensor:
    """Round down `position` (B, ...) within each scene's `count` entries, and index the whole batch's entries."""
    index = ops.cast(position, "int32")
    if position.shape[0] == 1:
        return index
    starts = ops.arange(ops.shape(position)[0], dtype="int32") * count
    return index + ops.reshape(starts, (-1,) + (1,) * (len(position.shape) - 1))


def gather_rows(table: Tensor, index: Tensor) -> Tensor:
    """Return the entries of `table` at `index` along its first axis."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        # `ops.take` adds three operators for negative indices, which cost more than the gather.
        return tf.gather(table, index)
    return ops.take(table, index, axis=0)


def gather_values(plane: Tensor, index: Tensor) -> Tensor:
    return gather_rows(ops.reshape(plane, (-1,)), index)


def gather_from_planes(planes: list[Tensor], index: Tensor) -> list[Tensor]:
    """Apply `gather_values` to several planes of one shape. LiteRT's cost is per index, so it is one operator."""
    count, shape = len(planes), (-1, *index.shape[1:])
    table = ops.transpose(ops.reshape(ops.concatenate(planes, axis=0), (count, -1)))
    gathered = ops.transpose(gather_rows(table, ops.reshape(index, (-1,))))
    return [ops.reshape(values, shape) for values in ops.split(gathered, count, axis=0)]


@fuse_operators
def compute_slab_distance(slab_centre: Tensor, slab_radius: Tensor, index: Tensor, inverse_depth: Tensor) -> Tensor:
    """Return the distance in inverse depth from the slab's cells at `index`; negative inside the slab."""
    centre, radius = gather_from_planes([slab_centre, slab_radius], index)
    return ops.abs(inverse_depth - centre) - radius


def find_nearest_index(u: Tensor, v: Tensor, side: int) -> Tensor:
    """Return the index, for `gather_values`, of the cell at (u, v) in a square plane."""
    x, y = (ops.clip(coordinate * side, 0.0, side - 0.5) for coordinate in (u, v))
    return to_batch_index(ops.floor(y) * side + x, side * side)


def _split_cell_and_fraction(coordinate: Tensor, side: int) -> tuple[Tensor, Tensor]:
    position = ops.clip(coordinate * side - 0.5, 0.0, side - 1.001)
    cell = ops.floor(position)
    return cell, position - cell


@fuse_operators
def sample_bilinear(plane: Tensor, u: Tensor, v: Tensor, first_row: Tensor = 0.0) -> Tensor:
    """Return the values at (u, v), clamped at the border. `first_row` selects one of several stacked squares."""
    row_count, side = plane.shape[1:]
    (x, x_fraction), (y, y_fraction) = _split_cell_and_fraction(u, side), _split_cell_and_fraction(v, side)
    flat = ops.reshape(plane, (-1, row_count * side))
    corners = [flat[:, start : start + (row_count - 1) * side - 1] for start in (0, 1, side, side + 1)]
    index = to_batch_index((y + first_row) * side + x, corners[0].shape[1])
    top_left, top_right, bottom_left, bottom_right = gather_from_planes(corners, index)
    top, bottom = g.mix_linear(top_left, top_right, x_fraction), g.mix_linear(bottom_left, bottom_right, x_fraction)
    return g.mix_linear(top, bottom, y_fraction)


def resample_box(plane: Tensor, box: Box, side: int) -> Tensor:
    """Interpolate `box` of `plane` at (side, side), bilinearly. Whole rows are gathered, then whole columns."""
    zero = plane[:, :1, :1] * 0.0
    u, v = g.make_grid(box, side)
    for coordinate in (v + zero, g.transpose_plane(u + zero)):
        line_count, line_length = plane.shape[1:]
        cell, fraction = _split_cell_and_fraction(coordinate, line_count)
        lines, cell = ops.reshape(plane, (-1, line_length)), ops.reshape(cell, (-1, side))
        before, after = (gather_rows(lines, to_batch_index(cell + step, line_count)) for step in (0.0, 1.0))
        plane = g.transpose_plane(g.mix_linear(before, after, fraction))
    return plane


@fuse_operators
def sample_image_grid(image: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """Interpolate `image` (B, H, W, C) at a grid from `make_grid`, as `resample_box` would each of its channels."""
    height, width, channel_count = image.shape[1:]
    (x, x_fraction), (y, y_fraction) = _split_cell_and_fraction(u, width), _split_cell_and_fraction(v, height)
    pixels, index = ops.reshape(image, (-1, channel_count)), to_batch_index(y * width + x, height * width)
    left, right = (
        g.mix_linear(gather_rows(pixels, top), gather_rows(pixels, top + width), y_fraction[..., None])
        for top in (index, index + 1)
    )
    return g.mix_linear(left, right, x_fraction[..., None])


def apply_separable_filter(plane: Tensor, weights: np.ndarray) -> Tensor:
    """Filter both axes of a square plane by `weights` (input side, output side), with each column normalised."""
    normalized_weights = (weights / weights.sum(0)).astype(np.float32)
    for _ in range(2):
        plane = g.transpose_plane(matmul_exact(plane, normalized_weights))
    return plane


def compute_gaussian_weights(distances: np.ndarray, sigma: float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum((distances / sigma) ** 2, _MAX_SQUARED_SIGMAS))


def compute_triweight_kernel(squared_sigmas: Tensor) -> Tensor:
    """Approximate the standard normal density at distances whose squares are `squared_sigmas`, without an exponential.

    It is exactly 0 beyond TRIWEIGHT_RADIUS_SIGMAS.
    """
    parabola = ops.relu(squared_sigmas * (-1 / TRIWEIGHT_RADIUS_SIGMAS**2) + 1.0)
    return parabola * parabola * (parabola * _TRIWEIGHT_PEAK)


def blur_plane(plane: Tensor, sigma: float, side: int | None = None) -> Tensor:
    """Return the Gaussian blur of a square plane at (side, side). `sigma` is a fraction of the plane's side."""
    distances = g.get_cell_centres(plane.shape[1])[:, None] - g.get_cell_centres(side or plane.shape[1])
    is_in_kernel = np.abs(distances) < _BLUR_EXTENT_SIGMAS * sigma
    return apply_separable_filter(plane, compute_gaussian_weights(distances, sigma) * is_in_kernel)


def dilate_plane(plane: Tensor, kernel_side: int) -> Tensor:
    """Return the maximum over a square around each cell. Rows are pooled as channels, which XNNPACK vectorises."""
    for _ in range(2):
        rows = ops.max_pool(ops.expand_dims(plane, 2), (kernel_side, 1), strides=1, padding="same")
        plane = g.transpose_plane(ops.squeeze(rows, 2))
    return plane


def fill_holes(weighted_values: Tensor, weights: Tensor, sigmas: tuple[float, ...], fallback: Tensor) -> Tensor:
    """Return the weighted mean under the smallest of `sigmas` that reaches any weight, or else `fallback`."""
    filled = fallback
    for sigma in reversed(sigmas):
        value_sum = blur_plane(weighted_values, sigma) + _FILL_FALLBACK_WEIGHT * filled
        filled = value_sum / (blur_plane(weights, sigma) + _FILL_FALLBACK_WEIGHT)
    return filled


class DepthMap:
    """A depth plane with holes, sampled as inverse depth without holes. With no valid pixel, all is at depth 1."""

    COARSE_SIDE = 48
    FILL_SIGMAS = (0.012, 0.04, 0.15)
    """Fractions of the frame."""
    COARSE_WEIGHT = 0.002
    """The weight of the filled, coarse map against a valid pixel's."""

    def __init__(self, depth: Tensor) -> None:
        self.valid_mask = g.compute_valid_mask(depth)
        self.inverse = self.valid_mask / (depth + g.DIVISION_EPSILON)
        weighted, weights = (
            resample_box(plane, WHOLE_FRAME, self.COARSE_SIDE) for plane in (self.inverse, self.valid_mask)
        )
        weight_sum = g.reduce_sum(weights)
        self.has_depth = g.compute_valid_mask(weight_sum)
        mean_inverse = g.reduce_sum(weighted) / (weight_sum + g.DIVISION_EPSILON) + (1.0 - self.has_depth)
        self.coarse_inverse = fill_holes(weighted, weights, self.FILL_SIGMAS, mean_inverse)

    def sample_inverse(self, box: Box, side: int) -> tuple[Tensor, Tensor]:
        """Return the inverse depth over `box`, and each cell's fraction of valid pixels."""
        weighted, weights, coarse = (
            resample_box(plane, box, side) for plane in (self.inverse, self.valid_mask, self.coarse_inverse)
        )
        return (weighted + self.COARSE_WEIGHT * coarse) / (weights + self.COARSE_WEIGHT), weights
