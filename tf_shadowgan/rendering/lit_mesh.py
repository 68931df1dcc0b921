"""A placed mesh under its lighting, which turns camera rays into shaded fragments."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.camera import Camera
from .ambient_occlusion import make_spiral_points
from .environment import Environment
from .placement import Placement
from .rays import dot_columns, make_perpendicular_axes, transpose_rows
from .shading import ShadingPoints, compute_light_cosines, shade_samples
from .surfaces import SurfaceSamples

_SHADOW_RAY_BIAS_RADII = 0.01
"""Offset of shadow rays from their face. It prevents faceted self-shadowing on coarse, smooth-shaded surfaces."""
_MIN_SOFT_LIGHT_RADIANS = math.radians(1)
_PROBING_RAY_COUNT = 4
_PENUMBRA_RAY_COUNT = 12
"""Further shadow rays for a sample whose probing rays disagree."""
_MAX_UMBRA_OPACITY_RANGE = 0.2
_PROBING_RING_RADIUS = 0.8
_SHADOW_FADE_WIDTH_RADII = 0.25
"""With one ray, a shadow has half its opacity where its penumbra would be this wide."""
_MIN_FOOTPRINT_COSINE = np.float32(0.05)
_MIN_TANGENT = 1e-6


class Fragments(NamedTuple):
    """Shaded hits. A ray may have several, in any order."""

    ray_indices: np.ndarray
    depths: np.ndarray
    """(N,) metres."""
    radiance: np.ndarray
    """(3, N) linear RGB."""
    coverage: np.ndarray
    """(N,) from 0 to 1."""
    transmittance: np.ndarray | None
    """RGB light that passes through the covered part, or None for none."""


class LitMesh:
    """`placement` as `camera` sees it. `neighbours` are the other meshes, which also shadow it."""

    def __init__(
        self,
        placement: Placement,
        camera: Camera,
        environment: Environment,
        neighbours: Sequence[Placement] = (),
        has_soft_shadows: bool = False,
    ) -> None:
        self.tracer, self.environment = placement.tracer, environment
        self.tracer.surface.build_tables()
        self._occlusion_volume = self.tracer.occlusion_volume
        self.instance = placement.to_camera_space(camera)
        self.support_plane = placement.get_support_plane(camera)
        self._neighbours = [(neighbour.tracer, neighbour.to_camera_space(camera)) for neighbour in neighbours]
        self._has_soft_shadows = has_soft_shadows and environment.light_radius > _MIN_SOFT_LIGHT_RADIANS

    def trace_fragments(self, camera_directions: np.ndarray, sample_angle: float) -> Fragments:
        """Shade the hits of camera-space directions (N, 3) with z = 1.

        `sample_angle` is the spacing of the rays in radians.
        """
        origins, directions = self.instance.transform_camera_rays(camera_directions)
        hits = self.tracer.find_layers(origins, directions, cull_back_faces=True)
        if not len(hits.ray_indices):
            return Fragments(hits.ray_indices, hits.distances, np.zeros((3, 0), np.float32), hits.distances, None)
        rays = transpose_rows(directions.take(hits.ray_indices, axis=0))
        positions = origins[:1].T + rays * hits.distances
        face_normals = transpose_rows(self.tracer.geometry.face_normals.take(hits.face_indices, axis=0))
        ray_cosines = dot_columns(face_normals, rays)
        face_normals *= np.copysign(np.float32(1), -ray_cosines)

        surface, footprints = self.tracer.surface, None
        if surface.textured_parameters:
            foreshortening = np.sqrt(np.maximum(np.abs(ray_cosines) * self.instance.scale, _MIN_FOOTPRINT_COSINE))
            footprints = hits.distances * np.float32(sample_angle / self.instance.scale) / foreshortening
        samples = SurfaceSamples(surface, hits, footprints)
        radiance, transmittance = shade_samples(
            samples, self._make_shading_points(samples, positions, face_normals, rays)
        )
        coverage = np.ones_like(hits.distances) if self.tracer.is_opaque else samples.alpha
        return Fragments(hits.ray_indices, hits.distances, radiance, coverage, transmittance)

    def _make_shading_points(
        self, samples: SurfaceSamples, positions: np.ndarray, face_normals: np.ndarray, rays: np.ndarray
    ) -> ShadingPoints:
        side = np.copysign(np.float32(1), dot_columns(samples.smooth_normals, face_normals))
        normals = samples.compute_mapped_normals() * side
        ambient_visibility = self._occlusion_volume.sample_visibility(positions, samples.smooth_normals * side)
        if "occlusion" in samples.surface.textured_parameters:
            baked_occlusion = samples.get_parameter("occlusion_strength")[0] * (
                1 - samples.get_parameter("occlusion")[0]
            )
            ambient_visibility = np.minimum(ambient_visibility, 1 - baked_occlusion)

        origins = transpose_rows(
            positions + face_normals * np.float32(_SHADOW_RAY_BIAS_RADII * self.tracer.geometry.radius)
        )
        light_visibility = np.zeros(len(samples), np.float32)
        is_pending = compute_light_cosines(self.environment, normals) > 0
        # A penumbra is hard to see on glass or foliage, and its rays cross many layers there.
        if self._has_soft_shadows and len(
            indices := np.flatnonzero(is_pending & self.tracer.is_opaque_face.take(samples.face_indices))
        ):
            light_visibility[indices] = self._sample_area_light(origins.take(indices, axis=0))
            is_pending[indices] = False
        if len(indices := np.flatnonzero(is_pending)):
            light_visibility[indices] = self._sample_light_centre(origins.take(indices, axis=0))
        return ShadingPoints(self.environment, normals, side, rays, light_visibility, ambient_visibility)

    def _trace_shadow_rays(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the opacity of this mesh and its neighbours along object-space rays, and the first distance."""
        opacity, distances = self.tracer.trace_shadow_rays(origins, directions)
        for tracer, instance in self._neighbours:
            camera_to_neighbour = instance.rotation / instance.scale
            to_neighbour = self.instance.rotation.T * self.instance.scale @ camera_to_neighbour
            offset = (self.instance.position - instance.position) @ camera_to_neighbour
            other_opacity, other_distances = tracer.trace_shadow_rays(
                origins @ to_neighbour + offset, directions @ to_neighbour
            )
            opacity, distances = opacity + (1 - opacity) * other_opacity, np.minimum(distances, other_distances)
        return opacity, distances

    def _sample_light_centre(self, origins: np.ndarray) -> np.ndarray:
        """Return the light's visibility from one ray each. In place of a penumbra, distant occluders fade."""
        directions = np.broadcast_to(self.environment.light_direction, origins.shape)
        opacity, distances = self._trace_shadow_rays(origins, directions)
        tangent = max(math.tan(self.environment.light_radius), _MIN_TANGENT)
        relative_widths = distances * np.float32(tangent / (_SHADOW_FADE_WIDTH_RADII * self.tracer.geometry.radius))
        return 1 - opacity / (1 + relative_widths * relative_widths)

    def _sample_area_light(self, origins: np.ndarray) -> np.ndarray:
        """Return the light's visibility from several rays each, in a pattern with a random rotation."""
        light_direction = self.environment.light_direction
        axes = make_perpendicular_axes(light_direction) * np.float32(math.tan(self.environment.light_radius))
        rotations = np.exp(2j * math.pi * np.random.default_rng(0).random(len(origins))).astype(np.complex64)

        def trace_pattern(selection: np.ndarray | slice, disc_points: np.ndarray) -> np.ndarray:
            rotated_points = rotations[selection, None] * disc_points.astype(np.complex64)
            directions = rotated_points.reshape(-1, 1).view(np.float32) @ axes + light_direction
            opacity, _ = self._trace_shadow_rays(origins[selection].repeat(len(disc_points), axis=0), directions)
            return transpose_rows(opacity.reshape(-1, len(disc_points)))

        ring = _PROBING_RING_RADIUS * np.exp(2j * math.pi * np.arange(_PROBING_RAY_COUNT) / _PROBING_RAY_COUNT)
        probes = trace_pattern(slice(None), ring)
        opacity = probes.mean(axis=0)
        if len(penumbra := np.flatnonzero(np.ptp(probes, axis=0) > _MAX_UMBRA_OPACITY_RANGE)):
            areas, azimuths = make_spiral_points(_PENUMBRA_RAY_COUNT)
            further_samples = trace_pattern(penumbra, np.sqrt(areas) * (azimuths @ (1, 1j)))
            opacity[penumbra] = np.vstack([probes[:, penumbra], further_samples]).mean(axis=0)
        return 1 - opacity
