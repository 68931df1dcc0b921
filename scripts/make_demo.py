"""Path-trace the scenes that `shadowgan demo` and the studio bundle. Needs the extra `mitsuba`.

Usage: python scripts/make_demo.py ASSET_DIRECTORY, where scripts/fetch_assets.sh wrote the directory.

Lengths are in metres. All the assets are CC0, and tf_shadowgan/demo/CREDITS.txt lists them.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from tf_shadowgan.cli.demo import DEMO_SCENE_DIRECTORY
from tf_shadowgan.core.camera import Camera
from tf_shadowgan.core.light import SUN_RADIUS_DEGREES
from tf_shadowgan.data.synthesis.assets import load_mesh
from tf_shadowgan.data.synthesis.materials import Material
from tf_shadowgan.data.synthesis.path_tracing import path_trace_images
from tf_shadowgan.data.synthesis.primitives import Solid, make_box, make_cylinder, merge_solids
from tf_shadowgan.data.synthesis.render import render_scene
from tf_shadowgan.data.synthesis.scene_files import make_scene_files, write_scene
from tf_shadowgan.data.synthesis.scenery import make_rectangle
from tf_shadowgan.data.synthesis.synthetic_scene import (
    SUN_DISTANCE,
    AreaLight,
    SceneObject,
    SyntheticScene,
    make_camera_pose,
    make_direction,
)
from tf_shadowgan.data.synthesis.textures import Texture
from tf_shadowgan.io.images import write_image
from tf_shadowgan.rendering.rays import MeshInstance, make_y_rotation

IMAGE_SIZE, FOV_DEGREES, SAMPLES_PER_PIXEL = (640, 480), 52, 25
CAMERA_POSITION, CAMERA_TARGET = np.array([0.8, 1.55, 3.0]), np.array([0, 0.4, -0.3])
SUN_IRRADIANCE, SKY_IRRADIANCE = np.float32([1.08, 1, 0.88]), np.float32([0.17, 0.21, 0.28])
CAMERA_RESPONSE_SEED = 6
BUNDLED_KINDS = ("mask", "depth", "object_near", "object_far", "object_mesh", "camera")


class DemoBuilder:
    def __init__(self, asset_directory: Path) -> None:
        self._asset_directory = asset_directory

    def load_material(self, name: str, period: float, brightness: float) -> Material:
        texture = Texture.from_file(next(self._asset_directory.glob(f"*/textures/{name}.jpg")))
        return Material(texture.mean * np.float32(brightness / texture.mean.max()), texture, period)

    def place_model(self, name: str, x: float, z: float, size: float, yaw_degrees: float = 0) -> SceneObject:
        mesh = load_mesh(next(self._asset_directory.glob(f"*/meshes/*/*/blendswap-cc-0-{name}.obj")))
        position, rotation = np.array([x, 0, z], np.float32), make_y_rotation(np.radians(yaw_degrees))
        return SceneObject(MeshInstance(mesh.geometry, position, rotation, size), surface=mesh.surface)

    def make_scenes(self) -> list[SyntheticScene]:
        ground, wall = make_rectangle((-20, 20), (-20, 20)), make_box((-9, 0, -1.6), (9, 5, -1.2))
        steps = [make_box((-6, 0, -2.5), (6, 0.15 * (index + 1), -0.5 - 0.3 * index)) for index in range(6)]
        pipe = make_cylinder((-6, 0.25, -0.95), (6, 0.25, -0.95), 0.45, 256)
        bricks, concrete = self.load_material("bricks019", 2.2, 0.4), self.load_material("floor_concrete", 1.5, 0.45)
        paving, cobbles = (
            self.load_material("pavingstones002", 2.2, 0.36),
            self.load_material("cobblestone*", 2.5, 0.36),
        )
        place_model = self.place_model
        return [
            make_sunlit_scene(
                "stairs",
                [(ground, paving), (merge_solids(steps), concrete), (make_box((-9, 0, -2.8), (9, 5, -2.4)), bricks)],
                [place_model("barrel", -1.15, 0.05, 0.7), place_model("crate", -0.55, 0.9, 0.32, 25)],
                place_model("thonet", 0, 0, 1.0, 25),
                make_direction(-55, 36),
            ),
            make_sunlit_scene(
                "wall",
                [(ground, cobbles), (wall, bricks)],
                [place_model("augalas", -1.25, -0.5, 0.95), place_model("crate", -0.65, 0.8, 0.35, 30)],
                place_model("oakChair", 0.05, -0.45, 1.1, 20),
                make_direction(-42, 32),
            ),
            make_sunlit_scene(
                "curve",
                [
                    (ground, self.load_material("asphalt013", 2.5, 0.25)),
                    (pipe, concrete),
                    (wall.apply_transform((0, 0, -1)), self.load_material("bricks040", 2.2, 0.35)),
                ],
                [place_model("cactus", -0.55, 0.85, 0.55), place_model("barrel", -1.45, -0.05, 0.7)],
                place_model("wheelbarrow", 0.1, 0.15, 1.4, 10),
                make_direction(-58, 28),
            ),
        ]


def make_sunlit_scene(
    name: str,
    surfaces: list[tuple[Solid, Material]],
    props: list[SceneObject],
    virtual_object: SceneObject,
    sun_direction: np.ndarray,
) -> SyntheticScene:
    receiver = SceneObject.from_solids([solid for solid, _ in surfaces], [material for _, material in surfaces])
    sun = AreaLight(sun_direction, SUN_DISTANCE, np.radians(SUN_RADIUS_DEGREES), SUN_IRRADIANCE)
    pose = make_camera_pose(CAMERA_POSITION, CAMERA_TARGET - CAMERA_POSITION)
    camera = replace(Camera.from_fov(IMAGE_SIZE, FOV_DEGREES), pose=pose)
    return SyntheticScene(name, receiver, props, virtual_object, [sun], SKY_IRRADIANCE, camera, IMAGE_SIZE)


def write_demo_scene(scene: SyntheticScene) -> None:
    rendering = path_trace_images(scene, render_scene(np.random.default_rng(0), scene), SAMPLES_PER_PIXEL)
    files = make_scene_files(np.random.default_rng(CAMERA_RESPONSE_SEED), scene, rendering, 1.0, scene.illuminance)
    write_scene(DEMO_SCENE_DIRECTORY, scene.receiver, {kind: files[kind] for kind in BUNDLED_KINDS})
    write_image(DEMO_SCENE_DIRECTORY / "noshadow" / f"{scene.receiver}.jpg", files["noshadow"])


if __name__ == "__main__":
    for demo_scene in DemoBuilder(Path(sys.argv[1])).make_scenes():
        write_demo_scene(demo_scene)
