"""Averages a sensor's low-frequency depth noise over time. That noise would make a shadow's edge shimmer."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..core import tensors
from ..core.camera import get_image_size
from .frames import Frame
from .reprojection import MAX_DEPTH_AGE_SECONDS, measure_camera_motion, project_cells

TIME_CONSTANT_SECONDS = 0.3
_GRID_SIDE = 128
_MAX_NOISE_FRACTION = 0.05
"""A larger change of inverse depth is a moving object or a disocclusion, and is not averaged."""
_CORRECTION_SIGMA_CELLS = 2.0
_UNCORRECTED_WEIGHT = 0.05
"""Fades the correction out where few cells agree with the history."""
_MIN_CORRECTION_FRACTION = 5e-4
"""A depth map whose mean correction is below this has no noise, and is left unchanged."""
_MAX_MOTION = 0.2
"""A rotation in radians, or a translation relative to the scene's depth, that is too large for consecutive frames."""
_MIN_CONSISTENT_FRACTION = 0.7
"""If fewer of the cells that both frames see agree, the frames show different scenes."""


class _History(NamedTuple):
    inverse_depth: np.ndarray
    """On the grid, and NaN where unknown."""
    intrinsics: np.ndarray
    pose: np.ndarray
    time: float
    frame_count: int


class DepthFilter:
    """Scales each depth map by a smooth field, so that it keeps its own edges and holes."""

    def __init__(self) -> None:
        self._history: _History | None = None

    def filter_frame(self, frame: Frame) -> Frame:
        """Return `frame` with its depth filtered. A frame without depth or without a pose is unchanged."""
        scene, camera, history = frame.scene, frame.scene.camera_or_default, self._history
        if scene.depth is None or camera.pose is None:
            return frame
        valid_mask, inverse_depth = tensors.compute_inverse_depth(tensors.make_depth_tensor(scene.depth, _GRID_SIDE))
        frame_count = 1
        if history and (elapsed_seconds := abs(frame.time - history.time)) <= MAX_DEPTH_AGE_SECONDS:
            projection = tensors.make_view_tensor(history.intrinsics, np.linalg.inv(history.pose) @ camera.pose)
            x, y, depth_ratios = project_cells(scene, inverse_depth, projection)
            expected = cv2.remap(history.inverse_depth, x, y, cv2.INTER_LINEAR) * depth_ratios
            # The first frames of a shot have equal weights.
            is_cut = _is_cut(*measure_camera_motion(history.pose, camera.pose), expected, inverse_depth)
            frame_count = 1 if is_cut else history.frame_count + 1
            history_weight = min(math.exp(-elapsed_seconds / TIME_CONSTANT_SECONDS), 1 - 1 / frame_count)
            correction = _smooth_residuals(expected, inverse_depth) * history_weight
            if np.abs(correction).mean() >= _MIN_CORRECTION_FRACTION:
                inverse_depth *= 1 + correction
                factors = cv2.resize(1 / (1 + correction), get_image_size(scene.depth))
                frame = replace(frame, scene=replace(scene, depth=np.multiply(factors, scene.depth, out=factors)))
        inverse_depth[valid_mask == 0] = np.nan
        intrinsics = tensors.make_intrinsics_tensor(camera, scene.size)
        self._history = _History(inverse_depth, intrinsics, camera.pose.copy(), frame.time, frame_count)
        return frame


def _is_cut(rotation_radians: float, translation_metres: float, expected: np.ndarray, measured: np.ndarray) -> bool:
    """Return whether a frame starts another shot. Its inverse depth is `measured`, and the history's is `expected`."""
    if max(rotation_radians, translation_metres * measured.mean()) > _MAX_MOTION:
        return True
    is_shared = (expected > 0) & (measured > 0)
    is_consistent = np.abs(expected - measured) < _MAX_NOISE_FRACTION * measured
    return bool(np.count_nonzero(is_consistent) < _MIN_CONSISTENT_FRACTION * np.count_nonzero(is_shared))


def _smooth_residuals(expected: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Return the local mean of `expected / measured - 1`, under Tukey's biweight. Either may be 0 or NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        residuals = (expected / measured - 1).clip(-_MAX_NOISE_FRACTION, _MAX_NOISE_FRACTION)
    cv2.patchNaNs(residuals, _MAX_NOISE_FRACTION)
    weights = np.square(1 - np.square(residuals * (1 / _MAX_NOISE_FRACTION)))
    residual_sum, weight_sum = (
        cv2.GaussianBlur(plane, None, _CORRECTION_SIGMA_CELLS) for plane in (residuals * weights, weights)
    )
    return residual_sum / np.maximum(weight_sum, _UNCORRECTED_WEIGHT)
