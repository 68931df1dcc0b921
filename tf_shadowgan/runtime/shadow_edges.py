"""Measures the edges of real shadows in the full-resolution image.

The light estimators see the frame at low resolution, where the sun's shadows and a small lamp's look alike. Their mask
of real shadows only locates the edges. A blurred step is then fitted to the image's profile across each edge.
"""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ..core import tensors
from ..core.camera import Size, get_image_size
from ..core.colour import GAMMA, LUMA_WEIGHTS
from ..core.scene import Scene
from .edge_geometry import EdgeGeometry, compute_edge_geometry, sample_map
from .lighting import Lighting

MAX_EDGE_COUNT = 64
_MAX_SIDE_STEPS = 1280
"""Profiles are sampled in steps of one pixel, or more in an image whose longer side exceeds this."""
_HALF_LENGTH_FRACTION = 0.022  # of the longer side
_MIN_HALF_LENGTH_STEPS = 9
_EDGE_LENGTH_STEPS = 7
_MASK_SIGMA_CELLS = 0.8
_MIN_MASK_GRADIENT = 0.02  # per cell
_RIDGE_FRACTION = 0.8
"""An edge lies where the mask's gradient is at least this fraction of the largest one beside it."""
_NORMAL_OFFSETS_RADIANS = np.radians([0, -12, 12, -26, 26])
_SIGMAS_STEPS = 0.55 * 1.3 ** np.arange(14)
_POSITION_STEP = 0.5


@dataclass(frozen=True, eq=False)
class ShadowEdges:
    """One row for each edge that is darker on its shadowed side."""

    sigmas: np.ndarray
    """The standard deviation of the fitted step, in steps."""
    max_sigma: float
    """The widest step that fits into a profile."""
    unexplained: np.ndarray
    """The fraction of the profile's variance that the step does not explain."""
    steepest_slopes: np.ndarray
    """The profile's largest fall per step, relative to the fitted height. It finds a sharp edge on a wider ramp."""
    noise: np.ndarray
    """The profile's median second difference, relative to the fitted height."""
    log_contrasts: np.ndarray
    """(N, 3): the logarithm of the lit side's linear RGB over the shadowed side's."""
    lit_levels: np.ndarray
    """The lit side's brightest channel, from 0 to 1. Near 1, the contrast is clipped."""
    mask_gradients: np.ndarray
    mask_values: np.ndarray
    """(N, 2): the mask of real shadows at the profile's lit end and at its shadowed end."""
    geometry: EdgeGeometry


def _compute_step_pixels(size: Size) -> float:
    return max(max(size) / _MAX_SIDE_STEPS, 1)


def compute_focal_length_steps(scene: Scene) -> float:
    """Return the focal length in the unit of `ShadowEdges.sigmas`."""
    return scene.camera_or_default.fx / _compute_step_pixels(scene.size)


def measure_shadow_edges(scene: Scene, lighting: Lighting) -> ShadowEdges | None:
    """Return the edges of the real shadows in `lighting`, which was estimated from `scene`, or None if it has none."""
    pixels, angles, mask_gradients = _locate_edges(scene, lighting)
    if not len(pixels):
        return None
    step_pixels = _compute_step_pixels(scene.size)
    half_length = max(round(_HALF_LENGTH_FRACTION * max(scene.size) / step_pixels), _MIN_HALF_LENGTH_STEPS)
    profiles = _sample_profiles(
        scene.image, pixels, angles[:, None] + _NORMAL_OFFSETS_RADIANS, half_length, step_pixels
    )

    steps, template_sigmas = _make_step_templates(half_length)
    centred_steps = steps - steps.mean(axis=1, keepdims=True)
    step_norms = np.linalg.norm(centred_steps, axis=1)
    lumas = profiles @ LUMA_WEIGHTS
    lumas -= lumas.mean(axis=-1, keepdims=True)
    # The largest projection is the least-squares fit over orientation, position and width.
    projections = (lumas @ (centred_steps / step_norms[:, None]).T).reshape(len(pixels), -1)
    edges = np.flatnonzero(projections.max(axis=1) > 0)
    if not len(edges):
        return None
    best = projections[edges].argmax(axis=1)
    orientations, templates = np.divmod(best, len(steps))
    unexplained = 1 - np.square(projections[edges, best] / np.linalg.norm(lumas[edges, orientations], axis=1))

    colours = profiles[edges, orientations]
    step_heights = np.einsum("nl,nlc->nc", centred_steps[templates], colours) / np.square(step_norms[templates, None])
    shadowed = colours.mean(axis=1) - step_heights * steps[templates].mean(axis=1, keepdims=True)
    lit, shadowed = (np.maximum(side, 1 / 255) for side in (shadowed + step_heights, shadowed))
    slopes = np.diff(lumas[edges, orientations], axis=1) / (step_heights @ LUMA_WEIGHTS + 1 / 255)[:, None]
    pixels, angles = pixels[edges], angles[edges] + _NORMAL_OFFSETS_RADIANS[orientations]
    end_offsets = np.stack([np.cos(angles), np.sin(angles)], axis=1) * (half_length * step_pixels)
    return ShadowEdges(
        template_sigmas[templates],
        float(template_sigmas.max()),
        unexplained,
        np.max(-slopes, axis=1),
        np.median(np.abs(np.diff(slopes, axis=1)), axis=1),
        GAMMA * np.log(lit / shadowed),
        lit.max(axis=1),
        mask_gradients[edges],
        sample_map(lighting.real_shadows, np.stack([pixels - end_offsets, pixels + end_offsets], axis=1), scene.size),
        compute_edge_geometry(scene, lighting, pixels, angles),
    )


