"""The command `export`."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ..core.errors import InputError
from .console import require_extra, suppress_output


def run_export(
    run: Annotated[Path, Argument(help="A run directory, or with --scenes a .keras or .npz file.")],
    output: Annotated[Path, Option("--output", "-o", metavar="M.tflite", help="The model file to write.")],
    precision: Literal["int8", "float16", "float32"] = "int8",
    scenes: Annotated[
        Path | None, Option(metavar="SET", help="Calibrate on this set instead of the run's calibration scenes.")
    ] = None,
    report: Annotated[Path | None, Option(help="Also write the full report as JSON.")] = None,
) -> None:
    """Convert a run to one .tflite file, and verify it against Keras."""
    from ..io.atomic import check_no_overwrite
    from ..io.json_files import write_json

    if output.suffix.lower() != ".tflite":
        raise InputError(f"{output}: is not a model file name; end it in .tflite")
    check_no_overwrite([output, report], [run, *run.glob("*.keras"), *run.glob("*.npz"), run / "run.json"])
    with require_extra("train"), _pause_garbage_collection():
        from mobile_export.export import export_model

        from ..training import runs
    with suppress_output(), _pause_garbage_collection():
        gan = runs.load_gan(run, with_optimizer=False)
        if scenes:
            calibration = runs.make_calibration_batch(scenes, gan.preset, gan.side)
        else:
            calibration = runs.load_calibration(run)
        export_report = export_model(gan, calibration, output, precision)
    if report:
        write_json(report, export_report.to_json())
    print(f"{output}: {export_report.precision}, {export_report.bytes / 1e6:.2f} MB")
    for signature, operator_counts in export_report.operators.items():
        milliseconds = export_report.milliseconds[signature]
        print(f"{signature}: {milliseconds} ms on one thread; operators {json.dumps(operator_counts)}")
    print(f"conversion to float32, against Keras: {export_report.conversion_errors}")
    print(f"the {precision} file, against Keras: {export_report.errors}")


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Importing TensorFlow and tracing create millions of long-lived objects, which each collection would rescan."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
