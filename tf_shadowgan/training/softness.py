"""Trains the softness network on the edges that the shipped estimators find in synthetic scenes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import cv2
import keras
import numpy as np
from keras import ops
from numpy.random import Generator

from ..core import tensors
from ..core.errors import InputError, NoDepthError
from ..core.paths import StrPath
from ..core.scene import Scene
from ..data.synthesis.distributions import sample_weighted_key
from ..io.atomic import replace_atomically
from ..io.scene_sets import SceneSet
from ..ops.geometry import Tensor, Tensors
from ..runtime.caster import Caster
from ..runtime.shadow_edges import measure_shadow_edges
from ..runtime.softness_features import make_softness_inputs
from ..runtime.softness_network import LOG_CANDIDATES, PRIOR_GAIN, WEIGHT_SHAPES, compute_softness_logits

type Example = dict[str, np.ndarray]

_PIXELS_PER_CROP, _MAX_CROP_COUNT = 110_000, 3
"""A larger scene gives more views, since it costs more to render."""
_CROP_FRACTION_RANGE = (0.6, 1.0)
_SCALE_RANGE = (0.5, 1.5)
"""It is limited to 1, so half of the crops keep their resolution."""
_CONDITION_WEIGHTS = {"depth": 0.72, "no depth": 0.12, "photo": 0.16}
_TARGET_LOG_SIGMA = 0.2
_PRIOR_CORRECTION = 0.5
"""The fraction of the scenes' log prior that is removed, as real lights do not follow the renderer's distribution."""
_MIN_PRIOR_PROBABILITY = 0.005
_EDGE_DROPOUT_RATE = 0.25
_KERNEL_PENALTY = 2e-3
_INITIAL_OUTPUT_SCALE = 0.05
_MIN_STANDARD_DEVIATION = 0.05
_BATCH_SIZE, _LEARNING_RATE, _EPOCH_COUNT = 64, 6e-3, 30


def _sample_view(rng: Generator, scene: Scene) -> Scene:
    """Return a random crop of `scene`, at a random lower resolution."""
    assert scene.mask is not None and scene.depth is not None and scene.camera is not None
    crop_size = (np.array(scene.size) * rng.uniform(*_CROP_FRACTION_RANGE)).astype(int)
    (left, top), (width, height) = rng.integers(scene.size - crop_size + 1), crop_size.tolist()
    scale = min(rng.uniform(*_SCALE_RANGE), 1)
    size = round(width * scale), round(height * scale)
    depth = cv2.resize(scene.depth, scene.size, interpolation=cv2.INTER_NEAREST_EXACT)
    image, mask, depth = (
        tensors.crop_to_rect(plane, (left, top, width, height)) for plane in (scene.image, scene.mask, depth)
    )
    image, mask = (cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in (image, mask))
    camera = replace(scene.camera, cx=scene.camera.cx - left, cy=scene.camera.cy - top)
    return Scene(image, mask, depth.copy() if depth.any() else None, camera.scale_to_size((width, height), size))


def make_examples(scene_set: SceneSet, embedded: Caster, photo: Caster) -> Iterator[Example]:
    """Yield the network's inputs and the true `softness` for views of each scene, under random input conditions.

    The two casters have the estimators of those names.
    """
    if not all(map(scene_set.has_file, ("mask", "depth_sensor", "camera", "light"))):
        raise InputError(f"{scene_set.root}: lacks mask/, depth_sensor/, camera/ or light/; give a set from `synth`")
    for index, name in enumerate(scene_set.names):
        try:
            scene = scene_set.read_scene(name, "depth_sensor", skipped_kinds=("object_near", "object_far"))
        except NoDepthError:  # It shows only sky.
            continue
        assert scene.light and scene.light.softness
        rng = np.random.default_rng(index)
        crop_count = min(math.prod(scene.size) // _PIXELS_PER_CROP, _MAX_CROP_COUNT)
        for view in (replace(scene, light=None), *(_sample_view(rng, scene) for _ in range(crop_count))):
            condition = sample_weighted_key(rng, _CONDITION_WEIGHTS)
            if condition != "depth":
                view = replace(view, depth=None, camera=None)
            lighting = (photo if condition == "photo" else embedded).estimate_coarse_lighting(view)
            view = lighting.complete_camera(view)
            inputs = make_softness_inputs(view, lighting, measure_shadow_edges(view, lighting))
            yield inputs | {"softness": np.array(scene.light.softness, np.float32)}


class SoftnessNetwork(keras.Model):
    """Maps a batch of `make_softness_inputs` to logits. `statistics` has the inputs' means and standard deviations."""

    def __init__(self, statistics: dict[str, np.ndarray], seed: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        rng, self.statistics, self.weight_by_name = np.random.default_rng(seed), statistics, {}
        for name, shape in WEIGHT_SHAPES.items():
            is_kernel = name.endswith("kernel")
            scale = (_INITIAL_OUTPUT_SCALE if "output" in name else 1) * is_kernel / np.sqrt(shape[0])
            regularizer = keras.regularizers.L2(_KERNEL_PENALTY) if is_kernel else None
            values = rng.normal(0, scale, shape).astype(np.float32)
            self.weight_by_name[name] = self.add_weight(shape, values, regularizer=regularizer, name=name)
        self.dropout = keras.layers.Dropout(_EDGE_DROPOUT_RATE, seed=seed)
        self.built = True

    def call(self, inputs: Tensors, training: bool = False) -> Tensor:
        weights = {name: ops.convert_to_tensor(weight) for name, weight in self.weight_by_name.items()}
        is_edge = self.dropout(inputs["is_edge"], training=training)
        return compute_softness_logits(ops, {**self.statistics, **weights}, {**inputs, "is_edge": is_edge})


def fit_softness_weights(examples: Sequence[Example], epoch_count: int = _EPOCH_COUNT) -> dict[str, np.ndarray]:
    inputs = {name: np.stack([example[name] for example in examples]) for name in examples[0]}
    deviations = (LOG_CANDIDATES - np.log(inputs.pop("softness"))[:, None]) / _TARGET_LOG_SIGMA
    targets = ops.convert_to_numpy(ops.softmax(-0.5 * np.square(deviations)))
    statistics = {}
    for name, rows in {"edges": inputs["edges"][inputs["is_edge"] > 0], "scene": inputs["scene"]}.items():
        statistics[f"{name}_mean"] = rows.mean(axis=0)
        statistics[f"{name}_std"] = np.maximum(rows.std(axis=0), _MIN_STANDARD_DEVIATION)
    network, step_count = SoftnessNetwork(statistics), epoch_count * math.ceil(len(examples) / _BATCH_SIZE)
    network.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, step_count)),
        keras.losses.CategoricalCrossentropy(from_logits=True),
    )
    network.fit(inputs, targets, _BATCH_SIZE, epoch_count, verbose=0)
    weights = {name: weight.numpy() for name, weight in network.weight_by_name.items()}
    log_frequencies = np.log(np.maximum(targets.mean(axis=0), _MIN_PRIOR_PROBABILITY))
    return statistics | weights | {"log_prior": weights["log_prior"] - _PRIOR_CORRECTION / PRIOR_GAIN * log_frequencies}


def train_softness_network(scene_sets: Sequence[StrPath], output_path: StrPath) -> None:
    """Train on all scenes of the sets. They should be new to the shipped estimators, which overfit their own."""
    casters = Caster(estimator="embedded"), Caster(estimator="photo")
    weights = fit_softness_weights([item for root in scene_sets for item in make_examples(SceneSet(root), *casters)])
    with replace_atomically(output_path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, allow_pickle=False, **weights)
