"""The recipe `photo`: scenes that are composed and lit like photographs, outdoors, indoors and in a studio.

Scenery is sampled in metres, and scaled to the scene unit, which is the virtual object's size.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...core.camera import Camera, Size
from ...core.light import SUN_RADIUS_DEGREES
from ...rendering.rays import MeshInstance, RayBatch, make_y_rotation
from . import backdrops, scenery
from .assets import AssetSampler, MeshAsset
from .distributions import sample_log_uniform, sample_weighted_key
from .layouts import LAYOUTS
from .scene_sampling import (
    compute_footprint_radius,
    make_scene_object,
    sample_lights,
    sample_surfaces,
    sample_tint,
    sample_visible_level_points,
)
from .synthetic_scene import SUN_DISTANCE, AreaLight, SceneObject, SyntheticScene, make_camera_pose, make_direction

CATEGORY_SIZE_RANGES_METRES = {
    "people": (0.9, 2.3),
    "animals": (0.3, 2.6),
    "vehicles": (0.8, 12.0),
    "furniture": (0.5, 2.6),
    "products": (0.08, 0.5),
}
"""By subdirectory of the mesh directory. A file's size is read as metres, and limited to its category's range."""
_OVERCAST_PROBABILITY, _HAZE_PROBABILITY, _LOW_SUN_PROBABILITY = 0.12, 0.2, 0.2
_MAX_PLACEMENT_ATTEMPTS = 8
_SAME_CATEGORY_PROBABILITY = 0.6
_MAX_PROP_DISTANCE = 14
"""In scene units, as is the next."""
_MIN_CAMERA_DISTANCE = 1.25


@dataclass(frozen=True)
class Setting:
    weight: float
    category_weights: dict[str, float]
    prop_count_weights: tuple[float, ...]
    """For 0, 1, 2, ... real objects beside the virtual one."""
    fov_range_degrees: tuple[float, float]


_SMALL_OBJECT_WEIGHTS = {"products": 3.0, "furniture": 1.0, "animals": 0.2, "people": 0.3}
SETTINGS = {
    "outdoor": Setting(
        6.6,
        {"people": 4.6, "animals": 1, "vehicles": 1.6, "furniture": 1.3, "products": 1.5},
        (4, 2, 2, 1, 1, 1),
        (13, 85),
    ),
    "room": Setting(1.5, {"people": 2.0, "furniture": 2, "animals": 0.3}, (0.5, 1, 2, 2, 2, 2, 1), (40, 85)),
    "tabletop": Setting(1.2, {"products": 1.0}, (2, 3, 2, 1, 1), (25, 75)),
    "studio": Setting(0.7, _SMALL_OBJECT_WEIGHTS, (5, 1, 1), (15, 55)),
}


def sample_photo_scene(rng: Generator, assets: AssetSampler, size: Size) -> tuple[SyntheticScene, str, float]:
    """Return a scene, the category of its virtual object, and that object's size in metres."""
    setting_name = sample_weighted_key(rng, {name: setting.weight for name, setting in SETTINGS.items()})
    setting = SETTINGS[setting_name]
    category = sample_weighted_key(rng, setting.category_weights)
    mesh, metres_per_unit = _sample_sized_mesh(rng, assets, category)
    subject = _place_mesh(rng, assets, mesh, np.zeros(3), scale=1)
    is_outdoor, environment = setting_name == "outdoor", None
    if rng.random() < {"outdoor": 0.55, "room": 0.5, "tabletop": 0.6, "studio": 0}[setting_name]:
        environment = assets.sample_environment_map(rng, "outdoor" if is_outdoor else "indoor")

    for _ in range(_MAX_PLACEMENT_ATTEMPTS):
        camera = _sample_camera(rng, size, setting, subject.instance, category, metres_per_unit)
        surfaces = _sample_surfaces(rng, assets, setting_name, subject.instance, metres_per_unit, bool(environment))
        assert camera.pose is not None
        sight_line = RayBatch(subject.instance.centre, camera.pose[None, :3, 3] - subject.instance.centre)
        if not surfaces.instance.compute_occlusion(sight_line, np.float32(1))[0]:
            break
    props = _sample_props(rng, assets, setting, category, subject, surfaces, camera, size, metres_per_unit)
    if is_outdoor and rng.random() < (0.3 if environment else 0.8):
        props += _sample_trees(rng, camera, size, metres_per_unit)

    centre, occluders = subject.instance.centre, [real.instance for real in (surfaces, *props)]
    if is_outdoor:
        lights, ambient = _sample_daylight(rng, centre, occluders)
    else:
        lights, ambient = sample_lights(rng, LAYOUTS["room" if setting_name == "room" else "table"], centre, occluders)
    backdrop = None
    if environment:
        minification = sample_log_uniform(rng, 1, max(1.4 * camera.fx / max(size), 1.01))
        backdrop = backdrops.sample_environment_backdrop(rng, environment, lights[0].direction, minification)
    elif is_outdoor:
        backdrop = backdrops.sample_sky_backdrop(rng, lights[0].direction, is_overcast=bool(ambient.mean() > 0.8))
    scene = SyntheticScene(setting_name, surfaces, props, subject, lights, ambient, camera, size, backdrop)
    return scene, category, metres_per_unit


