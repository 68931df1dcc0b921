"""Ray-triangle intersection. Embree is used where it has a wheel; Linux on Arm falls back to trimesh, which is slower.

Ray directions need not be unit vectors. A distance is the ray parameter t in `origin + t * direction`.
"""

import functools
import importlib.util
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

MAX_RAY_DISTANCE = np.float32(1e30)
MIN_SQUARED_LENGTH = 1e-30
"""Lower bound in normalisation, so that a zero vector stays zero."""

_SPHERE_TEST_TOLERANCE = 1e-5
"""Relative margin for float32 rounding in the bounding-sphere test."""
_BOUNDING_RADIUS_FACTOR = 1.001
_EXIT_RAY_OFFSET_RADII = 2.1
"""Distance past the entry point at which a reverse ray starts. It exceeds the bounding sphere's diameter."""


class RayHits(NamedTuple):
    """One row for each ray that hit a triangle."""

    ray_indices: np.ndarray
    """(N,) indices into the input rays."""
    distances: np.ndarray
    """(N,) ray parameters of the hits."""
    face_indices: np.ndarray
    barycentric: np.ndarray
    """(N, 2) weights of each face's second and third vertices."""

    def select_rows(self, selection: np.ndarray) -> "RayHits":
        return RayHits(*(field[selection] for field in self))


def dot_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Reduce over the last axis. The matrix product is several times faster than `sum` over such a short axis."""
    return (left * right) @ np.ones(left.shape[-1], np.float32)


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors` (..., 3) to unit length."""
    return vectors / np.sqrt(np.maximum(dot_product(vectors, vectors), MIN_SQUARED_LENGTH))[..., None]


def dot_columns(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Reduce over the first axis of (3, N) vectors."""
    return np.einsum("in,in->n", left, right)


def normalize_columns(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors` (3, N) to unit length."""
    return vectors / np.sqrt(np.maximum(dot_columns(vectors, vectors), MIN_SQUARED_LENGTH))


def transpose_rows(values: np.ndarray) -> np.ndarray:
    """Return the contiguous transpose of a 2D array, in half the time that NumPy takes."""
    return cv2.transpose(values) if values.size else values.T


def make_perpendicular_axes(direction: np.ndarray) -> np.ndarray:
    """Return two float32 unit vectors (2, 3) that are perpendicular to the unit `direction` and to each other."""
    first = normalize_vectors(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
    return np.array([first, np.cross(direction, first)], np.float32)


def make_y_rotation(radians: float) -> np.ndarray:
    """Return the float32 (3, 3) right-handed rotation about +Y."""
    cosine, sine = np.cos(radians), np.sin(radians)
    return np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]], np.float32)


class RayBatch:
    """Rays with `directions` (N, 3) and `origins` (N, 3) or (3,). Caches the dot products that sphere tests use."""

    def __init__(self, origins: np.ndarray, directions: np.ndarray) -> None:
        self.origins = np.asarray(origins, np.float32)
        self.directions = np.asarray(directions, np.float32)
        self._origin_squared = dot_product(self.origins, self.origins)
        self._origin_dot_direction = dot_product(self.origins, self.directions)
        self._direction_squared = dot_product(self.directions, self.directions)

    def __len__(self) -> int:
        return len(self.directions)

    def find_sphere_hits(self, centre: np.ndarray, radius: float) -> np.ndarray:
        """Return the indices of the rays that intersect the sphere."""
        centre_projection = np.maximum(self.directions @ centre - self._origin_dot_direction, 0)
        # |origin - centre|^2 - radius^2, expanded so that it uses the cached products.
        squared_tangent_length = (
            self._origin_squared * np.float32(1 - _SPHERE_TEST_TOLERANCE)
            - 2 * (self.origins @ centre)
            + float(centre @ centre - radius**2)
        )
        return np.flatnonzero(squared_tangent_length * self._direction_squared < centre_projection * centre_projection)


@functools.cache
def has_embree() -> bool:
    return importlib.util.find_spec("embreex") is not None


@functools.cache
def _get_embree_device() -> Any:
    from embreex.rtcore import EmbreeDevice

    return EmbreeDevice()


