"""The command `experiment`."""

from typing import Annotated

from typer import Context, Option

from ..core.errors import InputError
from . import options
from .console import require_extra, show_progress
from .errors import ErrorReporter
from .evaluate import score_models
from .keras_setup import configure_keras

_DEFAULT_STEPS = 15_000


def run_experiment(
    context: Context,
    output: options.Output,
    steps: Annotated[
        int | None,
        Option(help=f"Steps for each of the five models. Default: {_DEFAULT_STEPS}, unless --minutes is given."),
    ] = None,
    minutes: Annotated[float | None, Option(help="Stop each model after this many minutes of training steps.")] = None,
    count: Annotated[int, Option(help="The number of scenes, up to the paper's 3,600.")] = 3600,
    size: Annotated[int, Option(help="The side of each square scene in pixels.")] = 256,
    side: Annotated[int | None, Option(help="The input size of the paper's networks. Default: --size.")] = None,
    batch_size: int = 16,
    learning_rate: Annotated[float | None, Option(help="For the paper's presets. Default: 0.0001.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    meshes: options.Meshes = None,
    textures: options.Textures = None,
    only: Annotated[str | None, Option(metavar="A,B", help="Train only these models, and skip the scoring.")] = None,
    lpips: options.Lpips = True,
) -> None:
    """Reproduce the paper: its scenes, baseline, model and two ablations, plus `mobile`. Repeat it to resume."""
    side = size if side is None else side
    reader_count = configure_keras(batch_size, side)
    with require_extra("train"):
        import keras

        from ..evaluation.cases import EvaluationDataset
        from ..evaluation.experiment.comparison import MODEL_OPTIONS, Experiment, ExperimentConfig
        from ..evaluation.experiment.learning_curves import plot_learning_curves
        from ..evaluation.experiment.table import format_scores_table, format_training_table
        from ..io.atomic import write_text
        from ..io.scene_sets import SceneSet
    model_names = list(MODEL_OPTIONS) if only is None else only.split(",")
    if not set(model_names) <= set(MODEL_OPTIONS):
        raise InputError(f"--only must name some of {', '.join(MODEL_OPTIONS)}. Received: {only!r}")
    steps = _DEFAULT_STEPS if steps is None and minutes is None else steps
    config = ExperimentConfig(count, size, side, minutes, batch_size, learning_rate, seed, steps)
    if keras.backend.backend() == "tensorflow":
        with require_extra("train"):
            from mobile_export.export import export_model
        experiment = Experiment(output, config, export_model)
    else:  # The converter needs TensorFlow, so other backends score the checkpoints.
        experiment = Experiment(output, config, None)
    with show_progress("Rendering", count) as update_progress:
        experiment.synthesise_scenes(meshes, textures, update_progress)
    for name in model_names:
        print(f"Training {name}")
        experiment.train_model(name, reader_count)
    if only is not None:
        return
    model_paths = [experiment.get_model_path(name) for name in reversed(MODEL_OPTIONS)]
    curves = {name: experiment.read_learning_curve(name) for name in MODEL_OPTIONS}
    plot_learning_curves(curves, output / "curves.png")
    example_counts = {name: experiment.count_examples_seen(name) for name in MODEL_OPTIONS}
    sections = {"Training": format_training_table(example_counts, curves)}
    for title, directory, split, report_name in (
        ("Test split", experiment.scene_directory, "test", "report"),
        ("Unseen backgrounds and lights", experiment.unseen_scene_directory, "all", "unseen_report"),
    ):
        dataset = EvaluationDataset(SceneSet(directory), split, "paper")
        summary = score_models(dataset, model_paths, lpips, output / report_name, ErrorReporter(context))
        sections[title] = format_scores_table(summary, show_published=split == "test")
    tables = "\n".join(f"## {title}\n\n{table}" for title, table in sections.items())
    write_text(output / "table.md", tables)
    print(tables, output / "table.md", output / "curves.png", output / "report" / "report.html", sep="\n")
