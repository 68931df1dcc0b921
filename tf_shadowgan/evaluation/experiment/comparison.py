"""The paper's experiment: five models, trained on the same scenes in the same order. Completed steps are skipped."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.paths import StrPath
from ...data.pipeline.examples import Example
from ...data.synthesis.generate import SynthesisConfig, synthesise_scene_set
from ...io.directories import claim_directory
from ...io.scene_sets import SceneSet
from ...models.presets import check_preset
from ...training import ShadowGAN, TrainingConfig, train
from ...training.runs import load_calibration, read_run_record
from .learning_curves import LearningCurve, ShadowErrorLogger, read_learning_curve
from .prediction import read_reference_scenes

MODEL_OPTIONS: dict[str, dict[str, Any]] = {
    "arshadowgan": {"preset": "arshadowgan"},
    "paper": {"preset": "paper"},
    "paper-no-perceptual": {"preset": "paper", "perceptual_weight": 0.0},
    "paper-no-adversarial": {"preset": "paper", "adversarial_weight": 0.0},
    "mobile": {"preset": "mobile"},
}
"""The `TrainingConfig` fields that distinguish each model."""
_UNLIMITED_STEPS = 10**8
_CURVE_POINT_COUNT = 25
_CURVE_SCENE_COUNT = 120
_UNSEEN_SET_FRACTION = 0.1
_MIN_SCENE_COUNT = 10
"""Fewer scenes leave the test split empty."""
_VERIFICATION_SCENE_COUNT = 4
"""A float32 export needs no calibration, only a few scenes to verify the conversion."""

type ExportFunction = Callable[[ShadowGAN, Example, Path, str], object]
"""Takes the model, a calibration batch, the output path and the precision, as `mobile_export.export.export_model`."""


@dataclass(frozen=True)
class ExperimentConfig:
    count: int
    """Of scenes."""
    size: int
    """Pixels per side of a scene."""
    side: int
    """Pixels per side of the input to the paper's networks."""
    minutes: float | None
    """A limit on the training time of each model."""
    batch_size: int
    learning_rate: float | None
    """Of the paper's presets."""
    seed: int
    steps: int | None = None
    """Per model. If it is None, each model trains for `minutes`."""

    def __post_init__(self) -> None:
        check_preset("paper", side=self.side)
        if self.count < _MIN_SCENE_COUNT:
            raise InputError(
                f"`count` must be {_MIN_SCENE_COUNT} or more, to have a test scene. Received: {self.count}"
            )
        # Both constructors validate their fields.
        self.make_training_config("paper")
        SynthesisConfig(self.seed, (self.size, self.size))

    def make_training_config(self, name: str) -> TrainingConfig:
        options = {**MODEL_OPTIONS[name], "seed": self.seed, "minutes": self.minutes}
        if self.steps is not None:
            options["checkpoint_steps"] = max(self.steps // _CURVE_POINT_COUNT, 1)
        if name != "mobile":
            options |= {"side": self.side, "learning_rate": self.learning_rate}
        return TrainingConfig(_UNLIMITED_STEPS if self.steps is None else self.steps, self.batch_size, **options)


class Experiment:
    """Writes `scenes`, `unseen_scenes`, `runs/NAME` and `models/NAME.tflite` in `output_directory`.

    Without `export_model`, it writes no `.tflite` file, and a model's path is its run directory.
    """

    def __init__(
        self, output_directory: StrPath, config: ExperimentConfig, export_model: ExportFunction | None
    ) -> None:
        self.output_directory, self.config, self._export_model = Path(output_directory), config, export_model
        self.scene_directory = self.output_directory / "scenes"
        self.unseen_scene_directory = self.output_directory / "unseen_scenes"
        settings = asdict(config)
        del settings["learning_rate"]  # A run that diverged may be resumed at a lower rate.
        claim_directory(self.output_directory, "experiment.json", settings)

    def get_run_directory(self, name: str) -> Path:
        return self.output_directory / "runs" / name

    def get_model_path(self, name: str) -> Path:
        if self._export_model is None:
            return self.get_run_directory(name)
        return self.output_directory / "models" / f"{name}.tflite"

    def synthesise_scenes(self, meshes: Path | None, textures: Path | None, on_progress: Callable[[int], None]) -> None:
        size = self.config.size, self.config.size
        synthesis_config = SynthesisConfig(self.config.seed, size, meshes=meshes, textures=textures, recipe="paper")
        synthesise_scene_set(self.scene_directory, self.config.count, synthesis_config, on_progress=on_progress)
        # Another seed gives other backgrounds, lights and objects.
        unseen_count = round(self.config.count * _UNSEEN_SET_FRACTION)
        unseen_config = replace(synthesis_config, seed=self.config.seed + 1)
        synthesise_scene_set(self.unseen_scene_directory, unseen_count, unseen_config)

    def train_model(self, name: str, workers: int) -> None:
        """Train without the shipped weights, and export in float32, because the paper does not quantise."""
        if self.get_model_path(name).is_file():
            return
        run_directory = self.get_run_directory(name)
        training_config = self.config.make_training_config(name)
        scene_set = SceneSet(self.scene_directory)
        validation_names = scene_set.list_split("val")[:_CURVE_SCENE_COUNT]
        scenes = read_reference_scenes(scene_set, validation_names, training_config.preset, training_config.side)
        logger = ShadowErrorLogger(scenes, training_config.batch_size)
        gan = train(
            self.scene_directory, run_directory, training_config, workers=workers, verbose=2, callbacks=[logger]
        )
        if self._export_model is None:
            return
        batch = {key: values[:_VERIFICATION_SCENE_COUNT] for key, values in load_calibration(run_directory).items()}
        self._export_model(gan, batch, self.get_model_path(name), "float32")

    def read_learning_curve(self, name: str) -> LearningCurve:
        return read_learning_curve(self.get_run_directory(name))

    def count_examples_seen(self, name: str) -> int:
        return read_run_record(self.get_run_directory(name))["steps_done"] * self.config.batch_size
