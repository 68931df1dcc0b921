"""The softness network's examples and its training."""

import numpy as np
import pytest

from tf_shadowgan import InputError
from tf_shadowgan.io.scene_sets import SceneSet
from tf_shadowgan.runtime.softness_network import choose_softness, compute_softness_logits, load_softness_weights
from tf_shadowgan.training import softness


def test_training_recovers_softness_from_edges_and_gives_weights_like_the_shipped_ones(scene_set, caster, monkeypatch):
    monkeypatch.setattr(softness, "_PIXELS_PER_CROP", 128 * 96)
    scenes = SceneSet(scene_set)
    examples = list(softness.make_examples(scenes, caster, caster))
    assert len(examples) == 2 * len(scenes.names)
    examples = [example for example in examples if example["is_edge"].any()]
    for example in examples:  # Only the edges tell the softness, and they are biased.
        example["edges"][:, 0], example["scene"][0] = np.log(example["softness"]) + 1, 1
    weights = softness.fit_softness_weights(examples, epoch_count=150)
    shapes, shipped_shapes = ({k: v.shape for k, v in item.items()} for item in (weights, load_softness_weights()))
    assert shapes == shipped_shapes
    batch = {name: np.stack([example[name] for example in examples]) for name in examples[0]}
    estimates = [choose_softness(logits, 3000) for logits in compute_softness_logits(np, weights, batch)]
    assert np.median(np.abs(np.log(estimates / batch["softness"]))) < 0.2


def test_set_without_lights_is_rejected(scene_set, caster, tmp_path):
    (tmp_path / "noshadow").symlink_to(scene_set / "noshadow")
    with pytest.raises(InputError, match="light/"):
        next(softness.make_examples(SceneSet(tmp_path), caster, caster))