def _locate_edges(scene: Scene, lighting: Lighting) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return pixels (N, 2) on the clearest edges, the angles of their normals into the shadow, and their gradients."""
    excluded = np.maximum(lighting.real_objects, lighting.unlit - lighting.real_shadows)
    if scene.mask is not None:
        is_virtual = tensors.resize_to_square(scene.mask, len(excluded)) > 0
        excluded = np.maximum(excluded, cv2.dilate(is_virtual.astype(np.float32), None))
    smooth = cv2.GaussianBlur(lighting.real_shadows, None, _MASK_SIGMA_CELLS)
    gradient_x, gradient_y = (cv2.Sobel(smooth, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    magnitude = cv2.magnitude(gradient_x, gradient_y)
    is_ridge = magnitude >= _RIDGE_FRACTION * cv2.dilate(magnitude, None)
    scores = (magnitude * np.square(1 - cv2.dilate(excluded, None)) * is_ridge).ravel()
    candidates = np.flatnonzero(scores > _MIN_MASK_GRADIENT)
    candidates = candidates[np.argsort(-scores[candidates])[: 3 * MAX_EDGE_COUNT]]
    indices = candidates[:: math.ceil(len(candidates) / MAX_EDGE_COUNT) or 1]

    rows, columns = np.divmod(indices, smooth.shape[1])
    cell_size = np.divide(scene.size, get_image_size(smooth))
    angles = np.arctan2(gradient_y[rows, columns] / cell_size[1], gradient_x[rows, columns] / cell_size[0])
    return (np.stack([columns, rows], axis=1) + 0.5) * cell_size - 0.5, angles, scores[indices]


def _sample_profiles(
    image: np.ndarray, pixels: np.ndarray, angles: np.ndarray, half_length: int, step_pixels: float
) -> np.ndarray:
    """Return RGB profiles (N, A, L, 3) from 0 to 1 along `angles` (N, A), each averaged along its edge."""
    normals = np.exp(1j * angles).astype(np.complex64)[..., None, None] * np.float32(step_pixels)
    along = np.arange(_EDGE_LENGTH_STEPS)[:, None] - (_EDGE_LENGTH_STEPS - 1) / 2
    offsets = (np.arange(-half_length, half_length + 1) + 1j * along).astype(np.complex64)
    points = (pixels @ (1, 1j)).astype(np.complex64)[:, None, None, None] + normals * offsets
    coordinates = points.view(np.float32).reshape(len(pixels), -1, 2)
    samples = cv2.remap(image, coordinates, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    sums = samples.reshape(*points.shape, -1).sum(axis=2, dtype=np.float32)
    return sums[..., :3] / np.float32(_EDGE_LENGTH_STEPS * np.iinfo(image.dtype).max)


@cache
def _make_step_templates(half_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return blurred steps (T, L) that fall from 1 to 0 within the middle half of a profile, and their sigmas."""
    positions = np.arange(-half_length / 2, half_length / 2 + _POSITION_STEP, _POSITION_STEP)
    sigmas, positions = (
        axis.ravel() for axis in np.meshgrid(_SIGMAS_STEPS[half_length / 2 >= _SIGMAS_STEPS], positions)
    )
    distances = (np.arange(-half_length, half_length + 1) - positions[:, None]) / sigmas[:, None]
    return (0.5 * np.vectorize(math.erfc)(distances / math.sqrt(2))).astype(np.float32), sigmas
