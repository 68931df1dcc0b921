"""The shadow map of an object that is known by its near and far depth.

Every plane through the camera and the light contains a fan of camera rays and a fan of light rays. Within one such
epipolar plane, the part of a camera ray that is inside the object blocks an interval of light rays. The depths are
resampled so that each row is one plane, the intervals of each row are merged, and the result is resampled into the map.
The cost is linear in the number of texels.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.camera import Camera, Size
from ...core.light import Light
from ...core.tensors import Rect
from .light_projection import LightProjection, MapResolution, compute_tangent_basis, transform_points
from .shadow_map import ShadowMap

_BOUNDS_GRID_CELLS = 32
"""Cells along the longer side of the grid on which the object's bounds are computed."""
_MIN_TEXEL_SOURCE_PIXELS = 0.8
"""Texels are no smaller than this, in pixels of the outline's source, so that those pixels do not show as steps."""
_MAX_CONNECTED_GAP_SAMPLES = 4.0
"""Neighbouring samples belong to one surface if their depths differ by less than this many sample spacings."""
_SHAPE_SIGMA_CELLS = 1.5
"""Noise in estimated depths would make the shadow's outline ragged."""
_MAX_GRID_SIDE = 4096
_MAX_SURFACE_POINT_COUNT = 4_000
_INTERVAL_INSET_BINS = 0.2
"""A filled bin extends half a bin beyond its centre, and a run's samples end a little short of its surface."""


@dataclass(frozen=True, eq=False)
class DepthOccluder:
    """`near` and `far` are float32 depths that cover `rect` of the image, at any resolution."""

    near: np.ndarray
    far: np.ndarray
    rect: tuple[float, float, float, float] | Rect
    outline: np.ndarray | None = None
    """uint8 coverage over `rect`. If given, the depths are smooth and defined everywhere; otherwise 0 means empty."""


