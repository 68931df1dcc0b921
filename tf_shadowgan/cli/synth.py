"""The command `synth`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..core.errors import InputError
from . import options
from .console import require_extra, show_progress


def run_synth(
    output: options.OutputDirectory,
    count: Annotated[int | None, Option(help="Scenes in the finished set. Existing scenes are kept.")] = None,
    recipe: Annotated[
        Literal["varied", "photo", "paper", "benchmark"],
        Option(
            help="photo: like photographs. paper: 20 backgrounds x 3 views x 60 objects, by default all 3,600. "
            "benchmark: test scenes, path-traced by Mitsuba."
        ),
    ] = "varied",
    seed: int = 0,
    meshes: options.Meshes = None,
    textures: options.Textures = None,
    environments: Annotated[
        Path | None, Option(help="For --recipe photo: .hdr panoramas in the subdirectories outdoor and indoor.")
    ] = None,
    size: Annotated[
        str, Option(metavar="W,H", help="The image size in pixels. One number gives a square.")
    ] = "256,256",
    mixed_aspects: Annotated[
        bool, Option("--mixed-aspects", help="Vary the aspect ratio, and keep the pixel count.")
    ] = False,
    object_mesh: Annotated[bool, Option("--object-mesh", help="Also write each object's mesh.")] = False,
    split_period: Annotated[int, Option(help="One scene in every N is for validation, and one for testing.")] = 10,
    workers: Annotated[int | None, Option(min=1, help="Worker processes. Default: one for each core.")] = None,
) -> None:
    """Ray-trace a set of training scenes."""
    from ..data.synthesis.generate import SynthesisConfig, synthesise_scene_set
    from ..data.synthesis.paper import PAPER_SCENE_COUNT

    is_paper_recipe = recipe == "paper"
    if count is None and not is_paper_recipe:
        raise InputError("specify the number of scenes with --count")
    scene_count = PAPER_SCENE_COUNT if count is None else count
    width, height = options.parse_numbers("--size", f"{size},{size}" if size.isdigit() else size, "W,H")
    if not (width.is_integer() and height.is_integer()):
        raise InputError(f"--size must be whole numbers of pixels. Received: {size!r}")
    image_size = int(width), int(height)
    config = SynthesisConfig(
        seed, image_size, mixed_aspects, meshes, textures, split_period, recipe, environments, object_mesh
    )
    if recipe == "benchmark":
        with require_extra("mitsuba"):
            from ..data.synthesis import benchmark  # noqa: F401
    with show_progress("Rendering", scene_count) as update_progress:
        synthesise_scene_set(output, scene_count, config, workers, update_progress)
