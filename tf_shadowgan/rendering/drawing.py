"""Renders lit meshes into sprites, with occlusion by each other and by the real scene."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..core import tensors
from ..core.scene import Scene
from ..core.tasks import map_concurrently
from ..core.tensors import Rect
from ..io.images import convert_bit_depth
from .adaptive_sampling import render_adaptively
from .colour_spaces import compress_highlights, decode_srgb, encode_srgb, tone_map_radiance
from .environment import Environment
from .lit_mesh import Fragments, LitMesh
from .object_depth import compute_projected_bounds, make_view_key
from .real_occlusion import RealOccluder
from .textures import sample_bilinear
from .tracing import MeshTracer

_CHUNK_RAY_COUNT = 24_000
"""Rays that are shaded together. It bounds memory, and larger batches are split between threads."""
_MIN_TEXTURE_FOOTPRINT_PIXELS = 0.6
_TEXTURE_FOOTPRINT_RAY_SPACINGS = 0.8
_UNNOTICED_VISIBILITY_CHANGE = 0.01


@dataclass(frozen=True, eq=False)
class Sprite:
    """The visible part of the object within `rect`."""

    rect: Rect
    colour: np.ndarray
    """(H, W, 3) uint8 RGB, premultiplied by `coverage`."""
    coverage: np.ndarray
    """(H, W) uint8."""

    def composite_onto(self, image: np.ndarray) -> None:
        """Blend the sprite over `image` in place. The image is RGB or RGBA, uint8 or uint16."""
        region = tensors.crop_to_rect(image, self.rect)
        transparency = cv2.merge([~self.coverage] * image.shape[2])
        colour = self.colour if image.shape[2] == 3 else np.dstack([self.colour, self.coverage])
        opencv_dtype = cv2.CV_8U if image.dtype == np.uint8 else cv2.CV_16U
        background = cv2.multiply(region, transparency, scale=1 / 255, dtype=opencv_dtype)
        cv2.add(background, convert_bit_depth(colour, image.dtype), dst=region)


def _encode_opaque_fragments(fragments: Fragments, ray_count: int) -> np.ndarray:
    """Return premultiplied uint8 RGBA (N, 4) for rays that have at most one fragment."""
    channels = np.empty((4, len(fragments.ray_indices)), np.float32)
    np.multiply(tone_map_radiance(fragments.radiance), fragments.coverage, out=channels[:3])
    np.multiply(fragments.coverage, 255, out=channels[3])
    pixels = np.zeros((ray_count, 4), np.uint8)
    if channels.size:
        pixels.view(np.uint32)[fragments.ray_indices] = cv2.transpose(cv2.convertScaleAbs(channels)).view(np.uint32)
    return pixels


def _blend_fragments(batches: list[Fragments], background: np.ndarray) -> np.ndarray:
    """Blend fragments front to back in linear light, over the sRGB `background` (3, N) from 0 to 1.

    Returns premultiplied uint8 RGBA (N, 4) that gives this result when it is composited on gamma-encoded values. Alpha
    blocks the least transmitted channel, and the colour restores the background in the others.
    """
    ray_indices = np.concatenate([batch.ray_indices for batch in batches])
    order = np.lexsort([np.concatenate([batch.depths for batch in batches]), ray_indices])
    emitted = np.hstack([batch.radiance * batch.coverage for batch in batches])
    transmitted = np.hstack(
        [
            1
            - batch.coverage
            * (np.ones((3, 1), np.float32) - (0 if batch.transmittance is None else batch.transmittance))
            for batch in batches
        ]
    )
    fragment_counts = np.bincount(ray_indices, minlength=background.shape[1])
    first_fragments = np.cumsum(fragment_counts) - fragment_counts
    radiance, throughput = np.zeros_like(background), np.ones_like(background)
    for layer in range(fragment_counts.max()):
        rays = np.flatnonzero(fragment_counts > layer)
        fragments = order[first_fragments[rays] + layer]
        radiance[:, rays] += throughput[:, rays] * emitted[:, fragments]
        throughput[:, rays] *= transmitted[:, fragments]

    blended = encode_srgb(compress_highlights(radiance) + throughput * decode_srgb(background))
    transparency = encode_srgb(throughput.min(axis=0))
    channels = np.vstack([np.maximum(blended - transparency * background, 0), 1 - transparency])
    return cv2.transpose(cv2.convertScaleAbs(channels, alpha=255))


class _SpriteRenderer:
    """Renders the meshes within `rect`. `points` collects the column, row, depth and real visibility of each hit."""

    def __init__(self, scene: Scene, lit_meshes: list[LitMesh], rect: Rect, max_rays: int) -> None:
        self._scene, self._lit_meshes, self._rect, self._max_rays = scene, lit_meshes, rect, max_rays
        self._camera, self._occluder = scene.camera_or_default, RealOccluder(scene, rect)
        ray_spacing_pixels = math.sqrt(rect[2] * rect[3] / max_rays)
        footprint_pixels = max(_TEXTURE_FOOTPRINT_RAY_SPACINGS * ray_spacing_pixels, _MIN_TEXTURE_FOOTPRINT_PIXELS)
        self._sample_angle = footprint_pixels / self._camera.fx
        self.points: list[tuple[np.ndarray, ...]] = []

    def _compute_visibility(self, lit_mesh: LitMesh, x: np.ndarray, y: np.ndarray, depths: np.ndarray) -> np.ndarray:
        points = x + (self._rect[0] - 0.5), y + (self._rect[1] - 0.5), depths
        visibility = self._occluder.compute_visibility(lit_mesh, *points)
        self.points.append((*points, visibility))
        return visibility

    def _make_directions(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._camera.compute_ray_directions(x + (self._rect[0] - 0.5), y + (self._rect[1] - 0.5))

    def _trace_coverage(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the alpha from 0 to 255 of a single opaque mesh, without shading it."""
        [lit_mesh] = self._lit_meshes
        rays = lit_mesh.instance.transform_camera_rays(self._make_directions(x, y))
        indices, depths, *_ = lit_mesh.tracer.find_layers(*rays, cull_back_faces=True)
        alpha = np.zeros_like(x)
        alpha[indices] = 255 * self._compute_visibility(lit_mesh, x[indices], y[indices], depths)
        return alpha

    def _trace_chunk(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        directions, batches = self._make_directions(x, y), []
        for lit_mesh in self._lit_meshes:
            fragments = lit_mesh.trace_fragments(directions, self._sample_angle)
            indices = fragments.ray_indices
            visibility = self._compute_visibility(lit_mesh, x.take(indices), y.take(indices), fragments.depths)
            batches.append(fragments._replace(coverage=fragments.coverage * visibility))
        if len(batches) == 1 and self._lit_meshes[0].tracer.is_opaque:
            return _encode_opaque_fragments(batches[0], len(x))
        image = tensors.crop_to_rect(self._scene.image, self._rect)
        background = sample_bilinear(image, x - 0.5, y - 0.5)[:, :3].T.astype(np.float32, order="C")
        return _blend_fragments(batches, background / np.iinfo(image.dtype).max)

    def render_sprite(self, has_coarse_shading: bool = False) -> Sprite:
        """With `has_coarse_shading`, only the silhouette is refined to the finest level."""

        def trace_pixels(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            chunk_count = math.ceil(len(x) / _CHUNK_RAY_COUNT)
            if chunk_count == 1:
                return self._trace_chunk(x, y)
            chunks = map_concurrently(self._trace_chunk, np.array_split(x, chunk_count), np.array_split(y, chunk_count))
            return np.concatenate(chunks)

        rgba = render_adaptively(
            trace_pixels, self._rect[2:], self._max_rays, self._trace_coverage if has_coarse_shading else None
        )
        return Sprite(self._rect, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3))


class _CachedSprite(NamedTuple):
    view_key: tuple[object, ...]
    environment: Environment
    points: list[tuple[np.ndarray, ...]]
    sprite: Sprite

    def is_valid_for(self, scene: Scene, lit_mesh: LitMesh) -> bool:
        """Return whether the lighting and the real occlusion are unchanged."""
        if not self.environment.is_close_to(lit_mesh.environment, lit_mesh.tracer.surface.has_reflections):
            return False
        columns, rows, depths, visibility = map(np.concatenate, zip(*self.points, strict=True))
        occluder = RealOccluder(scene, self.sprite.rect)
        change = occluder.compute_visibility(lit_mesh, columns, rows, depths) - visibility
        return bool(np.abs(change).max(initial=0) <= _UNNOTICED_VISIBILITY_CHANGE)


_cached_sprites: weakref.WeakKeyDictionary[MeshTracer, _CachedSprite] = weakref.WeakKeyDictionary()


def _group_overlapping_meshes(scene: Scene, lit_meshes: Sequence[LitMesh]) -> list[tuple[Rect, list[LitMesh]]]:
    """Return disjoint rectangles, each with the meshes that are visible in it."""
    groups: list[tuple[np.ndarray, list[LitMesh]]] = []
    for lit_mesh in lit_meshes:
        left, top, width, height = compute_projected_bounds(lit_mesh.instance, scene.camera_or_default, scene.size, 0)
        if not width:
            continue
        bounds, members, index = np.array([(left, top), (left + width, top + height)]), [lit_mesh], 0
        while index < len(groups):
            other_bounds, other_members = groups[index]
            index += 1
            if (bounds[0] < other_bounds[1]).all() and (other_bounds[0] < bounds[1]).all():
                bounds = np.array([np.minimum(bounds[0], other_bounds[0]), np.maximum(bounds[1], other_bounds[1])])
                members += other_members
                del groups[index - 1]
                index = 0
        groups.append((bounds, members))
    return [((*bounds[0].tolist(), *(bounds[1] - bounds[0]).tolist()), members) for bounds, members in groups]


def render_sprites(scene: Scene, lit_meshes: Sequence[LitMesh], max_rays: int) -> list[Sprite]:
    """Render what the scene's camera sees of the meshes. The sprites do not overlap, and each has `max_rays` rays."""
    groups = _group_overlapping_meshes(scene, lit_meshes)
    return [_SpriteRenderer(scene, members, rect, max_rays).render_sprite() for rect, members in groups]


def render_video_sprites(scene: Scene, lit_meshes: Sequence[LitMesh], max_rays: int) -> list[Sprite]:
    """Like `render_sprites`, but reuse the last sprite of a single opaque mesh if it would look the same."""
    if len(lit_meshes) != 1 or not lit_meshes[0].tracer.is_opaque:
        return render_sprites(scene, lit_meshes, max_rays)
    [lit_mesh] = lit_meshes
    view_key = *make_view_key(lit_mesh.instance, scene.camera_or_default, scene.size), max_rays
    cached = _cached_sprites.get(lit_mesh.tracer)
    if cached and cached.view_key == view_key and cached.is_valid_for(scene, lit_mesh):
        return [cached.sprite]
    for rect, members in _group_overlapping_meshes(scene, lit_meshes):
        renderer = _SpriteRenderer(scene, members, rect, max_rays)
        sprite = renderer.render_sprite(has_coarse_shading=True)
        _cached_sprites[lit_mesh.tracer] = _CachedSprite(view_key, lit_mesh.environment, renderer.points, sprite)
        return [sprite]
    return []
