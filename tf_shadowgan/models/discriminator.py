"""The conditional PatchGAN discriminator."""

from collections.abc import Sequence

import keras
from keras import layers

from ..ops.geometry import Tensor, Tensors
from .normalization import BatchNormalization

_DIFFERENCE_GAIN = 6.0
_LEAKY_SLOPE = 0.2
_REFERENCE_CHANNELS = 4
_SUMMARY_LAYER_NAME = "discriminator_reference_pool"


def _apply_stage(features: Tensor, width: int, stage: int, has_batch_norm: bool, prefix: str) -> Tensor:
    features = layers.Conv2D(width, 4, 2, "same", name=f"{prefix}_conv{stage}")(features)
    if has_batch_norm:
        features = BatchNormalization(momentum=0.9, name=f"{prefix}_norm{stage}")(features)
    return layers.LeakyReLU(_LEAKY_SLOPE, name=f"{prefix}_relu{stage}")(features)


def build_discriminator(side: int, widths: tuple[int, ...], classic: bool, has_reference: bool = False) -> keras.Model:
    """Return logits (B, h, w, 1) that each patch of `image` is real, given the shadow-free `composite` and the `mask`.

    The `classic` one is the paper's. The other has no batch norm, and sees the magnified difference of the two images,
    without which a small network does not learn to find the shadow. With `has_reference`, every patch also gets a
    summary of `reference`: RGB and the mask of real shadows, in a crop around those shadows at the same scale.
    """
    if classic and has_reference:
        raise ValueError("`has_reference` requires `classic=False`")
    channel_counts = {"composite": 3, "mask": 1, "image": 3}
    if has_reference:
        channel_counts["reference"] = _REFERENCE_CHANNELS
    inputs = {name: keras.Input((side, side, count), name=name) for name, count in channel_counts.items()}
    candidate = inputs["image"]
    if not classic:
        difference = layers.Subtract(name="change")([candidate, inputs["composite"]])
        candidate = layers.Rescaling(_DIFFERENCE_GAIN, name="magnify")(difference)
    features = layers.Concatenate(name="join")([inputs["composite"], inputs["mask"], candidate])
    for stage, width in enumerate(widths, 1):
        features = _apply_stage(features, width, stage, classic, "discriminator")
    if has_reference:
        summary = inputs["reference"]
        for stage, width in enumerate(widths, 1):
            summary = _apply_stage(summary, width, stage, False, "discriminator_reference")
        summary = layers.GlobalMaxPooling2D(keepdims=True, name=_SUMMARY_LAYER_NAME)(summary)
        features = layers.Conv2D(widths[-1], 1, name="discriminator_compare")(features) + summary
        features = layers.LeakyReLU(_LEAKY_SLOPE, name="discriminator_compare_relu")(features)
    logits = layers.Conv2D(1, 3, padding="same", dtype="float32", name="discriminator_patches")(features)
    return keras.Model(inputs, logits, name="discriminator")


def compute_patch_logits(
    discriminator: keras.Model, images: Tensors, candidate_names: Sequence[str], training: bool
) -> list[Tensor]:
    """Return the logits of each candidate in `images`. The summary of `reference` is computed once for all of them."""
    inputs = discriminator.input
    condition = {name: images[name] for name in inputs if name != "image"}
    if "reference" not in inputs:
        return [discriminator({**condition, "image": images[name]}, training=training) for name in candidate_names]
    summary = discriminator.get_layer(_SUMMARY_LAYER_NAME).output
    condition["reference"] = keras.Function(inputs["reference"], summary)(condition["reference"])
    compute_logits = keras.Function({**inputs, "reference": summary}, discriminator.output)
    return [compute_logits({**condition, "image": images[name]}) for name in candidate_names]
