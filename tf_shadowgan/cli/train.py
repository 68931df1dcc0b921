"""The command `train`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from . import options
from .console import require_extra
from .keras_setup import configure_keras


def run_train(
    scenes: Annotated[Path, Argument(metavar="SET", help="A scene set with ground truth, such as `synth` writes.")],
    output: options.OutputDirectory,
    preset: Literal["mobile", "paper", "arshadowgan"] = "mobile",
    steps: Annotated[int, Option(help="Total steps of the run. Repeat the command to resume it.")] = 10_000,
    minutes: Annotated[float | None, Option(help="Stop early, after this many minutes of training steps.")] = None,
    batch_size: Annotated[int, Option(help="The global batch size, over all devices.")] = 16,
    init: Annotated[
        str | None,
        Option(
            metavar="shipped|RUN",
            help="Initial weights. Default: random, and ImageNet weights in the paper's encoders.",
        ),
    ] = None,
    parts: Annotated[
        str | None, Option(metavar="A,B", help="The networks to train. Default: all that the set has ground truth for.")
    ] = None,
    side: Annotated[int, Option(help="The input size in pixels of the paper's presets.")] = 256,
    learning_rate: Annotated[
        float | None, Option(help="Default: 0.003, or 0.001 with --init; 0.0001 in the paper's presets.")
    ] = None,
    adversarial_weight: Annotated[float | None, Option(min=0, help="Weight of the adversarial loss.")] = None,
    perceptual_weight: Annotated[float | None, Option(min=0, help="Weight of the VGG16 feature loss.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    checkpoint_steps: Annotated[int, Option(help="Steps between checkpoints.")] = 250,
    workers: Annotated[
        int | None, Option(min=1, help="Parallel scene readers. Default: 1, or most cores with a GPU.")
    ] = None,
    cache: Annotated[bool, Option("--cache", help="Keep decoded scenes in memory, as well as on disk.")] = False,
) -> None:
    """Train the GAN on a scene set, into a run directory."""
    reader_count = configure_keras(batch_size, side)
    with require_extra("train"):
        from .. import training
    config = training.TrainingConfig(
        preset=preset,
        side=side,
        parts=None if parts is None else tuple(parts.split(",")),
        steps=steps,
        minutes=minutes,
        checkpoint_steps=checkpoint_steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        adversarial_weight=adversarial_weight,
        perceptual_weight=perceptual_weight,
        seed=seed,
    )
    if "TF_CONFIG" in os.environ:
        print("Waiting for the other machines of TF_CONFIG", flush=True)
    with require_extra("train"):
        strategy = training.assemble()
    verbose = 1 if sys.stdout.isatty() else 2  # A log file gets one line per checkpoint instead of a progress bar.
    gan = training.train(scenes, output, config, init, workers or reader_count, cache, verbose, strategy)
    print(f"{output}: {int(gan.optimizer.iterations.numpy())} steps of {preset}'s {', '.join(gan.parts)}")
