"""The command `insert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from . import options
from .console import suppress_output
from .image_outputs import ImageOutputs
from .model_loading import load_caster


def run_insert(
    image: Annotated[Path, Argument(help="An image of the real scene.")],
    output: Annotated[Path, Option("--output", "-o", help="A .png, .tif, .webp or .jpg file.")],
    mesh: Annotated[
        list[Path],
        Option(metavar="FILE", help="A glTF, GLB, OBJ, PLY, STL or USDZ file. Repeat it for several meshes."),
    ],
    at: Annotated[list[str], Option(metavar="U,V", help="For each mesh, a pixel on its floor, wall or ceiling.")],
    height: Annotated[
        list[float] | None,
        Option(metavar="METRES", help="For each mesh, its height. Default: a glTF or USDZ file's own."),
    ] = None,
    turn: Annotated[
        list[float] | None, Option(metavar="DEG", help="For each mesh, its rotation about its up axis.")
    ] = None,
    depth: Annotated[Path | None, Option(help="Depth of the real scene. Default: a level ground.")] = None,
    camera_height: Annotated[
        float | None,
        Option(help="Without --depth, the camera's height above the ground in metres. Default: 1.5."),
    ] = None,
    z_up: options.ZUp = False,
    depth_scale: options.DepthScale = None,
    relative_depth: options.RelativeDepth = False,
    depth_orientation: options.RasterOrientation = None,
    depth_encoding: options.DepthEncoding = None,
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    light: options.LightOption = None,
    light_azimuth: options.LightAzimuth = None,
    light_elevation: options.LightElevation = None,
    shadow_tip: options.ShadowTip = None,
    horizon: options.Horizon = None,
    softness: options.Softness = None,
    strength: options.Strength = None,
    model: options.Model = None,
    estimator: options.Estimator = None,
    layer: options.Layer = None,
    direct_layer: options.DirectLayer = None,
    contact_layer: options.ContactLayer = None,
    layer_mode: options.LayerMode = "multiply",
    layer_bits: options.LayerBits = 8,
    layer_under_object: options.LayerUnderObject = False,
    light_output: options.LightOutput = None,
) -> None:
    """Render meshes into an image, with lighting, occlusion and shadows."""
    from ..io.reading import prefix_errors_with_path
    from ..io.scenes import read_scene
    from ..rendering.formats.resources import record_dependencies
    from ..rendering.mesh_files import read_mesh
    from ..runtime.insertion import Insertion

    for name, values in (("at", at), ("height", height), ("turn", turn)):
        if values and len(values) != len(mesh):
            raise InputError(f"give one --{name} for each --mesh. Received: {len(values)} for {len(mesh)}")
    if relative_depth and not height:
        raise InputError("--height is required with --relative-depth, which has no unit of length")
    pixels = [options.parse_pixel(text) for text in at]
    given_light = options.parse_light(light, softness, strength, light_azimuth, light_elevation, shadow_tip, horizon)
    outputs = ImageOutputs(
        output, light_output, layer, direct_layer, contact_layer, layer_mode, layer_bits, layer_under_object
    )
    outputs.check_paths([image, depth, *mesh, camera, model, options.get_light_path(light)])
    with suppress_output():
        scene = read_scene(
            image,
            depth=depth,
            depth_scale=depth_scale,
            relative_depth=relative_depth,
            depth_orientation=depth_orientation,
            depth_encoding=depth_encoding,
            camera=camera,
            fov=fov,
            light=given_light,
        )
    caster = load_caster(model, estimator=estimator)
    with record_dependencies() as dependency_paths:
        meshes = {path: read_mesh(path, z_up) for path in dict.fromkeys(mesh)}
    outputs.check_paths([*dependency_paths])
    insertions = [
        Insertion(meshes[path], pixels[index], height[index] if height else None, turn[index] if turn else 0.0)
        for index, path in enumerate(mesh)
    ]
    with prefix_errors_with_path(image):
        result = caster.insert_meshes(scene, insertions, camera_height=camera_height)
    outputs.write_result(result, image)