def _sample_sized_mesh(rng: Generator, assets: AssetSampler, category: str) -> tuple[MeshAsset, float]:
    mesh = assets.sample_mesh(rng, category)
    return mesh, float(np.clip(mesh.file_size, *CATEGORY_SIZE_RANGES_METRES[category]))


def _place_mesh(
    rng: Generator, assets: AssetSampler, mesh: MeshAsset, position: np.ndarray, scale: float
) -> SceneObject:
    """Objects face the camera more often than away from it."""
    yaw = rng.normal(0, 0.8) if rng.random() < 0.5 else rng.uniform(-np.pi, np.pi)
    instance = MeshInstance(mesh.geometry, position.astype(np.float32), make_y_rotation(yaw), scale)
    return replace(make_scene_object(rng, assets, mesh, instance), surface=mesh.surface)


def _sample_surfaces(
    rng: Generator,
    assets: AssetSampler,
    setting_name: str,
    subject: MeshInstance,
    metres_per_unit: float,
    has_environment: bool,
) -> SceneObject:
    """Return the ground and the walls. In front of an environment map, the ground ends nearer."""
    clearance = compute_footprint_radius(subject) + sample_log_uniform(rng, 0.1, 1)
    if setting_name == "outdoor":
        extent = max(sample_log_uniform(rng, 8, 80) if has_environment else 150, 6 * metres_per_unit)
        surfaces = scenery.sample_ground(rng, assets, metres_per_unit, extent)
        if rng.random() < (0.2 if has_environment else 0.6):
            surfaces += scenery.sample_buildings(rng, assets, clearance * metres_per_unit)
    elif setting_name == "studio":
        surfaces = scenery.sample_studio_backdrop(rng, metres_per_unit)
    elif has_environment:
        half_size = 30 * metres_per_unit
        far_edge = (clearance + sample_log_uniform(rng, 0.5, 5)) * metres_per_unit
        floor = scenery.make_rectangle((-half_size, half_size), (-far_edge, half_size))
        material = scenery.sample_wall_material(rng, assets)
        material = replace(material, texture_period=material.texture_period * metres_per_unit**0.5)
        surfaces = [(floor.apply_transform(matrix=make_y_rotation(rng.normal(0, 0.4))), material)]
    else:
        layout_names = ("room", "room", "corner", "wall") if setting_name == "room" else ("table", "table", "wall")
        return sample_surfaces(rng, assets, LAYOUTS[rng.choice(layout_names)], clearance)
    return SceneObject.from_solids(
        [solid.apply_transform(matrix=np.eye(3) / metres_per_unit) for solid, _ in surfaces],
        [replace(material, texture_period=material.texture_period / metres_per_unit) for _, material in surfaces],
    )


def _sample_camera(
    rng: Generator, size: Size, setting: Setting, subject: MeshInstance, category: str, metres_per_unit: float
) -> Camera:
    """Return a camera that is mostly hand-held at eye level. The subject may fill the frame, or be cropped by it."""
    low_fov, high_fov = setting.fov_range_degrees
    camera = Camera.from_fov((max(size),) * 2, low_fov + (high_fov - low_fov) * rng.beta(1.4, 1.5))
    frame_fraction = 0.15 + (1.05 if category == "people" else 0.9) * rng.beta(2, 3.2)
    frame_side = size[1] if category == "people" else min(size)
    distance = max(camera.fx / frame_side / frame_fraction, _MIN_CAMERA_DISTANCE)
    if category == "products":
        elevation_degrees = 3 + 70 * rng.beta(1.6, 2.4)
    elif rng.random() < 0.72:
        eye_height = np.clip(rng.normal(1.45, 0.35), 0.3, 2.2) / metres_per_unit
        elevation_degrees = np.degrees(np.arcsin(np.clip((eye_height - subject.centre[1]) / distance, -0.3, 0.9)))
    else:
        elevation_degrees = 8 + 60 * rng.beta(1.2, 2.6)
    backward = make_direction(0, elevation_degrees)
    max_offset = max(0.5 - frame_fraction / 2.5, 0.1) * (1.5 if rng.random() < 0.15 else 0.8)
    right_offset, up_offset = rng.uniform(-1, 1, 2) * (max_offset + 0.08, max_offset * 0.7) * size / camera.fx
    right = np.array([1.0, 0, 0])
    forward = right_offset * right + up_offset * np.cross(backward, right) - backward
    pose = make_camera_pose(subject.centre + backward * distance, forward, rng.normal(0, 0.025))
    return Camera(camera.fx, camera.fx, (size[0] - 1) / 2, (size[1] - 1) / 2, pose)


