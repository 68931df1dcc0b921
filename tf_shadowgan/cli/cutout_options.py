"""The options of `cast` that place cut-outs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..core.errors import InputError
from .options import parse_pixel

if TYPE_CHECKING:
    from ..io.cutouts import Cutout

CutoutPaths = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Instead of --mask: an image with alpha, to paste at --at. Repeat both for more."),
]
Positions = Annotated[list[str] | None, Option(metavar="U,V", help="The pixel that the cut-out stands on.")]
Scales = Annotated[
    list[float] | None, Option(metavar="FACTOR", help="Resizes the cut-out. Give it once, or once per cut-out.")
]
Lifts = Annotated[
    list[float] | None, Option(metavar="PIXELS", help="Makes the cut-out hover. Give it once, or once per cut-out.")
]
Mirrors = Annotated[
    list[bool] | None,
    Option("--mirror/--no-mirror", help="Flips the cut-out horizontally. Give it once, or once per cut-out."),
]


def repeat_per_cutout[T](option: str, values: Sequence[T] | None, default: T, cutout_count: int) -> list[T]:
    """Return one value of `option` for each cut-out."""
    values = list(values or [default])
    if len(values) not in (1, cutout_count):
        raise InputError(f"{option} is given {len(values)} times; give it once, or once per --cutout")
    return values * (cutout_count // len(values))


def read_cutouts(paths: list[Path], at: Positions, scales: Scales, mirrors: Mirrors, lifts: Lifts) -> list[Cutout]:
    from ..io.cutouts import Cutout, read_cutout

    if len(at or []) != len(paths):
        raise InputError(f"each --cutout needs one --at. Received: {len(paths)} and {len(at or [])}")
    images = {path: read_cutout(path) for path in dict.fromkeys(paths)}
    return list(
        map(
            Cutout,
            (images[path] for path in paths),
            map(parse_pixel, at or []),
            repeat_per_cutout("--cutout-scale", scales, 1.0, len(paths)),
            repeat_per_cutout("--mirror", mirrors, False, len(paths)),
            repeat_per_cutout("--cutout-lift", lifts, 0.0, len(paths)),
            strict=True,
        )
    )
