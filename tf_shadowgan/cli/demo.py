"""The command `demo`."""

from pathlib import Path

from ..core.errors import InputError
from . import options
from .model_loading import load_caster

DEMO_SCENE_DIRECTORY = Path(__file__).parents[1] / "demo"


def run_demo(output: options.OutputDirectory) -> None:
    """Write before-and-after images of the bundled scenes."""
    import numpy as np

    from ..io.images import write_image
    from ..io.scene_sets import SceneSet
    from ..rendering.scene_meshes import read_scene_with_mesh

    if output.is_file():
        raise InputError(f"{output}: is a file; give a directory for the demo's images")
    caster, scene_set = load_caster(estimator="embedded"), SceneSet(DEMO_SCENE_DIRECTORY)
    for name in scene_set.names:
        scene, path = read_scene_with_mesh(scene_set, name), output / f"{name}.png"
        write_image(path, np.hstack([scene.image, caster.cast_scene(scene).image]))
        print(path)
