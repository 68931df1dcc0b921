"""The training step's faster layers and optimiser, compared with the Keras code that they replace."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_shadowgan.models.discriminator import build_discriminator, compute_patch_logits
from tf_shadowgan.models.normalization import BatchNormalization
from tf_shadowgan.training import default_optimizer


@pytest.mark.parametrize("shape", [(2, 3, 3, 4), (1, 1, 1, 4)])
def test_fused_batch_normalization_matches_keras(shape):
    inputs, output_gradient = tf.constant(np.random.default_rng(0).normal(1, 2, (2, *shape)), tf.float32)

    def run_training_pass(layer_type):
        layer = layer_type(momentum=0.5, epsilon=1e-2, gamma_initializer=keras.initializers.Constant(0.7))
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = layer(inputs, training=True)
        gradients = tape.gradient(outputs, [inputs, *layer.trainable_weights], output_gradient)
        return [outputs, *gradients, *layer.get_weights(), layer(inputs)]

    results = map(run_training_pass, (BatchNormalization, keras.layers.BatchNormalization))
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(216, 24), (12, 40), (32, 32)])
@pytest.mark.parametrize("rank", [2, None])
def test_muon_orthogonalises_as_keras_does(shape, rank):
    left, singular_values, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    singular_values = np.logspace(0, -4, singular_values.size)[:rank]
    gradient = tf.constant(left[:, :rank] * singular_values @ right[:rank], tf.float32)
    expected = keras.optimizers.Muon().zeropower_via_newtonschulz5(gradient, 5)
    actual = default_optimizer(1).zeropower_via_newtonschulz5(gradient, 5)
    assert np.linalg.norm(actual - expected) < 1e-3 * np.linalg.norm(expected)


def test_candidates_that_share_a_reference_get_the_discriminators_logits():
    discriminator, rng = build_discriminator(16, (4, 6), classic=False, has_reference=True), np.random.default_rng(0)
    channel_counts = {"composite": 3, "mask": 1, "reference": 4, "true": 3, "refined": 3}
    images = {name: tf.constant(rng.random((2, 16, 16, count), np.float32)) for name, count in channel_counts.items()}
    condition = {name: images[name] for name in ("composite", "mask", "reference")}
    names = ("true", "refined")
    for name, logits in zip(names, compute_patch_logits(discriminator, images, names, training=True), strict=True):
        np.testing.assert_allclose(logits, discriminator({**condition, "image": images[name]}), atol=1e-6)
