"""The files of a run directory."""

import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ..core.errors import InputError
from ..core.paths import StrPath
from ..data.pipeline.examples import Example
from ..io.atomic import replace_atomically
from ..io.directories import check_directory_owned
from ..io.json_files import read_json, write_json
from ..models.presets import PAPER_SIDE
from ..models.weights import load_weights
from .batches import Batches
from .config import IMMUTABLE_FIELDS, TrainingConfig
from .gan import ShadowGAN

RUN_FORMAT = 1
CHECKPOINT_FILE_NAME = "model.keras"
RUN_RECORD_FILE_NAME = "run.json"
CALIBRATION_FILE_NAME = "calibration.npz"
CALIBRATION_SCENE_COUNT = 48


def read_run_record(run_directory: StrPath) -> dict[str, Any]:
    """Return the contents of `run.json`: the training configuration, `steps_done` and `seconds`."""
    path = Path(run_directory, RUN_RECORD_FILE_NAME)
    try:
        record = read_json(path)
        is_newer_format = record["format"] > RUN_FORMAT
    except (OSError, ValueError, KeyError, TypeError) as error:
        checkpoint_path = path.with_name(CHECKPOINT_FILE_NAME)
        raise InputError(
            f"{path}: is missing or damaged; train into a new directory with `init={checkpoint_path}`"
        ) from error
    if is_newer_format:
        raise InputError(f"{run_directory}: was written by a newer release; upgrade tf-shadowgan")
    return record


def write_run_record(run_directory: StrPath, config: TrainingConfig, steps_done: int, elapsed_seconds: float) -> None:
    record = {"format": RUN_FORMAT, **asdict(config), "steps_done": steps_done, "seconds": elapsed_seconds}
    write_json(Path(run_directory, RUN_RECORD_FILE_NAME), record)


def find_resumable_record(run_directory: Path, config: TrainingConfig) -> dict[str, Any] | None:
    """Return the record of the run that `config` resumes, or None for a new run.

    Raises InputError if the directory holds unrelated files or an incompatible run.
    """
    if not (run_directory / CHECKPOINT_FILE_NAME).exists():
        check_directory_owned(run_directory, RUN_RECORD_FILE_NAME)
        return None
    record = read_run_record(run_directory)
    requested = {**asdict(config), "parts": [*(config.parts or ())]}
    if changed_fields := [field for field in IMMUTABLE_FIELDS if record.get(field) != requested[field]]:
        stored_values = ", ".join(f"`{field}={_format_value(record.get(field))}`" for field in changed_fields)
        raise InputError(
            f"{run_directory}: was started with {stored_values}; "
            f"use the same values, or a new directory with `init={run_directory}`"
        )
    return record


def _format_value(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def load_gan(source: StrPath, with_optimizer: bool = True) -> ShadowGAN:
    """Load a model from a run directory, a `.keras` checkpoint or a `.npz` weights file, which has no optimiser."""
    path = Path(source)
    if path.suffix == ".npz":
        gan = ShadowGAN()
        load_weights(gan.networks, path)
        return gan
    if (path / RUN_RECORD_FILE_NAME).is_file():
        read_run_record(path)  # rejects a newer format
    path = path / CHECKPOINT_FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint; give the directory of a training run")
    try:
        gan = keras.saving.load_model(path, compile=with_optimizer)
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is damaged or not a checkpoint of this project; restore or retrain it") from error
    if not isinstance(gan, ShadowGAN):
        raise InputError(f"{path}: holds a {type(gan).__name__}; give a checkpoint of a ShadowGAN")
    return gan


def make_calibration_batch(scenes: StrPath, preset: str = "mobile", side: int = PAPER_SIDE) -> Example:
    """Return training inputs under all input conditions, to calibrate and verify an export. Needs no ground truth."""
    batches = Batches(scenes, parts=(), preset=preset, side=side, disk_cache=False)
    batches.batch_size = min(CALIBRATION_SCENE_COUNT, len(batches.scene_names))
    return batches[0]


def save_calibration(run_directory: StrPath, batch: Example) -> None:
    with replace_atomically(Path(run_directory, CALIBRATION_FILE_NAME)) as temporary_path:
        np.savez_compressed(temporary_path, allow_pickle=False, **batch)


def load_calibration(run_directory: StrPath) -> Example:
    try:
        with np.load(Path(run_directory, CALIBRATION_FILE_NAME)) as archive:
            return {name: archive[name].astype(np.float32) for name in archive.files}
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{run_directory}: holds no calibration scenes; give a scene set as `scenes`") from error
