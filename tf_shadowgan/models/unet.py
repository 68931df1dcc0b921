"""The ResNet-encoded U-Net that every network of every preset is built from."""

import json
from dataclasses import dataclass, replace
from typing import Self

import keras
import numpy as np
from keras import layers

from ..core.errors import InputError
from ..ops.geometry import Tensor
from .normalization import BatchNormalization


@dataclass(frozen=True)
class UNet:
    """A U-Net's shape. The stem halves the resolution, and so does each stage."""

    stem: int
    stages: tuple[int, ...]
    blocks: tuple[int, ...]
    """Residual blocks in each stage."""
    decoder: tuple[int, ...]
    """Widths on the way up, each at twice the resolution of the last."""
    classic: bool = False
    """As published: a 7 x 7 stem with pooling, and skips concatenated before two convolutions.

    Otherwise a 3 x 3 stem, blocks that start as the identity, and skips added before one convolution.
    """
    encoder: str | None = None
    """The JSON config of a Keras model that replaces the residual encoder. Set it with `replace_encoder`."""

    def __post_init__(self) -> None:
        if len(self.blocks) != len(self.stages):
            raise ValueError(
                f"`blocks` must have an entry for each of `stages`. Received: {self.blocks}, {self.stages}"
            )
        if len(self.decoder) > len(self.stages) + 1:
            raise ValueError(f"`decoder` must not rise above the input's resolution. Received: {self.decoder}")

    def replace_encoder(self, encoder: keras.Model) -> Self:
        """Return this U-Net with the layers of `encoder`, but not its weights, in place of the residual encoder.

        `encoder` is a functional model from an image to a list of feature maps at 1/2, 1/4 and so on of its resolution:
        one more than this U-Net has stages. In a built network it is the layer `<part>_encoder`.
        """
        if len(encoder.outputs) != len(self.stages) + 1:
            raise InputError(
                f"`encoder` must output {len(self.stages) + 1} feature maps. Received: {len(encoder.outputs)}"
            )
        return replace(self, encoder=encoder.to_json())


def apply_conv(
    x: Tensor,
    width: int,
    name: str,
    size: int = 3,
    stride: int = 1,
    relu: bool = True,
    gain: str = "ones",
    classic: bool = False,
) -> Tensor:
    """Convolution and batch norm, which export folds into one. `gain` initialises the norm's scale.

    A `classic` stride pads both sides alike, as the published weights expect.
    """
    padding = "valid" if classic and stride > 1 else "same"
    if padding == "valid":
        x = layers.ZeroPadding2D(size // 2, name=f"{name}_pad")(x)
    x = layers.Conv2D(width, size, stride, padding, use_bias=False, kernel_initializer="he_normal", name=name)(x)
    x = BatchNormalization(momentum=0.97, epsilon=1e-5, gamma_initializer=gain, name=f"{name}_norm")(x)
    return layers.ReLU(name=f"{name}_relu")(x) if relu else x


def apply_linear_conv(x: Tensor, width: int, name: str) -> Tensor:
    """A mix of channels and no more."""
    return layers.Conv2D(width, 1, kernel_initializer="lecun_normal", name=name)(x)


def apply_zero_init_conv(x: Tensor, width: int, name: str, size: int = 3) -> Tensor:
    """A convolution whose output starts at zero, so that what it is added to starts unchanged."""
    return layers.Conv2D(width, size, padding="same", kernel_initializer="zeros", name=name)(x)


def upsample_features(x: Tensor, name: str) -> Tensor:
    return layers.UpSampling2D(interpolation="bilinear", name=name)(x)


def _build_residual_block(x: Tensor, width: int, stride: int, classic: bool, name: str) -> Tensor:
    y = apply_conv(x, width, f"{name}_conv1", stride=stride, classic=classic)
    y = apply_conv(y, width, f"{name}_conv2", relu=False, gain="ones" if classic or stride > 1 else "zeros")
    if stride > 1 or x.shape[-1] != width:
        x = apply_conv(x, width, f"{name}_shortcut", 1, stride, relu=False)
    return layers.ReLU(name=f"{name}_relu")(layers.Add(name=f"{name}_add")([x, y]))


def _apply_custom_encoder(x: Tensor, encoder_json: str, name: str) -> list[Tensor]:
    serialized = json.loads(encoder_json)
    serialized["config"]["name"] = f"{name}_encoder"
    encoder = keras.saving.deserialize_keras_object(serialized)
    input_width, encoder_width = x.shape[-1], encoder.inputs[0].shape[-1]
    if input_width != encoder_width:
        # The projection starts by passing the first channels through, with a random mix of the others added.
        projection = layers.Conv2D(encoder_width, 1, use_bias=False, name=f"{name}_projection")
        x = projection(x)
        kernel = projection.kernel.numpy()
        kernel[0, 0, :encoder_width] = np.eye(input_width, encoder_width)[:encoder_width]
        projection.kernel.assign(kernel)
    return list(encoder(x))


def build_encoder(x: Tensor, unet: UNet, name: str) -> list[Tensor]:
    """Features at 1/2, 1/4 and so on of the resolution of `x` (B, H, W, C)."""
    if x.shape[1] % 2 ** (len(unet.stages) + 1):
        raise ValueError(f"`x` must halve {len(unet.stages) + 1} times. Received: shape {x.shape}")
    if unet.encoder:
        return _apply_custom_encoder(x, unet.encoder, name)
    x = apply_conv(x, unet.stem, f"{name}_stem", 7 if unet.classic else 3, stride=2, classic=unet.classic)
    features = [x]
    for stage, (width, blocks) in enumerate(zip(unet.stages, unet.blocks, strict=True), 1):
        pooled = unet.classic and stage == 1
        if pooled:
            x = layers.MaxPooling2D(3, 2, name=f"{name}_pool")(layers.ZeroPadding2D(1, name=f"{name}_pool_pad")(x))
        for block in range(blocks):
            x = _build_residual_block(
                x, width, 1 if block or pooled else 2, unet.classic, f"{name}_stage{stage}_block{block}"
            )
        features.append(x)
    return features


def build_decoder(features: list[Tensor], unet: UNet, name: str) -> list[Tensor]:
    """The decoder's output at each resolution, the finest last."""
    *skips, x = features
    outputs = []
    for level, width in enumerate(unet.decoder):
        prefix, skip = f"{name}_up{level}", skips.pop() if skips else None
        if skip is None:
            x = upsample_features(x, prefix)
        elif unet.classic:
            x = layers.Concatenate(name=f"{prefix}_join")([upsample_features(x, prefix), skip])
        else:
            x = upsample_features(apply_linear_conv(x, skip.shape[-1], f"{prefix}_fit"), prefix)
            x = layers.Add(name=f"{prefix}_join")([x, skip])
        for repeat in range(2 if unet.classic else 1):
            x = apply_conv(x, width, f"{prefix}_conv{repeat}")
        outputs.append(x)
    return outputs