def make_outlined_occluder(near: np.ndarray, far: np.ndarray, rect: Rect, outline: np.ndarray) -> DepthOccluder:
    """Return the occluder with the shape of `outline`, from low-resolution depths that are 0 off the object.

    Each empty cell takes the depths of the nearest filled one, so that parts thinner than a cell have depths too.
    """
    is_empty = (near <= 0).view(np.uint8)
    if is_empty.all():
        return DepthOccluder(near, far, rect)
    _, labels = cv2.distanceTransformWithLabels(is_empty, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    sources = np.flatnonzero(near > 0)[labels - 1]
    near, far = (cv2.GaussianBlur(depth.take(sources), None, _SHAPE_SIGMA_CELLS) for depth in (near, far))
    return DepthOccluder(near, far, rect, outline)


class _EpipolarFrame:
    """Polar coordinates about the axis from the camera to the light.

    An azimuth selects an epipolar plane. In that plane, a camera ray has a polar angle from the axis, and a light ray
    has an offset: where it crosses a line through the object's `centre` that is perpendicular to the light.
    """

    def __init__(self, light_position: np.ndarray, centre: np.ndarray) -> None:
        light_distance = np.linalg.norm(light_position[:3])
        axis, inverse_distance = light_position[:3] / light_distance, light_position[3] / light_distance
        first, second = compute_tangent_basis(axis)
        azimuth = np.arctan2(centre @ second, centre @ first)
        # The object's centre is at azimuth pi, opposite the discontinuity of the angle.
        self.axes = np.array(
            [[-np.cos(azimuth), -np.sin(azimuth), 0], [np.sin(azimuth), -np.cos(azimuth), 0], [0, 0, 1]]
        ) @ (first, second, axis)

        planar_centre = np.array([np.hypot(centre @ first, centre @ second), centre @ axis])
        to_light = (0, 1) - planar_centre * inverse_distance
        length = np.linalg.norm(to_light)
        lateral, toward = np.array([to_light[1], -to_light[0]]) / length, to_light * (inverse_distance / length**2)
        self.offset_matrix = np.array([[*lateral, -lateral @ planar_centre], [*-toward, 1 + toward @ planar_centre]])
        """Takes (radial, axial, 1) to the numerator and the denominator of the offset."""

    def to_cylindrical(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the azimuth, the distance from the axis and the position along it, of `points` (N, 3)."""
        x, y, axial = self.axes @ points.T
        return np.arctan2(y, x) % (2 * np.pi), np.hypot(x, y), axial

    def get_bin_matrix(self, bin_offsets: np.ndarray) -> np.ndarray:
        """Like `offset_matrix`, for the fractional index in the evenly spaced `bin_offsets`."""
        step = _get_step(bin_offsets)
        return (np.array([[1 / step, -bin_offsets[0] / step], [0, 1]]) @ self.offset_matrix).astype(np.float32)


def _apply_projective_map(matrix: np.ndarray, radial: np.ndarray, axial: np.ndarray) -> np.ndarray:
    numerator, denominator = (
        cv2.addWeighted(radial, by_radial, axial, by_axial, constant)
        for by_radial, by_axial, constant in matrix.tolist()
    )
    return (numerator / denominator).reshape(radial.shape)


def build_depth_shadow_map(
    occluder: DepthOccluder, camera: Camera, light: Light, resolution: MapResolution
) -> ShadowMap | None:
    """Return the map of `occluder`, or None if it is empty. `resolution.texel_size` is a length at depth 1."""
    corners = _compute_cell_corners(occluder, camera)
    if not len(corners):
        return None
    source_width = (occluder.near if occluder.outline is None else occluder.outline).shape[1]
    source_pixel_size = occluder.rect[2] / source_width / camera.fx
    centre = corners.mean(axis=0)
    texel_size = centre[2] * max(resolution.texel_size, _MIN_TEXEL_SOURCE_PIXELS * source_pixel_size)
    projection = LightProjection.fit_to_points(corners, light, replace(resolution, texel_size=texel_size))
    to_camera = np.linalg.inv(projection.matrix)
    texel_size = float(np.linalg.norm(to_camera[:3, 0]))
    frame = _EpipolarFrame(projection.light_position, centre)

    azimuths, radial, axial = frame.to_cylindrical(corners)
    if np.ptp(azimuths) > np.pi:  # The axis passes through the object.
        azimuths = np.array([0, 2 * np.pi])
        radial, axial = np.append(radial, 0), np.append(axial, centre @ frame.axes[2])
    row_azimuths = _make_samples(azimuths, texel_size / radial.max())
    column_angles = _make_samples(np.arctan2(radial, axial), texel_size / np.linalg.norm(centre))
    bin_offsets = _make_samples(_apply_projective_map(frame.offset_matrix, radial, axial), texel_size)
    bin_matrix = frame.get_bin_matrix(bin_offsets)

    row_tangents = np.stack([np.cos(row_azimuths), np.sin(row_azimuths)], axis=1) @ frame.axes[:2].astype(np.float32)
    column_directions = np.stack([np.sin(column_angles), np.cos(column_angles)])
    indices, near, far = _sample_depths(occluder, camera, row_tangents, frame.axes[2], column_directions)
    if not len(indices):
        return None
    rows = indices // len(column_angles)
    columns = indices - rows * len(column_angles)
    numerators, denominators = (bin_matrix[:, :2] @ column_directions).take(columns, axis=1)
    near_bins, far_bins = (
        (distances * numerators + bin_matrix[0, 2]) / (distances * denominators + bin_matrix[1, 2])
        for distances in (near, far)
    )
    run_starts = _find_surface_runs(indices, near, far, _get_step(column_angles))
    blocked = _fill_intervals(
        rows[run_starts],
        np.minimum.reduceat(np.minimum(near_bins, far_bins), run_starts),
        np.maximum.reduceat(np.maximum(near_bins, far_bins), run_starts),
        (len(row_azimuths), len(bin_offsets)),
    )
    coverage = _resample_to_map(
        blocked, frame.axes @ to_camera[:3] / to_camera[3, 3], projection.size, row_azimuths, bin_matrix
    )

    subset = slice(None, None, len(indices) // _MAX_SURFACE_POINT_COUNT + 1)
    sines, cosines = column_directions.take(columns[subset], axis=1)
    directions = row_tangents.T.take(rows[subset], axis=1) * sines + frame.axes[2, :, None].astype(np.float32) * cosines
    surface_points = np.concatenate([directions * distances[subset] for distances in (near, far)], axis=1)
    return ShadowMap(projection, coverage, transform_points(projection.matrix, surface_points.T))


def _compute_cell_corners(occluder: DepthOccluder, camera: Camera) -> np.ndarray:
    """Return camera-space points (N, 3) whose convex hull contains the object."""
    near, far = occluder.near, occluder.far
    cell_pixels = -(-max(near.shape) // _BOUNDS_GRID_CELLS)
    # Negating the bits of a non-negative float reverses the order of all values but 0, which stays the smallest.
    negated_near = -near.astype(np.float32, copy=False).clip(0, np.inf).view(np.uint32)
    negated_front, back = (_pool_corner_maximum(plane, cell_pixels) for plane in (negated_near, far))
    rows, columns = np.nonzero(negated_front)
    left, top, width, height = occluder.rect
    rays = camera.compute_ray_directions(
        left - 0.5 + columns * (cell_pixels * width / near.shape[1]),
        top - 0.5 + rows * (cell_pixels * height / near.shape[0]),
    ).T.astype(np.float64, order="C")
    front = (-negated_front[rows, columns]).view(np.float32)
    return np.concatenate([rays * front, rays * np.maximum(back[rows, columns], front)], axis=1).T


def _pool_corner_maximum(plane: np.ndarray, cell_pixels: int) -> np.ndarray:
    """Return, for each corner of a grid of square cells, the maximum of the non-negative `plane` in its four cells."""
    for _ in range(2):
        full_count = len(plane) // cell_pixels
        cells = np.zeros((-(-len(plane) // cell_pixels) + 2, plane.shape[1]), plane.dtype)
        blocks = plane[: full_count * cell_pixels].reshape(full_count, cell_pixels, plane.shape[1])
        blocks.max(axis=1, out=cells[1 : full_count + 1])
        plane[full_count * cell_pixels :].max(axis=0, out=cells[full_count + 1], initial=0)
        plane = np.maximum(cells[:-1], cells[1:]).T.copy()
    return plane


def _make_samples(values: np.ndarray, step: float) -> np.ndarray:
    """Return evenly spaced samples, about `step` apart, that span `values` with one more at each end."""
    low, high = values.min() - step, values.max() + step
    return np.linspace(low, high, min(int((high - low) / step) + 2, _MAX_GRID_SIDE), dtype=np.float32)


def _get_step(samples: np.ndarray) -> float:
    return float(samples[-1] - samples[0]) / (len(samples) - 1)


def _sample_depths(
    occluder: DepthOccluder, camera: Camera, row_tangents: np.ndarray, axis: np.ndarray, column_directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the flat index in the epipolar grid, and the near and far distances, of each ray that hits."""

    def dot_with_rays(vector: tuple[float, float, float]) -> np.ndarray:
        row_weights = np.column_stack([row_tangents @ vector, np.full(len(row_tangents), axis @ vector)])
        return row_weights.astype(np.float32) @ column_directions

    inverse_z = 1 / cv2.max(dot_with_rays((0, 0, 1)), 1e-6)

    def compute_coordinates(source: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, top, width, height = occluder.rect
        scale_x, scale_y = source.shape[1] / width, source.shape[0] / height
        x = dot_with_rays((camera.fx * scale_x, 0, (camera.cx + 0.5 - left) * scale_x - 0.5))
        y = dot_with_rays((0, camera.fy * scale_y, (camera.cy + 0.5 - top) * scale_y - 0.5))
        return np.multiply(x, inverse_z, out=x), np.multiply(y, inverse_z, out=y)

    coordinates = compute_coordinates(occluder.near)
    if occluder.outline is None:
        near, far = (cv2.remap(depth, *coordinates, cv2.INTER_NEAREST) for depth in (occluder.near, occluder.far))
        is_hit = near > 0
    else:
        near, far = (
            cv2.remap(depth, *coordinates, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for depth in (occluder.near, occluder.far)
        )
        outline = cv2.remap(occluder.outline, *compute_coordinates(occluder.outline), cv2.INTER_LINEAR)
        is_hit = outline > occluder.outline.max() // 2
    is_hit[:, -1] = False  # Consecutive indices are then always in one row.
    indices = np.flatnonzero(is_hit)
    near, far, inverse_z = near.take(indices), far.take(indices), inverse_z.take(indices)
    return indices, near * inverse_z, np.maximum(far, near) * inverse_z


def _find_surface_runs(indices: np.ndarray, near: np.ndarray, far: np.ndarray, angle_step: float) -> np.ndarray:
    """Return the first sample of each run of neighbours on one surface. A run blocks one interval, without holes."""
    gaps = np.maximum(near[1:] - far[:-1], near[:-1] - far[1:])
    starts_run = (indices[1:] - indices[:-1] != 1) | (gaps > near[1:] * (_MAX_CONNECTED_GAP_SAMPLES * angle_step))
    return np.append(0, np.flatnonzero(starts_run) + 1)


def _fill_intervals(rows: np.ndarray, starts: np.ndarray, ends: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return a uint8 image that is 255 from `starts` to `ends` in each of `rows`."""
    first_bins = np.rint(starts + _INTERVAL_INSET_BINS)
    last_bins = np.maximum(np.rint(ends - _INTERVAL_INSET_BINS), first_bins)
    segments = np.stack([first_bins, rows, last_bins, rows], axis=1).reshape(-1, 2, 2).astype(np.int32)
    return cv2.polylines(np.zeros(shape, np.uint8), segments, isClosed=False, color=255)


def _resample_to_map(
    blocked: np.ndarray, texel_to_frame: np.ndarray, size: Size, row_azimuths: np.ndarray, bin_matrix: np.ndarray
) -> np.ndarray:
    """Look up `blocked` (azimuth, offset) for the light ray through each texel of a map of `size`."""
    columns, rows = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    x, y, axial = (
        (columns * by_column + constant) + rows * by_row for by_column, by_row, _, constant in texel_to_frame.tolist()
    )
    radial, azimuths = cv2.cartToPolar(x, y)
    row_indices = (azimuths - row_azimuths[0]) * (1 / _get_step(row_azimuths))
    coverage = cv2.remap(blocked, _apply_projective_map(bin_matrix, radial, axial), row_indices, cv2.INTER_LINEAR)
    return coverage * np.float32(1 / 255)