def _sample_props(
    rng: Generator,
    assets: AssetSampler,
    setting: Setting,
    subject_category: str,
    subject: SceneObject,
    surfaces: SceneObject,
    camera: Camera,
    size: Size,
    metres_per_unit: float,
) -> list[SceneObject]:
    """Return real objects at their real sizes, which neither touch nor hide the subject."""
    assert camera.pose is not None
    prop_count = sample_weighted_key(rng, dict(enumerate(setting.prop_count_weights)))
    camera_position, props = camera.pose[:3, 3], [subject]
    sight_line = RayBatch(subject.instance.centre, camera_position[None] - subject.instance.centre)
    for position in sample_visible_level_points(rng, surfaces.instance, camera, size)[: 6 * prop_count]:
        if np.linalg.norm(position) > _MAX_PROP_DISTANCE or len(props) > prop_count:
            continue
        is_similar = subject_category == "products" or rng.random() < _SAME_CATEGORY_PROBABILITY
        category = subject_category if is_similar else sample_weighted_key(rng, setting.category_weights)
        mesh, size_metres = _sample_sized_mesh(rng, assets, category)
        prop = _place_mesh(rng, assets, mesh, position, size_metres / metres_per_unit)
        radius = compute_footprint_radius(prop.instance)
        gaps = [
            np.linalg.norm(position - other.instance.position) - compute_footprint_radius(other.instance)
            for other in props
        ]
        is_clear = min(*gaps, np.linalg.norm((position - camera_position)[::2]) - 1) > radius
        if is_clear and not prop.instance.compute_occlusion(sight_line, np.float32(1))[0]:
            props.append(prop)
    return props[1:]


def _sample_trees(rng: Generator, camera: Camera, size: Size, metres_per_unit: float) -> list[SceneObject]:
    """Return trees in the background, and sometimes one outside the frame, of which only the shadow is in view."""
    assert camera.pose is not None
    camera_distance, half_fov_tangent = camera.pose[2, 3] * metres_per_unit, size[0] / 2 / camera.fx
    row_distance, trees = sample_log_uniform(rng, 7, 50) + metres_per_unit, []
    for index in range(rng.integers(2, 8)):
        distance, height = row_distance * rng.uniform(1, 1.5), sample_log_uniform(rng, 2.5, 13)
        x = rng.uniform(-1.3, 1.3) * half_fov_tangent * (camera_distance + distance)
        if index == 0 and rng.random() < 0.4:
            distance, x = rng.uniform(-3, 4), rng.choice([-1, 1]) * (half_fov_tangent * camera_distance + height * 0.6)
        tree = scenery.make_tree(int(rng.integers(scenery.TREE_VARIANT_COUNT)))
        position = np.array([x, 0, -distance], np.float32) / np.float32(metres_per_unit)
        instance = MeshInstance(tree.geometry, position, make_y_rotation(rng.uniform(0, 7)), height / metres_per_unit)
        trees.append(SceneObject(instance, surface=tree.surface))
    return trees


def _sample_daylight(
    rng: Generator, centre: np.ndarray, occluders: list[MeshInstance]
) -> tuple[list[AreaLight], np.ndarray]:
    """Return the sun and the sky's irradiance. A low sun is redder, and weaker relative to the sky."""
    for _ in range(_MAX_PLACEMENT_ATTEMPTS):
        is_low = rng.random() < _LOW_SUN_PROBABILITY
        elevation_degrees = rng.uniform(8, 25) if is_low else 18 + 62 * rng.beta(2, 2.3)
        direction = make_direction(rng.uniform(-180, 180) * rng.choice([0.65, 1, 1]), elevation_degrees)
        if not any(occluder.compute_occlusion(RayBatch(centre, direction[None]))[0] for occluder in occluders):
            break
    air_mass = 1 / direction[1]
    if rng.random() < _OVERCAST_PROBABILITY:
        radius_degrees, sky_level, blueness = rng.uniform(10, 26), sample_log_uniform(rng, 1, 5), 0.02
    elif rng.random() < _HAZE_PROBABILITY:
        radius_degrees, sky_level, blueness = sample_log_uniform(rng, 0.4, 3), sample_log_uniform(rng, 0.25, 0.7), 0.08
    else:
        radius_degrees, blueness = SUN_RADIUS_DEGREES, rng.uniform(0.05, 0.35)
        sky_level = sample_log_uniform(rng, 0.08, 0.28) * air_mass**-0.2
    sun_irradiance = np.exp(np.array([1, 0, -1], np.float32) * np.float32(0.05 * air_mass))
    sun = AreaLight(direction, SUN_DISTANCE, np.radians(radius_degrees), sun_irradiance)
    return [sun], np.float32(sky_level) * sample_tint(rng, warmth=-blueness)
