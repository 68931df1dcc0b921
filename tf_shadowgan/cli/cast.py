"""The command `cast`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ..core.errors import InputError
from . import cutout_options, options
from .cast_products import ProductOptions, cast_product_directory, cast_product_file, list_images
from .cast_scene_set import cast_scene_set
from .console import suppress_output
from .errors import ErrorReporter, print_error
from .image_outputs import ImageOutputs
from .model_loading import load_caster

_SCENE_FILE_OPTIONS = ("mask", "depth", "camera", "fov", "object_near", "object_far")
_PLACEMENT_OPTIONS = ("cutout", "at", "cutout_scale", "mirror")
_PRODUCT_OPTIONS = ("background", "extend_canvas")
_EXTRA_OUTPUT_OPTIONS = ("layer", "direct_layer", "contact_layer", "light_output")
_INAPPLICABLE_OPTIONS = {
    "a scene set": (
        *_SCENE_FILE_OPTIONS,
        *_PLACEMENT_OPTIONS,
        *_PRODUCT_OPTIONS,
        *_EXTRA_OUTPUT_OPTIONS,
        "cutout_lift",
        "workers",
    ),
    "a directory of cut-outs": (*_SCENE_FILE_OPTIONS, *_PLACEMENT_OPTIONS, *_EXTRA_OUTPUT_OPTIONS, "depth_scale"),
    "an image without --mask or --cutout": (*_PLACEMENT_OPTIONS, "depth_scale", "workers"),
    "an image with --mask": (*_PLACEMENT_OPTIONS, *_PRODUCT_OPTIONS, "cutout_lift", "workers"),
    "an image with --cutout": (*_PRODUCT_OPTIONS, "object_near", "object_far", "workers"),
}


def run_cast(
    context: Context,
    source: Annotated[
        Path,
        Argument(
            metavar="IMAGE|CUTOUT|DIR",
            help="A photo, a cut-out on a transparent canvas, a directory of cut-outs, or a scene set.",
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A .png, .tif, .webp or .jpg file; a directory if the input is one.")
    ],
    mask: Annotated[Path | None, Option(help="An image that is white on the object.")] = None,
    cutout: cutout_options.CutoutPaths = None,
    at: cutout_options.Positions = None,
    cutout_scale: cutout_options.Scales = None,
    cutout_lift: cutout_options.Lifts = None,
    mirror: cutout_options.Mirrors = None,
    background: Annotated[
        str | None, Option(metavar="COLOR", help="Flatten a transparent canvas onto this CSS colour.")
    ] = None,
    extend_canvas: Annotated[
        bool, Option("--extend-canvas", help="Enlarge a transparent canvas to fit the whole shadow.")
    ] = False,
    workers: Annotated[
        int | None, Option(min=1, help="Processes for a directory of cut-outs. Default: one per core, up to 8.")
    ] = None,
    depth: options.Depth = None,
    depth_scale: options.DepthScale = None,
    relative_depth: options.RelativeDepth = False,
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    object_near: Annotated[Path | None, Option(help="Depth of the object's nearest surface.")] = None,
    object_far: Annotated[Path | None, Option(help="Depth of the object's farthest surface.")] = None,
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
    mask_foreground: options.MaskForeground = None,
    mask_orientation: options.RasterOrientation = None,
    depth_orientation: options.RasterOrientation = None,
    depth_encoding: options.DepthEncoding = None,
) -> None:
    """Add the shadow of a masked object or of cut-outs to a photo, or make a product shot of a cut-out."""
    from ..io.reading import prefix_errors_with_path
    from ..io.scene_sets import SceneSet
    from ..io.scenes import FileConventions, read_scene
    from ..runtime.diagnostics import explain_missing_shadow

    given_light = options.parse_light(light, softness, strength, light_azimuth, light_elevation, shadow_tip, horizon)
    outputs = ImageOutputs(
        output, light_output, layer, direct_layer, contact_layer, layer_mode, layer_bits, layer_under_object
    )
    conventions = FileConventions(
        mask_foreground=mask_foreground,
        mask_orientation=mask_orientation,
        depth_orientation=depth_orientation,
        depth_encoding=depth_encoding,
    )

    def make_product_options() -> ProductOptions:
        [lift] = cutout_options.repeat_per_cutout("--cutout-lift", cutout_lift, 0.0, 1)
        return ProductOptions(model, given_light, background, extend_canvas, lift)

    if source.is_dir():
        try:
            scene_set = SceneSet(source, depth_scale, relative_depth, **conventions)
        except InputError:
            if not (cutout_paths := list_images(source)):
                raise
            _reject_inapplicable_options(context, source, "a directory of cut-outs")
            cast_product_directory(cutout_paths, output, make_product_options(), workers, ErrorReporter(context))
        else:
            _reject_inapplicable_options(context, source, "a scene set")
            cast_scene_set(
                scene_set,
                output,
                load_caster(model, given_light, estimator=estimator),
                given_light,
                ErrorReporter(context),
            )
        return

    if not source.suffix and not source.exists():
        raise InputError(f"{source}: no such file or directory; give an image, a directory of cut-outs or a scene set")
    paths = {"mask": mask, "depth": depth, "camera": camera, "object_near": object_near, "object_far": object_far}
    outputs.check_paths([source, *(cutout or []), model, options.get_light_path(light), *paths.values()])
    if not mask and not cutout:
        if given_name := _find_given_option(context, _SCENE_FILE_OPTIONS):
            raise InputError(f"{source}: `{given_name}` needs an object; give --mask, or --cutout and --at")
        _reject_inapplicable_options(context, source, "an image without --mask or --cutout")
        cast_product_file(source, outputs, make_product_options(), load_caster(model))
        return

    _reject_inapplicable_options(context, source, "an image with --mask" if mask else "an image with --cutout")
    with suppress_output():
        scene = read_scene(
            source,
            **paths,
            depth_scale=depth_scale,
            relative_depth=relative_depth,
            fov=fov,
            light=given_light,
            **conventions,
        )
        cutouts = cutout_options.read_cutouts(cutout, at, cutout_scale, mirror, cutout_lift) if cutout else []
    caster = load_caster(model, given_light, estimator=estimator)
    result = caster.cast_cutouts(scene, cutouts) if cutouts else caster.cast_scene(scene)
    with prefix_errors_with_path(mask or source):
        explanation = explain_missing_shadow(scene, result)
    outputs.write_result(result, source)
    if explanation:
        print_error(f"{source}: {explanation}")


def _reject_inapplicable_options(context: Context, source: Path, source_kind: str) -> None:
    if name := _find_given_option(context, _INAPPLICABLE_OPTIONS[source_kind]):
        raise InputError(f"{source}: `{name}` does not apply to {source_kind}; omit it")


def _find_given_option(context: Context, names: tuple[str, ...]) -> str | None:
    """Return the first of the parameters `names` that has a value on the command line."""
    for name in names:
        value = context.params[name]
        if value is not None and value is not False and value not in ([], ()):
            return name
    return None
