"""Places a mesh on the real floor, wall or ceiling that is visible at a pixel."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.errors import InputError
from ..core.mesh import Mesh
from ..core.scene import Scene
from .formats.assembly import remove_unused_vertices
from .rays import MeshGeometry, MeshInstance, make_y_rotation, normalize_vectors
from .support_surface import fit_surface_plane, intersect_level_ground
from .surfaces import get_material_indices, list_materials
from .tracing import CACHED_MESH_COUNT, MeshTracer, find_shadow_plane_faces, get_tracer

DEFAULT_CAMERA_HEIGHT_METRES = 1.5
"""The height of a hand-held camera. It sets the scale of a photo that has no depth."""

_MIN_RELATIVE_HEIGHT = 1e-6
"""Smallest mesh height, as a fraction of its largest extent."""
_MIN_PROJECTED_DIAMETER_PIXELS = 2

_MAX_FLOOR_SLOPE_COSINE = math.cos(math.radians(35))
_LEVEL_FLOOR_COSINE = math.cos(math.radians(10))
"""With a camera pose, a floor within this angle of horizontal is treated as level."""
_MAX_WALL_COSINE = 0.5
"""A surface is a wall if the cosine between its normal and up is below this in magnitude."""
_PLUMB_WALL_COSINE = math.cos(math.radians(80))
"""With a camera pose, the mesh follows the tilt of a wall up to this, so that it is flush."""
_MAX_UP_X_COMPONENT = 0.9
"""Above this, up is too close to the camera's x axis to derive the mesh's x axis from it."""
_MIN_CLEARANCE_DEPTH_FRACTION = 0.05
"""The mesh's nearest vertex must be at least this fraction of its base's depth from the camera."""


@dataclass(frozen=True, eq=False)
class Placement:
    """A placed mesh. `instance` is in world space if the frame had a camera pose, and otherwise in camera space."""

    mesh: Mesh
    instance: MeshInstance
    is_world_space: bool
    support_plane: tuple[float, float, float, float] = (0, 1, 0, 0)
    """The real surface that the mesh touches, in object space: the point p is `support_plane @ (*p, 1)` above it."""

    @functools.cached_property
    def tracer(self) -> MeshTracer:
        return get_tracer(self.mesh, self.instance.geometry)

    def get_support_plane(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Return a point on the support plane and its unit normal, in the space of `camera`."""
        instance, plane = self.to_camera_space(camera), np.array(self.support_plane, np.float32)
        return instance.transform_to_world(-plane[3] * plane[:3]), instance.rotation @ plane[:3]

    def to_camera_space(self, camera: Camera) -> MeshInstance:
        if self.is_world_space and camera.pose is not None:
            return _transform_instance(self.instance, np.linalg.inv(camera.pose))
        return self.instance


def _transform_instance(instance: MeshInstance, transform: np.ndarray) -> MeshInstance:
    """Apply a (4, 4) rigid transform."""
    rotation, translation = transform[:3, :3].astype(np.float32), transform[:3, 3].astype(np.float32)
    return replace(instance, position=rotation @ instance.position + translation, rotation=rotation @ instance.rotation)


def _remove_invisible_faces(mesh: Mesh) -> Mesh:
    material_indices = get_material_indices(mesh)
    is_visible = ~np.array([material.is_invisible for material in list_materials(mesh)])[material_indices]
    if is_visible.all():
        return mesh
    if not is_visible.any():
        raise InputError("`mesh` is invisible, because all of its materials are fully transparent")
    return remove_unused_vertices(
        replace(mesh, faces=mesh.faces[is_visible], material_indices=material_indices[is_visible])
    )


class _UnitMesh(NamedTuple):
    mesh: Mesh
    """The visible faces, in their original unit."""
    geometry: MeshGeometry
    """Those faces at a height of 1, with their base centred on the origin."""
    solid_vertices: np.ndarray
    """The vertices of `geometry` that determine its height and base: all but those of a baked shadow plane."""
    original_height: float


@functools.lru_cache(CACHED_MESH_COUNT)
def _build_unit_mesh(mesh: Mesh, checksum: int) -> _UnitMesh:
    """`checksum` is only part of the cache's key."""
    mesh = _remove_invisible_faces(mesh)
    is_solid_vertex = np.zeros(len(mesh.vertices), bool)
    is_solid_vertex[mesh.faces[~find_shadow_plane_faces(mesh)]] = True
    solid_vertices = mesh.vertices[is_solid_vertex]
    bounds_min, extent = solid_vertices.min(axis=0), np.ptp(solid_vertices, axis=0)
    if not extent[1] > _MIN_RELATIVE_HEIGHT * extent.max():
        raise InputError("the mesh has no height along Y; if its up axis is Z, read it with `z_up`")
    geometry = MeshGeometry((mesh.vertices - bounds_min) / extent[1] - extent * (0.5, 0, 0.5) / extent[1], mesh.faces)
    return _UnitMesh(mesh, geometry, geometry.vertices[is_solid_vertex], float(extent[1]))


