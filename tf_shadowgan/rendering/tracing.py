"""Traces rays through a mesh's materials: cut-outs, blending, transmission and back-face culling."""

from functools import cached_property, lru_cache

import numpy as np

from ..core.colour import LUMA_WEIGHTS
from ..core.mesh import Mesh
from .ambient_occlusion import OcclusionVolume
from .rays import MeshGeometry, RayHits, dot_product
from .silhouettes import SilhouetteRasteriser
from .surfaces import MeshSurface, SurfaceSamples, get_material_indices, list_materials

CACHED_MESH_COUNT = 4
MAX_LAYER_COUNT = 48
"""A ray ends after crossing this many faces."""
_MIN_THROUGHPUT = 0.004
_LAYER_OFFSET_RADII = 3e-5
"""The distance by which coincident faces are separated, in bounding-sphere radii."""
_LAYER_STEP_RADII = 5e-6
"""The distance past a hit at which its ray continues."""
_GLASS_SURFACE_TRANSMITTANCE = 0.85
"""Light that one surface of clear glass passes. It is below Fresnel's 0.96, because refraction also deflects light."""
_SOLID_ALPHA = 0.5
_SHADOW_PLANE_MAX_HEIGHT_FRACTION = 0.03
_SHADOW_PLANE_MIN_COSINE = 0.99


def find_shadow_plane_faces(mesh: Mesh) -> np.ndarray:
    """Return a boolean (F,) array of the blended faces that lie flat at the mesh's base, as a baked shadow does."""
    is_plane = np.array([material.alpha_mode == "blend" for material in list_materials(mesh)])[
        get_material_indices(mesh)
    ]
    corners = mesh.vertices[mesh.faces[is_plane]].astype(np.float64)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    heights = mesh.vertices[:, 1]
    is_low = corners[..., 1].max(axis=1) <= heights.min() + _SHADOW_PLANE_MAX_HEIGHT_FRACTION * np.ptp(heights)
    is_level = np.abs(normals[:, 1]) >= _SHADOW_PLANE_MIN_COSINE * np.linalg.norm(normals, axis=1)
    is_plane[is_plane] = is_low & is_level
    return is_plane & (not is_plane.all())


def _concatenate_hits(batches: list[RayHits]) -> RayHits:
    return RayHits(*(np.concatenate(field) for field in zip(*batches, strict=True)))