class _EmbreeIntersector:
    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        self._scene = EmbreeScene(_get_embree_device())
        TriangleMesh(scene=self._scene, vertices=vertices, indices=faces)

    def find_first_hits(self, origins: np.ndarray, directions: np.ndarray) -> RayHits:
        output = self._scene.run(origins, directions, output=1)
        ray_indices = np.flatnonzero(output["primID"] >= 0)
        barycentric = np.stack([output["u"][ray_indices], output["v"][ray_indices]], -1)
        return RayHits(ray_indices, output["tfar"][ray_indices], output["primID"][ray_indices], barycentric)

    def find_distances(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return the distance (N,) to each ray's first hit, or infinity. It is faster than `find_first_hits`."""
        distances = self._scene.run(origins, directions, query="DISTANCE")
        distances[distances > MAX_RAY_DISTANCE] = np.inf
        return distances

    def compute_occlusion(self, origins: np.ndarray, directions: np.ndarray, max_distances: np.ndarray) -> np.ndarray:
        return self._scene.run(origins, directions, dists=max_distances, query="OCCLUDED") >= 0


class _TrimeshIntersector:
    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        import trimesh

        self._mesh = trimesh.Trimesh(vertices, faces, process=False, use_embree=False)

    def find_first_hits(self, origins: np.ndarray, directions: np.ndarray) -> RayHits:
        from trimesh.triangles import points_to_barycentric

        points, ray_indices, face_indices = self._mesh.ray.intersects_location(origins, directions, multiple_hits=False)
        points = points.reshape(-1, 3)
        hit_directions = directions[ray_indices]
        offsets = points - origins[ray_indices]
        distances = dot_product(offsets, hit_directions) / dot_product(hit_directions, hit_directions)
        barycentric = points_to_barycentric(self._mesh.triangles[face_indices], points)[:, 1:]
        return RayHits(ray_indices, distances.astype(np.float32), face_indices, barycentric.astype(np.float32))

    def find_distances(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        hits = self.find_first_hits(origins, directions)
        distances = np.full(len(origins), np.inf, np.float32)
        distances[hits.ray_indices] = hits.distances
        return distances

    def compute_occlusion(self, origins: np.ndarray, directions: np.ndarray, max_distances: np.ndarray) -> np.ndarray:
        return self.find_distances(origins, directions) < max_distances


class MeshGeometry:
    """Triangles in object space, with an acceleration structure that all their instances share."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self.vertices = np.ascontiguousarray(vertices, np.float32)
        self.faces = np.ascontiguousarray(faces, np.int32)
        first, second, third = (self.vertices[self.faces[:, corner]] for corner in range(3))
        self.face_normals = normalize_vectors(np.cross(second - first, third - first))
        self.bounds_min = self.vertices.min(axis=0)
        self.bounds_max = self.vertices.max(axis=0)
        self.centre = (self.bounds_min + self.bounds_max) / 2
        self.radius = float(np.linalg.norm(self.vertices - self.centre, axis=1).max()) * _BOUNDING_RADIUS_FACTOR
        self.intersector = (_EmbreeIntersector if has_embree() else _TrimeshIntersector)(self.vertices, self.faces)

    @functools.cached_property
    def vertex_columns(self) -> np.ndarray:
        """The vertices as a contiguous (3, V) array."""
        return np.ascontiguousarray(self.vertices.T)


@dataclass(frozen=True, eq=False)
class MeshInstance:
    """A transformed geometry: the object-space point p is at `position + scale * rotation @ p`."""

    geometry: MeshGeometry
    position: np.ndarray
    rotation: np.ndarray
    scale: float = 1.0

    @property
    def centre(self) -> np.ndarray:
        """Centre of the bounding sphere."""
        return self.transform_to_world(self.geometry.centre)

    @property
    def radius(self) -> float:
        """Radius of the bounding sphere."""
        return self.geometry.radius * self.scale

    def transform_to_world(self, points: np.ndarray) -> np.ndarray:
        return (points @ self.rotation.T * self.scale + self.position).astype(np.float32)

    def transform_camera_rays(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the object-space origins and directions of rays from the origin. Their parameters are unchanged."""
        world_to_object = (self.rotation / self.scale).astype(np.float32)
        origin = (-self.position @ world_to_object).astype(np.float32)
        return np.broadcast_to(origin, directions.shape), directions @ world_to_object

    def get_face_normals(self, face_indices: np.ndarray) -> np.ndarray:
        """Return the world-space unit normals (N, 3) of the faces."""
        return self.geometry.face_normals[face_indices] @ self.rotation.T.astype(np.float32)

    def find_first_hits(self, rays: RayBatch) -> RayHits:
        candidates, origins, directions = self._cull_and_transform_rays(rays)
        if not len(candidates):
            return RayHits(candidates, np.zeros(0, np.float32), candidates, np.zeros((0, 2), np.float32))
        hits = self.geometry.intersector.find_first_hits(origins, directions)
        return hits._replace(ray_indices=candidates[hits.ray_indices])

    def find_exit_distances(
        self, origin: np.ndarray, directions: np.ndarray, entry_distances: np.ndarray
    ) -> np.ndarray:
        """Return the distances (N,) of the last hits of rays whose first hits are at `entry_distances`."""
        direction_lengths = np.sqrt(dot_product(directions, directions))
        reverse_starts = entry_distances + _EXIT_RAY_OFFSET_RADII * self.radius / direction_lengths
        reverse_hits = self.find_first_hits(RayBatch(origin + directions * reverse_starts[:, None], -directions))
        indices = reverse_hits.ray_indices
        exit_distances = entry_distances.copy()
        exit_distances[indices] = np.maximum(reverse_starts[indices] - reverse_hits.distances, entry_distances[indices])
        return exit_distances

    def compute_occlusion(self, rays: RayBatch, max_distance: np.ndarray | np.float32 = MAX_RAY_DISTANCE) -> np.ndarray:
        """Return a boolean (N,) array: whether each ray hits the instance before `max_distance`."""
        is_occluded = np.zeros(len(rays), bool)
        max_distances = np.broadcast_to(max_distance, is_occluded.shape)
        candidates, origins, directions = self._cull_and_transform_rays(rays)
        if len(candidates):
            is_occluded[candidates] = self.geometry.intersector.compute_occlusion(
                origins, directions, max_distances[candidates].astype(np.float32)
            )
        return is_occluded

    def _cull_and_transform_rays(self, rays: RayBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the indices, object-space origins and directions of the rays that hit the bounding sphere.

        The transform preserves the ray parameter t.
        """
        candidates = rays.find_sphere_hits(self.centre, self.radius)
        world_to_object = (self.rotation / self.scale).astype(np.float32)
        if rays.origins.ndim == 2:
            origins = rays.origins.take(candidates, axis=0)
        else:
            origins = np.tile(rays.origins, (len(candidates), 1))
        origins = origins @ world_to_object
        if self.position.any():
            origins -= self.position.astype(np.float32) @ world_to_object
        return candidates, origins, rays.directions.take(candidates, axis=0) @ world_to_object
