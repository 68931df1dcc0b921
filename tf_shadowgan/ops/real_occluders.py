"""The real scene as an occluder for the light search: a slab of inverse depth, and the pixels to trace through it."""

import numpy as np
from keras import ops

from ..core.tensors import LIGHT_SIDE
from . import geometry as g
from .fusion import fuse_operators
from .geometry import WHOLE_FRAME, PinholeCamera, Tensor, Tensors, Vector3, serializable
from .ground import compute_ground_inverse_depth
from .sampling import (
    blur_plane,
    compute_slab_distance,
    dilate_plane,
    find_nearest_index,
    gather_rows,
    gather_values,
    resample_box,
    to_batch_index,
)

SAMPLE_COUNT = 640
MARCH_STEP_COUNT = 20
_RAY_START, _RAY_LENGTH = 0.02, 0.6  # relative to the depth of the ray's pixel
_STEP_SPACING_EXPONENT = 1.3
_STEP_FRACTIONS = ((np.arange(MARCH_STEP_COUNT) / (MARCH_STEP_COUNT - 1)) ** _STEP_SPACING_EXPONENT).tolist()
_RELU6_LIMIT = 6.0
_R2_SEQUENCE = (0.7548776662, 0.5698402910)
"""A low-discrepancy pattern replaces random numbers, so that the result is reproducible."""
_MIN_PATTERN_VALUE = 0.002

_MIN_GROUND_INVERSE_DEPTH = 0.01
_BILLBOARD_TILT = 0.6
"""A billboard leans back by this fraction of the camera's pitch, so that it has an area when seen from above."""
_MIN_BILLBOARD_COSINE = 0.1
_FLOOD_FILL_STEPS, _FLOOD_FILL_KERNEL = 18, 5
_FLOOD_FILL_THRESHOLD, _BILLBOARD_THRESHOLD = 0.3, 0.4

_OBJECT_RAMP_SLOPE, _OBJECT_RAMP_START = 4.0, -1.5  # in probability
_MAX_LOG_DEPTH_REPAIR = 0.5
_BACKGROUND_FRONT, _OBJECT_FRONT = 0.975, 1.008  # factors of inverse depth
_BACKGROUND_THICKNESS = 0.3  # relative to depth
_EMPTY_BORDER = 9.0  # subtracted from the slab's radius
_BASE_IMPORTANCE, _OBJECT_IMPORTANCE = 0.02, 0.3  # a shadowed pixel has 1
_SHADOW_IMPORTANCE_SIGMA, _OBJECT_IMPORTANCE_SIGMA = 0.025, 0.05  # fractions of the frame
_NEAR_RAMP_SLOPE, _NEAR_RAMP_START = 2.5, -0.6  # in inverse depth; distant pixels are not sampled
_NORMAL_BIAS, _OBJECT_NORMAL_BIAS = 0.002, 0.012  # relative to depth; more would shorten every shadow


def _sample_pixels(importance: Tensor) -> Tensor:
    """Return the flat positions (B, 1, SAMPLE_COUNT) of pixels, drawn in proportion to `importance`."""
    y, x = np.indices((LIGHT_SIDE, LIGHT_SIDE))
    pattern = ((x * _R2_SEQUENCE[0] + y * _R2_SEQUENCE[1]) % 1 + _MIN_PATTERN_VALUE).astype(np.float32)
    _, indices = ops.top_k(ops.reshape(importance / pattern, (-1, LIGHT_SIDE**2)), SAMPLE_COUNT)
    return ops.reshape(ops.cast(indices, "float32"), (-1, 1, SAMPLE_COUNT))


