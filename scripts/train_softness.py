"""Trains the softness network on scene sets from `shadowgan synth`."""

from pathlib import Path

import typer

from tf_shadowgan.runtime.softness_network import SHIPPED_SOFTNESS_PATH
from tf_shadowgan.training.softness import train_softness_network


def run_training(scene_sets: list[Path], output: Path = SHIPPED_SOFTNESS_PATH) -> None:
    train_softness_network(scene_sets, output)


if __name__ == "__main__":
    typer.run(run_training)
