"""The command `evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option

from ..core.errors import DownloadError, InputError
from . import options
from .console import require_extra, show_progress
from .errors import ErrorReporter
from .model_loading import load_caster

if TYPE_CHECKING:
    from ..evaluation.cases import EvaluationDataset
    from ..runtime.photo.selection import EstimatorName

_MIN_COLUMN_WIDTH = 6
_COLUMN_GAP = 2


def run_evaluate(
    context: Context,
    scenes: Annotated[Path, Argument(metavar="SET", help="A scene set with ground-truth shadows in shadow/.")],
    output: options.OutputDirectory,
    model: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="A .tflite, a run directory or a checkpoint; repeat it for more. Default: the shipped model.",
        ),
    ] = None,
    split: Annotated[
        Literal["train", "val", "test", "all"] | None, Option(help="Default: test if the set has one, else all.")
    ] = None,
    inputs: Annotated[
        Literal["all", "lit", "ar", "lit-mesh", "ar-mesh", "paper", "photo", "photo-tip"],
        Option(
            help="The models' inputs. all: everything in the set. lit: sensor depth, camera, object depth and light. "
            "ar: the same without the light. lit-mesh, ar-mesh: these and the object's mesh. "
            "paper: depth and intrinsics. photo: image and mask only. photo-tip: these and the shadow's tip."
        ),
    ] = "all",
    estimator: options.Estimator = None,
    lpips: options.Lpips = True,
    depth_scale: options.DepthScale = None,
    relative_depth: options.RelativeDepth = False,
    mask_foreground: options.MaskForeground = None,
    mask_orientation: options.RasterOrientation = None,
    depth_orientation: options.RasterOrientation = None,
    depth_encoding: options.DepthEncoding = None,
) -> None:
    """Score models and two baselines on a set, and write the results as CSV, JSON and one HTML page."""
    from ..evaluation.cases import EvaluationDataset
    from ..io.scene_sets import SceneSet
    from ..io.scenes import FileConventions

    conventions = FileConventions(
        mask_foreground=mask_foreground,
        mask_orientation=mask_orientation,
        depth_orientation=depth_orientation,
        depth_encoding=depth_encoding,
    )
    dataset = EvaluationDataset(SceneSet(scenes, depth_scale, relative_depth, **conventions), split, inputs)
    reporter = ErrorReporter(context)
    summary = score_models(dataset, model or [], lpips, output, reporter, estimator)
    from ..evaluation.report import REPORT_FILE_NAMES

    print(
        f"Means; edge and darkness are medians. Scenes: {summary['scenes']}. Split: {dataset.split}. Inputs: {inputs}."
    )
    _print_score_table(summary["methods"])
    print(*(output / name for name in REPORT_FILE_NAMES), sep="\n")
    reporter.exit_if_failed()


def _print_score_table(scores_by_method: dict[str, dict[str, Any]]) -> None:
    from ..evaluation.metrics import METRICS

    scored_metrics = {metric for scores in scores_by_method.values() for metric in scores}
    widths = {name: max(len(name), _MIN_COLUMN_WIDTH) + _COLUMN_GAP for name in METRICS if name in scored_metrics}
    print("".join(name.rjust(width) for name, width in widths.items()))
    for method, scores in scores_by_method.items():
        cells = {name: f"{score[METRICS[name].statistic]:.{METRICS[name].decimals}f}" for name, score in scores.items()}
        print("".join(cells.get(name, "-").rjust(width) for name, width in widths.items()), "", repr(method)[1:-1])


def score_models(
    dataset: EvaluationDataset,
    model_paths: list[Path],
    use_lpips: bool,
    output_directory: Path,
    reporter: ErrorReporter,
    estimator: EstimatorName | None = None,
) -> dict[str, Any]:
    """Write the report to `output_directory`, and return its summary."""
    with require_extra("train"):
        from ..evaluation.lpips import Lpips
        from ..evaluation.methods import MethodSet
        from ..evaluation.report import check_report_directory, write_report
        from ..evaluation.scoring import Evaluation
    check_report_directory(output_directory, [*model_paths, *dataset.scene_set.list_files()])
    load_caster()  # LiteRT logs its start-up line here, where it is hidden.
    methods = MethodSet(model_paths, estimator)
    with require_extra("train"):
        try:
            evaluation = Evaluation(dataset, methods, Lpips() if use_lpips else None)
        except (DownloadError, InputError) as error:
            raise type(error)(f"{error}, or give --no-lpips") from error
    with show_progress("Scoring", len(dataset.names)) as update_progress:
        evaluation.score_scenes(update_progress, reporter.report_error)
    return write_report(evaluation, output_directory)
