"""The command `web`."""

import sys
import tempfile
import threading
from pathlib import Path
from typing import Annotated

from typer import Option

from .signals import interrupt_once

_INSTRUCTIONS = """\
The demo is at http://localhost:{port}/ (Ctrl-C stops it).

For AR, connect an Android phone that has ARCore and USB debugging, and run
    adb reverse tcp:{port} tcp:{port}
Then open the same address in Chrome on the phone.
Without a cable, run `shadowgan web -o DIR`, and put DIR on any HTTPS host."""


def run_web(
    port: Annotated[int, Option(min=0, max=65535, help="0 selects a free port.")] = 8460,
    model: Annotated[
        Path | None, Option(metavar="M.tflite", help="An export of the mobile preset. Default: the shipped model.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write the static site instead of serving it.")
    ] = None,
) -> None:
    """Serve the browser AR demo to this machine. The first run builds it, which needs Node.js and a download."""
    from ..web.server import serve_directory
    from ..web.site import export_site

    if output:
        export_site(output, model, _announce_build)
        return
    with (
        interrupt_once(),
        tempfile.TemporaryDirectory(prefix="shadowgan-web-") as directory,
        serve_directory(directory, port) as port,
    ):
        export_site(directory, model, _announce_build)
        print(_INSTRUCTIONS.format(port=port), flush=True)
        threading.Event().wait()


def _announce_build() -> None:
    print("Building the demo once: npm downloads three.js, LiteRT.js and esbuild.", file=sys.stderr)