class MeshTracer:
    """A mesh that is prepared for rays in the space of `geometry`, which has its faces and by default its vertices.

    Origins and directions are float32 (N, 3). Distances are ray parameters.
    """

    def __init__(self, mesh: Mesh, geometry: MeshGeometry | None = None) -> None:
        self.geometry = geometry or MeshGeometry(mesh.vertices, mesh.faces)
        self.surface = MeshSurface(mesh, self.geometry)
        materials, indices = self.surface.materials, self.surface.material_indices
        self.is_opaque_face = np.array([material.is_opaque for material in materials])[indices]
        self._is_single_sided = np.array([not material.is_double_sided for material in materials])[indices]
        self._is_shadow_plane = find_shadow_plane_faces(mesh)
        self.is_opaque = bool(self.is_opaque_face.all())
        self._has_single_sided_faces = bool(self._is_single_sided.any())

    @property
    def vertices(self) -> np.ndarray:
        return self.geometry.vertices

    @cached_property
    def occlusion_volume(self) -> OcclusionVolume:
        return OcclusionVolume(self.geometry, self.trace_shadow_rays)

    @cached_property
    def silhouette_rasteriser(self) -> SilhouetteRasteriser:
        return SilhouetteRasteriser(self.geometry.faces)

    @cached_property
    def _layered_geometry(self) -> MeshGeometry:
        """The faces, moved slightly along their normals, so that a ray can step from one to a coincident other.

        Back-to-back faces then have the front face first, and a decal is in front of its surface. The offsets open
        hairline cracks, so this is used only for rays that the exact geometry cannot resolve.
        """
        offsets = np.where(self.is_opaque_face, 1, 2) * (_LAYER_OFFSET_RADII * self.geometry.radius)
        corners = self.geometry.vertices[self.geometry.faces]
        corners += (self.geometry.face_normals * offsets[:, None])[:, None]
        return MeshGeometry(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))

    def _find_culled_hits(self, hits: RayHits, directions: np.ndarray) -> np.ndarray:
        normals = self.geometry.face_normals.take(hits.face_indices, axis=0)
        is_back_face = dot_product(normals, directions.take(hits.ray_indices, axis=0)) > 0
        return is_back_face & self._is_single_sided.take(hits.face_indices)

    def find_layers(self, origins: np.ndarray, directions: np.ndarray, cull_back_faces: bool) -> RayHits:
        """Return every visible hit up to the first opaque one. On an opaque mesh, each ray has at most one."""
        hits = self.geometry.intersector.find_first_hits(origins, directions)
        cull_back_faces = cull_back_faces and self._has_single_sided_faces
        if self.is_opaque and not cull_back_faces:
            return hits
        is_final = self.is_opaque_face.take(hits.face_indices)
        if cull_back_faces:
            is_final &= ~self._find_culled_hits(hits, directions)
        if is_final.all():
            return hits
        layers = self._peel_layers(hits.select_rows(~is_final), origins, directions, cull_back_faces)
        return _concatenate_hits([hits.select_rows(is_final), *layers])

    def _peel_layers(
        self, first_hits: RayHits, origins: np.ndarray, directions: np.ndarray, cull_back_faces: bool
    ) -> list[RayHits]:
        """Follow the rays of `first_hits` from face to face. Returns one batch of hits for each step."""
        ray_indices = first_hits.ray_indices
        radii_to_distance = self.geometry.radius / np.sqrt(dot_product(directions, directions))
        # The rays restart near their first hit, where float32 resolves the offsets whatever the origin's distance.
        base_distances = np.zeros(len(origins), np.float32)
        base_distances[ray_indices] = np.maximum(first_hits.distances - radii_to_distance[ray_indices], 0)
        positions = origins + directions * base_distances[:, None]
        throughputs, previous_faces = np.ones(len(origins), np.float32), np.full(len(origins), -1)
        layers = []
        for _ in range(MAX_LAYER_COUNT):
            hits = self._layered_geometry.intersector.find_first_hits(positions[ray_indices], directions[ray_indices])
            ray_indices, steps = ray_indices[hits.ray_indices], hits.distances
            hits = hits._replace(ray_indices=ray_indices, distances=base_distances[ray_indices] + steps)
            is_kept = hits.face_indices != previous_faces[ray_indices]
            if cull_back_faces:
                is_kept &= ~self._find_culled_hits(hits, directions)
            alpha = opacity = is_kept
            if not self.is_opaque:
                samples = SurfaceSamples(self.surface, hits)
                alpha = samples.alpha * is_kept
                opacity = alpha * (samples.get_parameter("transmission")[0] == 0)
            layers.append(hits.select_rows(alpha > 0))
            throughputs[ray_indices] *= 1 - opacity

            steps = steps + _LAYER_STEP_RADII * radii_to_distance[ray_indices]
            positions[ray_indices] += directions[ray_indices] * steps[:, None]
            base_distances[ray_indices] += steps
            previous_faces[ray_indices] = hits.face_indices
            ray_indices = ray_indices[throughputs[ray_indices] > _MIN_THROUGHPUT]
            if not len(ray_indices):
                break
        return layers

    def _find_occluding_layers(self, origins: np.ndarray, directions: np.ndarray) -> tuple[RayHits, SurfaceSamples]:
        hits = self.find_layers(origins, directions, cull_back_faces=False)
        hits = hits.select_rows(~self._is_shadow_plane.take(hits.face_indices))
        return hits, SurfaceSamples(self.surface, hits)

    def trace_shadow_rays(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each ray's opacity from 0 to 1, and its distance to the first occluder, which is infinite if none."""
        origins, directions = np.asarray(origins, np.float32), np.asarray(directions, np.float32)
        if self.is_opaque:
            distances = self.geometry.intersector.find_distances(origins, directions)
            return np.isfinite(distances).astype(np.float32), distances
        hits, samples = self._find_occluding_layers(origins, directions)
        opacity = samples.alpha
        if self.surface.has_parameter("transmission"):
            transmittance = np.minimum(LUMA_WEIGHTS @ samples.compute_transmittance(), 1)
            opacity = opacity * (1 - _GLASS_SURFACE_TRANSMITTANCE * transmittance)
        throughputs, distances = np.ones(len(origins), np.float32), np.full(len(origins), np.inf, np.float32)
        np.multiply.at(throughputs, hits.ray_indices, (1 - opacity).astype(np.float32))
        np.minimum.at(distances, hits.ray_indices, hits.distances)
        return 1 - throughputs, distances

    def find_solid_distances(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return the distance to the first surface that is mostly covered, or infinity. Glass is solid."""
        if self.is_opaque:
            return self.geometry.intersector.find_distances(origins, directions)
        hits, samples = self._find_occluding_layers(origins, directions)
        hits = hits.select_rows(samples.alpha >= _SOLID_ALPHA)
        distances = np.full(len(origins), np.inf, np.float32)
        np.minimum.at(distances, hits.ray_indices, hits.distances)
        return distances


def get_shadow_tracer(mesh: Mesh) -> MeshTracer:
    """Return a tracer for the shadow of `mesh`. It is reused while the mesh's arrays are unchanged."""
    return _build_tracer(mesh, None, mesh.compute_checksum(includes_opaque_textures=False))


def get_tracer(mesh: Mesh, geometry: MeshGeometry) -> MeshTracer:
    """Return the tracer that all placements of `geometry` share."""
    return _build_tracer(mesh, geometry, None)


@lru_cache(CACHED_MESH_COUNT)
def _build_tracer(mesh: Mesh, geometry: MeshGeometry | None, checksum: int | None) -> MeshTracer:
    """`checksum` is only part of the cache's key."""
    return MeshTracer(mesh, geometry)
