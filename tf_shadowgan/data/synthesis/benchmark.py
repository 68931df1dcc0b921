"""The recipe `benchmark`: test scenes with one light, path-traced by Mitsuba from asset files only."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...core.camera import Size
from ...core.light import SUN_RADIUS_DEGREES
from .assets import AssetSampler
from .layouts import LAYOUTS
from .path_tracing import path_trace_images
from .recipes import MAX_SCENE_ATTEMPTS, is_object_visible
from .render import Rendering, render_scene
from .scene_files import SceneFiles, make_scene_files
from .scene_sampling import compute_footprint_radius, sample_scene_around, sample_virtual_object
from .synthetic_scene import SUN_DISTANCE, SyntheticScene

SAMPLES_PER_PIXEL = 16
RECEIVERS = ("floor", "wall", "stairs", "curved", "floor", "corner", "ramp", "terrain")
LIGHT_RADII_DEGREES = (SUN_RADIUS_DEGREES, SUN_RADIUS_DEGREES, 1.5, SUN_RADIUS_DEGREES, 8.0)
"""Scenes cycle through these and through `RECEIVERS`. The two lengths are coprime."""
_AMBIENT_LEVEL_RANGE = (0.12, 0.35)
_SKY_TINT = np.array([0.85, 1, 1.25], np.float32)
_MIN_SHADOW_IMAGE_FRACTION = 0.005
_MIN_REAL_SHADOW_IMAGE_FRACTION = 0.002
_MAX_SHADOW_TRANSMISSION = 0.7


def generate_benchmark_scene(rng: Generator, index: int, assets: AssetSampler, size: Size) -> SceneFiles:
    """Return a scene in which the object, its shadow and a real shadow are visible. The object is 1 m in size."""
    for _ in range(MAX_SCENE_ATTEMPTS):
        assets.used_names.clear()
        scene = _sample_benchmark_scene(rng, index, assets, size)
        rendering = render_scene(rng, scene)
        if is_object_visible(rendering) and _are_shadows_visible(rendering):
            break
    light_radius = LIGHT_RADII_DEGREES[index % len(LIGHT_RADII_DEGREES)]
    about = {"receiver": scene.receiver, "light_radius_degrees": light_radius, "assets": sorted(assets.used_names)}
    rendering = path_trace_images(scene, rendering, SAMPLES_PER_PIXEL)
    files = make_scene_files(rng, scene, rendering, metres_per_unit=1.0, illuminance=scene.illuminance)
    return {"about": about, **files, "light": {"direction": files["light"]["direction"]}}


def _sample_benchmark_scene(rng: Generator, index: int, assets: AssetSampler, size: Size) -> SyntheticScene:
    receiver = RECEIVERS[index % len(RECEIVERS)]
    layout = replace(LAYOUTS[receiver], prop_counts=(2, 3), object_frame_fractions=(0.25, 0.5))
    virtual_object = sample_virtual_object(rng, assets, floating_probability=0)
    radius = compute_footprint_radius(virtual_object.instance)
    scene = sample_scene_around(rng, assets, size, virtual_object, receiver, layout, radius)
    angular_radius = np.radians(LIGHT_RADII_DEGREES[index % len(LIGHT_RADII_DEGREES)])
    light = replace(scene.lights[0], distance=SUN_DISTANCE, angular_radius=angular_radius)
    return replace(scene, lights=[light], ambient_irradiance=_SKY_TINT * rng.uniform(*_AMBIENT_LEVEL_RANGE))


def _are_shadows_visible(rendering: Rendering) -> bool:
    is_shadowed = rendering.shadowed_image[..., 1] < _MAX_SHADOW_TRANSMISSION * rendering.shadow_free_image[..., 1]
    shadow_fraction, real_shadow_fraction = (
        np.mean(shadow * (1 - rendering.coverage)) for shadow in (is_shadowed, rendering.real_shadow)
    )
    return bool(shadow_fraction > _MIN_SHADOW_IMAGE_FRACTION and real_shadow_fraction > _MIN_REAL_SHADOW_IMAGE_FRACTION)
