"""Options that several commands share, and their parsers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ..core.errors import InputError

if TYPE_CHECKING:
    from ..core.light import Light

Output = Annotated[Path, Option("--output", "-o", help="The output path.")]
OutputDirectory = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The output directory.")]
Meshes = Annotated[Path | None, Option(help="A directory of meshes, +Y up, to use with the built-in objects.")]
Textures = Annotated[Path | None, Option(help="A directory of images, to use with the built-in textures.")]
Lpips = Annotated[bool, Option(help="Compute LPIPS, which is slow and downloads VGG16 once.")]
Model = Annotated[Path | None, Option(help="A .tflite, a run directory or a checkpoint. Default: the shipped model.")]
Estimator = Annotated[
    Literal["auto", "photo", "embedded"] | None,
    Option(
        help="What estimates the light. photo: more accurate, and downloads 88 MB once. embedded: the model itself. "
        "Default: auto, which is photo without --depth and --model."
    ),
]
Depth = Annotated[Path | None, Option(help="Depth of the real scene, with or without the object.")]
DepthScale = Annotated[float | None, Option(help="Metres per unit. Default: integers are millimetres, floats metres.")]
RelativeDepth = Annotated[bool, Option("--relative-depth", help="The depth is a monocular estimator's inverse depth.")]
_AMBIGUITY_PANEL = "Ambiguous files (an error names the option that a file needs)"
MaskForeground = Annotated[
    Literal["white", "black"] | None, Option(help="The object's tone in the mask.", rich_help_panel=_AMBIGUITY_PANEL)
]
RasterOrientation = Annotated[
    Literal["upright", "stored"] | None,
    Option(help="Whether the file is upright, or like a rotated photo's pixels.", rich_help_panel=_AMBIGUITY_PANEL),
]
DepthEncoding = Annotated[
    Literal["disparity", "inverted-disparity", "linear"] | None,
    Option(help="What relative depth is proportional to. Implies --relative-depth.", rich_help_panel=_AMBIGUITY_PANEL),
]
CameraFile = Annotated[
    Path | None, Option("--camera", help="Intrinsics, and a pose if known. Default: from EXIF, or an estimate.")
]
Fov = Annotated[float | None, Option(help="Horizontal field of view in degrees, instead of --camera.")]
Layer = Annotated[Path | None, Option(help="Also write the shadow alone, for an editor: .png, .tif or linear .exr.")]
DirectLayer = Annotated[Path | None, Option(help="Like --layer, with only the main light's shadow.")]
ContactLayer = Annotated[Path | None, Option(help="Like --layer, with only the contact shadow.")]
LayerMode = Annotated[
    Literal["multiply", "alpha"], Option(help="multiply: RGB for that blend mode. alpha: RGBA for normal blending.")
]
LayerBits = Annotated[int, Option(metavar="8|16", help="The layers' bits per channel.")]
LayerUnderObject = Annotated[
    bool, Option("--layer-under-object", help="Continue the layers under the object, to put them behind it.")
]
LightOption = Annotated[
    str | None,
    Option(
        "--light",
        metavar="X,Y,Z|FILE.json|NAME",
        help="Toward the light (x right, y down, z forward), a saved light, or studio, soft, sun or contact.",
    ),
]
Softness = Annotated[float | None, Option(help="The light's angular radius in degrees. Default: estimated.")]
Strength = Annotated[float | None, Option(help="The main light's fraction of all light, 0 to 1. Default: estimated.")]
LightAzimuth = Annotated[
    float | None, Option(metavar="DEG", help="About the ground: 0 is beyond the object, 90 to its right.")
]
LightElevation = Annotated[float | None, Option(metavar="DEG", help="The light's angle above the ground.")]
ShadowTip = Annotated[
    str | None, Option(metavar="U,V", help="The pixel where the shadow of the object's top falls. It aims the light.")
]
Horizon = Annotated[
    float | None, Option(metavar="ROW", help="The horizon's image row, possibly outside the image. Default: estimated.")
]
LightOutput = Annotated[Path | None, Option(metavar="FILE.json", help="Also write the light that was used.")]
ZUp = Annotated[bool, Option("--z-up", help="The mesh's up axis is +Z, not +Y.")]
Turn = Annotated[float, Option(help="The mesh's rotation about its up axis, in degrees.")]


def parse_numbers(option: str, text: str, metavar: str) -> tuple[float, ...]:
    """Parse the comma-separated `text`, which must have as many numbers as `metavar` (such as "U,V") has names."""
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError:
        numbers = ()
    if len(numbers) != len(metavar.split(",")):
        raise InputError(f"{option} must be {metavar}, comma-separated numbers. Received: {text!r}")
    return numbers


def parse_pixel(text: str, option: str = "--at") -> tuple[float, float]:
    column, row = parse_numbers(option, text, "U,V")
    return column, row


def get_light_path(light: str | None) -> Path | None:
    """Return the value of --light as a path if it names a JSON file."""
    return Path(light) if light and light.lower().endswith(".json") else None


def parse_light(
    light: str | None,
    softness: float | None,
    strength: float | None,
    azimuth: float | None = None,
    elevation: float | None = None,
    shadow_tip: str | None = None,
    horizon: float | None = None,
) -> Light:
    """Return a light with only the fields that the options set. The others stay None, to be estimated."""
    from ..core.light import NAMED_LIGHTS, Light
    from ..io.json_files import read_light

    has_vector = light is not None and light not in NAMED_LIGHTS and not get_light_path(light)
    if shadow_tip is not None and (has_vector or azimuth is not None or elevation is not None):
        raise InputError("--shadow-tip sets the direction; omit --light X,Y,Z, --light-azimuth and --light-elevation")
    if path := get_light_path(light):
        base_light = read_light(path)
    elif light in NAMED_LIGHTS:
        base_light = NAMED_LIGHTS[light]
    elif light is not None and "," not in light:
        raise InputError(
            f"--light must be X,Y,Z, a .json file, or one of {', '.join(NAMED_LIGHTS)}. Received: {light!r}"
        )
    else:
        base_light = Light.from_json({"direction": None if light is None else parse_numbers("--light", light, "X,Y,Z")})
    tip = None if shadow_tip is None else parse_pixel(shadow_tip, "--shadow-tip")
    return base_light.apply_overrides(
        Light(
            softness=softness, strength=strength, azimuth=azimuth, elevation=elevation, shadow_tip=tip, horizon=horizon
        )
    )
