"""A triangle mesh with materials."""

import zlib
from dataclasses import dataclass

import numpy as np

from .material import Material

MESH_SUFFIXES = frozenset({".glb", ".gltf", ".obj", ".ply", ".stl", ".usdz"})


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles with +Y up and the front toward +Z. Front faces are counter-clockwise."""

    vertices: np.ndarray
    """(V, 3) float32."""
    faces: np.ndarray
    """(F, 3) int32."""
    colours: np.ndarray | None = None
    """(V, 3) or (V, 4) uint8 sRGB with optional alpha. They multiply the material's base colour."""
    uv: np.ndarray | None = None
    """(V, 2) float32, or (V, 2 * S) for S sets. (0, 0) is a texture's bottom-left corner."""
    texture: np.ndarray | None = None
    """(H, W, 3) uint8 sRGB: the repeating base colour of a mesh without `materials`."""
    normals: np.ndarray | None = None
    """(V, 3) float32. Missing and zero normals are derived from the faces, and keep creases sharp."""
    tangents: np.ndarray | None = None
    """(V, 4) float32, with the bitangent's sign last. Missing and zero tangents are derived from `uv`."""
    materials: tuple[Material, ...] = ()
    """If there are none, the mesh is diffuse and double-sided."""
    material_indices: np.ndarray | None = None
    """(F,) int32 indices into `materials`. By default every face has the first."""
    is_metric: bool = False
    """Whether `vertices` are in metres. Otherwise their unit is unknown."""

    def compute_checksum(self, includes_opaque_textures: bool = True) -> int:
        """Return a CRC-32 of the arrays, which detects a change in place.

        Without `includes_opaque_textures`, it omits the textures that cannot affect the shadow.
        """
        arrays = [self.vertices, self.faces, self.colours, self.uv, self.normals, self.tangents, self.material_indices]
        arrays += [self.texture] if includes_opaque_textures else []
        for material in self.materials:
            if includes_opaque_textures or not material.is_opaque:
                arrays += [texture.pixels for texture in material.textures.values()]
        checksum = 0
        for array in {id(array): array for array in arrays if array is not None}.values():
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return checksum

    def compute_base_centred_vertices(self) -> np.ndarray:
        """Return the vertices translated so that the bottom centre of their bounding box is the origin."""
        bounds_min, bounds_max = self.vertices.min(axis=0), self.vertices.max(axis=0)
        base_centre = (bounds_min + bounds_max) / 2
        base_centre[1] = bounds_min[1]
        return self.vertices - base_centre.astype(np.float32)