def _build_billboard_depth(camera: PinholeCamera, up: Vector3, anchor: Tensor, is_object: Tensor) -> Tensor:
    """Return inverse depth for a photo: a ground plane, with each real object as a billboard on its lowest pixel.

    The virtual object gets the same ground, so its shadow matches the real ones even if that ground is wrong.
    """
    u, v = g.split_scalars(anchor)
    ground = ops.maximum(compute_ground_inverse_depth(camera, up, (u, v), LIGHT_SIDE), _MIN_GROUND_INVERSE_DEPTH)
    normal = Vector3(0.0, 0.0, 1.0) - up * (up.z * _BILLBOARD_TILT)
    rays = camera.compute_rays(*g.make_grid(WHOLE_FRAME, LIGHT_SIDE))
    billboard = ops.maximum(rays.dot_product(normal), _MIN_BILLBOARD_COSINE)
    region, scale = (resample_box(plane, WHOLE_FRAME, LIGHT_SIDE // 2) for plane in (is_object, ground / billboard))
    region = g.compute_valid_mask(region - _FLOOD_FILL_THRESHOLD)
    for _ in range(_FLOOD_FILL_STEPS):  # spreads each object's nearest ground contact through its region
        scale = dilate_plane(scale * region, _FLOOD_FILL_KERNEL)
    billboards = resample_box(scale, WHOLE_FRAME, LIGHT_SIDE) * billboard
    inverse = ops.maximum(ground, billboards * g.compute_valid_mask(is_object - _BILLBOARD_THRESHOLD))
    return inverse / gather_values(ground, find_nearest_index(u, v, LIGHT_SIDE))


@serializable
def sample_real_scene(
    object_logit: Tensor,
    shadow_logit: Tensor,
    depth_repair: Tensor,
    log_thickness: Tensor,
    inverse: Tensor,
    brightness: Tensor,
    mask: Tensor,
    intrinsics: Tensor,
    anchor: Tensor,
    up: Tensor,
    has_depth: Tensor,
) -> Tensors:
    """Return the slab, and `samples` (B, 9, N): position, normal, and shadow, object and brightness values."""
    camera, up_vector = PinholeCamera(intrinsics), Vector3(*g.split_scalars(up))
    objects, shadows, background = (
        ops.sigmoid(object_logit),
        ops.sigmoid(shadow_logit),
        1.0 - g.compute_valid_mask(mask),
    )
    is_object = g.clip_to_unit(objects * _OBJECT_RAMP_SLOPE + _OBJECT_RAMP_START)
    repaired = inverse * ops.exp(ops.clip(depth_repair, -_MAX_LOG_DEPTH_REPAIR, _MAX_LOG_DEPTH_REPAIR))
    inverse = g.mix_linear(
        _build_billboard_depth(camera, up_vector, anchor, is_object * background), repaired, has_depth
    )
    normals = camera.compute_normals(WHOLE_FRAME, blur_plane(inverse, 1 / LIGHT_SIDE))

    # A real object has its predicted thickness. Any other surface is thick, and starts slightly behind its depth, so
    # that noise casts no shadow. Rays that leave the frame read an empty border.
    front = inverse * g.mix_linear(_BACKGROUND_FRONT, _OBJECT_FRONT, is_object)
    thickness = g.mix_linear(_BACKGROUND_THICKNESS, ops.exp(ops.minimum(log_thickness, 0.0)), is_object)
    back = inverse / (_OBJECT_FRONT + thickness)
    border = np.pad(np.zeros(LIGHT_SIDE - 2, np.float32), 1, constant_values=_EMPTY_BORDER)

    importance = _BASE_IMPORTANCE + blur_plane(shadows, _SHADOW_IMPORTANCE_SIGMA)
    importance = importance + _OBJECT_IMPORTANCE * blur_plane(objects, _OBJECT_IMPORTANCE_SIGMA)
    position = _sample_pixels(importance * background * g.clip_to_unit(inverse * _NEAR_RAMP_SLOPE + _NEAR_RAMP_START))
    index, row = to_batch_index(position, LIGHT_SIDE**2), ops.floor((position + 0.5) / LIGHT_SIDE)
    u, v = (position - row * LIGHT_SIDE + 0.5) / LIGHT_SIDE, (row + 0.5) / LIGHT_SIDE
    normal, depth = normals.map_axes(lambda plane: gather_values(plane, index)), 1.0 / gather_values(inverse, index)
    bias = _NORMAL_BIAS + _OBJECT_NORMAL_BIAS * gather_values(is_object, index)
    origin = camera.unproject_points(u, v, depth) + normal * (depth * bias)
    observations = [gather_values(plane, index) for plane in (shadows, objects, brightness)]
    return {
        "slab_centre": (front + back) * 0.5,
        "slab_radius": (front - back) * 0.5 - border - border[:, None],
        "samples": ops.concatenate([*origin, *normal, *observations], axis=1),
    }


def compute_clearance(
    camera: PinholeCamera, origin: Vector3, direction: Vector3, slab_centre: Tensor, slab_radius: Tensor
) -> Tensor:
    """Return each ray's (B, directions, samples) least distance from the slab, relative to depth; negative inside."""
    start, end = (camera.project_points(origin + direction * (origin.z * t)) for t in (_RAY_START, _RAY_LENGTH))
    march_rays = _march_single_scene if slab_centre.shape[0] == 1 else _march_batch
    return march_rays(start, end - start, slab_centre, slab_radius) * origin.z


@fuse_operators
def _find_ray_cells(u: Tensor, v: Tensor, delta_u: Tensor, delta_v: Tensor, fraction: Tensor) -> Tensor:
    return find_nearest_index(u + delta_u * fraction, v + delta_v * fraction, LIGHT_SIDE)


@fuse_operators
def _reduce_clearance(
    clearance: Tensor, centre: Tensor, radius: Tensor, index: Tensor, inverse: Tensor, delta: Tensor, fraction: Tensor
) -> Tensor:
    """Return the minimum of `clearance` and the distance from the slab at `fraction` of each ray's segment."""
    return ops.minimum(clearance, compute_slab_distance(centre, radius, index, inverse + delta * fraction))


def _march_batch(start: Vector3, segment: Vector3, slab_centre: Tensor, slab_radius: Tensor) -> Tensor:
    """Return the least distance in inverse depth, in the form that is fastest under XLA, for training."""
    clearance = None
    for fraction in _STEP_FRACTIONS:
        index = _find_ray_cells(start.x, start.y, segment.x, segment.y, fraction)
        if clearance is None:
            clearance = compute_slab_distance(slab_centre, slab_radius, index, start.z + segment.z * fraction)
        else:
            clearance = _reduce_clearance(clearance, slab_centre, slab_radius, index, start.z, segment.z, fraction)
    return clearance


def _march_single_scene(start: Vector3, segment: Vector3, slab_centre: Tensor, slab_radius: Tensor) -> Tensor:
    """Return the same distance as `_march_batch`, in the form that is fastest on LiteRT."""
    clearance = None
    slab = ops.reshape(g.stack_channels([slab_centre, slab_radius]), (-1, 2))
    # LiteRT fuses ReLU6 into an addition, so coordinates are scaled until its limit is inside the last cell.
    cells_per_unit = (LIGHT_SIDE - 0.5) / _RELU6_LIMIT
    lines = [
        (first * (LIGHT_SIDE / cells_per_unit), step * (LIGHT_SIDE / cells_per_unit))
        for first, step in ((start.x, segment.x), (start.y, segment.y))
    ]
    first_inverse, inverse_step = g.transpose_plane(start.z), g.transpose_plane(segment.z)
    direction_count, sample_count = start.z.shape[1:]
    for fraction in _STEP_FRACTIONS:
        x, y = (ops.relu6(first + step * fraction) * cells_per_unit for first, step in lines)
        pairs = gather_rows(slab, to_batch_index(ops.floor(y) * LIGHT_SIDE + x, LIGHT_SIDE**2))
        # Transposing the whole plane separates the pairs three times as fast as transposing their last axis.
        pairs = g.transpose_plane(ops.reshape(pairs, (-1, direction_count, 2 * sample_count)))
        centre, radius = ops.split(ops.reshape(pairs, (-1, sample_count, 2 * direction_count)), 2, axis=2)
        distance = ops.abs(first_inverse + inverse_step * fraction - centre) - radius
        clearance = distance if clearance is None else ops.minimum(clearance, distance)
    return g.transpose_plane(clearance)