def _choose_axes(point: np.ndarray, normal: np.ndarray, up: np.ndarray, has_pose: bool) -> np.ndarray:
    """Return the mesh's right, up and front axes as columns, in camera space, for a surface with this `normal`.

    Without a pose, `up` is only an estimate, and the surface constrains the vertical more reliably.
    """
    if not has_pose and -normal[1] > _MAX_FLOOR_SLOPE_COSINE:
        up = normal  # This is a floor below a level camera, even if the estimate mistook a wall for the floor.
    cosine = normal @ up
    if abs(cosine) < _MAX_WALL_COSINE:
        if not has_pose or abs(cosine) < _PLUMB_WALL_COSINE:
            up = normalize_vectors(up - normal * cosine)
        right = normalize_vectors(np.cross(up, normal))
    else:
        if abs(cosine) >= _MAX_FLOOR_SLOPE_COSINE and (not has_pose or abs(cosine) < _LEVEL_FLOOR_COSINE):
            up = normal * np.sign(cosine)
        is_x_usable = abs(up[0]) < _MAX_UP_X_COMPONENT
        right = normalize_vectors(np.array([1, 0, 0]) - up * up[0] if is_x_usable else np.cross(point, up))
    return np.stack([right, up, np.cross(right, up)], axis=1)


def _find_contact(vertices: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the object-space point that goes on the surface, and the surface's normal as the mesh touches it.

    The mesh stands on a floor, hangs from a ceiling, and is moved horizontally until it touches any other surface.
    """
    if normal[1] >= _MAX_FLOOR_SLOPE_COSINE:
        return np.zeros(3), np.array([0, 1, 0])
    if normal[1] <= -_MAX_FLOOR_SLOPE_COSINE:
        return np.array([0, 1, 0]), np.array([0, -1, 0])
    horizontal_normal = normal * (1, 0, 1)
    return horizontal_normal * ((vertices @ normal).min() / (horizontal_normal @ normal)), normal


def _check_positive_metres(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise InputError(f"`{name}` must be a positive number of metres. Received: {value}")


def _check_apparent_size(instance: MeshInstance, vertices: np.ndarray, depth: float, scene: Scene) -> None:
    scale_parameter = "`camera_height`" if scene.depth is None else "`depth_scale`"
    description = f"a mesh {instance.scale:.3g} m high at a depth of {depth:.3g} m"
    nearest_depth = (vertices @ instance.rotation[2]).min() * instance.scale + instance.position[2]
    if nearest_depth < _MIN_CLEARANCE_DEPTH_FRACTION * depth:
        raise InputError(f"{description} reaches the camera; give a smaller `height`, or check {scale_parameter}")
    if 2 * instance.radius / depth * scene.camera_or_default.fx < _MIN_PROJECTED_DIAMETER_PIXELS:
        raise InputError(f"{description} is too small to see; give a larger `height`, or check {scale_parameter}")


def place_mesh(
    scene: Scene,
    mesh: Mesh,
    at: tuple[float, float],
    height: float | None,
    turn: float,
    up: np.ndarray,
    camera_height: float | None = None,
) -> Placement:
    """Place `mesh`, scaled to `height` metres or at its own size, on the surface at the pixel `at`.

    On a floor or ceiling the mesh faces the camera, and on a wall it faces away from the wall. It is then rotated by
    `turn` degrees about its up axis. `up` is in camera space. If the scene has no depth, the surface is a level ground
    that is `camera_height` metres below the camera.
    """
    if height is None and not mesh.is_metric:
        raise InputError("`height` is required, because the mesh's file format has no unit of length")
    if not math.isfinite(turn):
        raise InputError(f"`turn` must be a finite number of degrees. Received: {turn}")
    if camera_height is not None and scene.depth is not None:
        raise InputError("`camera_height` is for a photo without `depth`; leave one of them out")
    mesh, geometry, vertices, own_height = _build_unit_mesh(mesh, mesh.compute_checksum())
    height = own_height if height is None else height
    _check_positive_metres("height", height)

    pose = scene.camera_or_default.pose
    if scene.depth is None:
        camera_height = DEFAULT_CAMERA_HEIGHT_METRES if camera_height is None else camera_height
        _check_positive_metres("camera_height", camera_height)
        point, normal = intersect_level_ground(scene, at, up, camera_height)
        up = normal
    else:
        footprint_radius = float(np.hypot(*geometry.bounds_max[::2])) * height
        point, normal = fit_surface_plane(scene, at, max(footprint_radius, height / 2))
    rotation = _choose_axes(point, normal, up, has_pose=pose is not None) @ make_y_rotation(math.radians(turn))
    contact_point, support_normal = _find_contact(vertices, normal @ rotation)
    position = point - rotation @ contact_point * height
    instance = MeshInstance(geometry, position.astype(np.float32), rotation.astype(np.float32), float(height))
    _check_apparent_size(instance, vertices, float(point[2]), scene)

    normal_x, normal_y, normal_z = support_normal.tolist()
    support_plane = normal_x, normal_y, normal_z, float(-support_normal @ contact_point)
    if pose is not None:
        instance = _transform_instance(instance, pose)
    return Placement(mesh, instance, pose is not None, support_plane)
