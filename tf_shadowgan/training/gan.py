"""The GAN as a `keras.Model`: a preset's networks, their discriminator and their losses."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import keras
from keras import ops

from ..core.errors import InputError
from ..data.pipeline.examples import REQUIRED_TARGET_KEYS
from ..models.discriminator import compute_patch_logits
from ..models.factory import build_networks
from ..models.paper import Paper
from ..models.presets import (
    PAPER_SIDE,
    PARTS,
    Architecture,
    check_preset,
    deserialize_architecture,
    get_default_architecture,
    serialize_architecture,
)
from ..models.weights import load_weights
from ..ops.geometry import Tensor, Tensors, serializable
from .adversarial_model import AdversarialModel
from .mobile import MOBILE_OBJECTIVE
from .objective import Objective
from .paper import PAPER_OBJECTIVE

type LossFunction = Callable[[Tensors, Tensors], Tensor]


@serializable
class ShadowGAN(AdversarialModel):
    """A preset's networks and their discriminator, with random weights. `fit` it on `Batches` of the same preset.

    Args:
        parts: the networks to train. Default: all. The discriminator is trained with "generator".
        adversarial_weight: the weight of the adversarial term in the generator's loss. Default: the preset's.
        perceptual_weight: the weight of the VGG16 feature error in the generator's loss. Default: the preset's.
            If it is above 0, VGG16 is downloaded from Hugging Face.
        preset: "mobile", "paper" or "arshadowgan".
        side: the frame's side in pixels, for "paper" and "arshadowgan".
        architecture: the sizes of the networks, which checkpoints store. Default: the preset's.
    """

    def __init__(
        self,
        parts: Sequence[str] | None = None,
        adversarial_weight: float | None = None,
        perceptual_weight: float | None = None,
        preset: str = "mobile",
        side: int = PAPER_SIDE,
        architecture: Architecture | None = None,
        **kwargs: Any,
    ) -> None:
        check_preset(preset, parts, side)
        super().__init__(autocast=False, **kwargs)
        self.preset, self.side = preset, side
        self.parts = tuple(part for part in PARTS[preset] if parts is None or part in parts)
        objective = self.objective
        self.adversarial_weight = objective.adversarial_weight if adversarial_weight is None else adversarial_weight
        self.perceptual_weight = objective.perceptual_weight if perceptual_weight is None else perceptual_weight
        self.architecture = architecture or get_default_architecture(preset)
        self.networks, self.discriminator = build_networks(preset, side, self.architecture)
        for name, network in self.networks.parts.items():
            network.trainable = name in self.parts
        self.discriminator.trainable = "generator" in self.parts
        self._extra_losses: tuple[tuple[str, LossFunction], ...] = ()
        self._create_metrics()
        self.built = True

    @classmethod
    def pretrained(cls, **options: Any) -> Self:
        """Return `mobile` with the shipped weights, or one of the paper's presets with ImageNet encoders."""
        gan = cls(**options)
        if isinstance(gan.networks, Paper):
            gan.networks.load_imagenet_weights()
        else:
            load_weights(gan.networks)
        return gan

    @property
    def objective(self) -> Objective:
        return MOBILE_OBJECTIVE if self.preset == "mobile" else PAPER_OBJECTIVE

    def get_config(self) -> dict[str, Any]:
        names = ("adversarial_weight", "perceptual_weight", "preset", "side", "name")
        config = {name: getattr(self, name) for name in names}
        return {**config, "parts": list(self.parts), "architecture": serialize_architecture(self.architecture)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        architecture = deserialize_architecture(config.get("preset", "mobile"), config.get("architecture"))
        return cls(**{**config, "architecture": architecture})

    def compile(
        self, optimizer: Any = "adam", extra_losses: Mapping[str, LossFunction] | None = None, **kwargs: Any
    ) -> None:
        """As in Keras, but the model defines its own losses and metrics.

        Args:
            optimizer: any Keras optimiser.
            extra_losses: terms to add to the generator's loss, by the name under which they are logged. Each is a
                function of the batch and of the images that `call` returns. Checkpoints do not store them.
            **kwargs: arguments of `keras.Model.compile`, except its losses and metrics.
        """
        for name in ("loss", "loss_weights", "metrics", "weighted_metrics"):
            if kwargs.get(name) is not None:
                raise InputError(
                    f"`{name}` is not supported, as the model has its own losses and metrics; add terms with "
                    f"`extra_losses`. Received: {kwargs[name]}"
                )
        if extra_losses and "generator" not in self.parts:
            raise InputError(f"`extra_losses` requires the generator among `parts`. Received: {list(self.parts)}")
        if duplicate_names := sorted({*(extra_losses or ())} & {*self._list_builtin_names()}):
            raise InputError(f"`extra_losses` must not reuse the model's names. Received: {duplicate_names}")
        self._extra_losses = tuple((extra_losses or {}).items())
        self._create_metrics()
        if keras.backend.backend() == "tensorflow":
            kwargs.setdefault("jit_compile", False)  # XLA is slower on a CPU, and has not been run on a GPU.
        super().compile(optimizer, **kwargs)
        self.optimizer.build(self.trainable_variables)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config), auto_scale_loss=False)

    def get_compile_config(self) -> dict[str, Any] | None:
        """Include the loss scaling wrapper of mixed precision, so that the optimiser loads under any dtype policy."""
        if not self.compiled:
            return None
        return {**super().get_compile_config(), "optimizer": keras.saving.serialize_keras_object(self.optimizer)}

    def call(self, batch: Tensors) -> Tensors:
        """Return the images `composite`, `mask`, `coarse` and `refined`, and `true` if the batch has `shadow`.

        For `mobile`, they show the window around the object that the generator covers.
        """
        batch = self._standardize_batch(batch, parts=())
        inputs = {"shadow": batch["image"], **batch}
        _, images = self.objective.run_forward_pass(self.networks, inputs, ("generator",), False)
        return {name: image for name, image in images.items() if name != "true" or "shadow" in batch}

    def compute_losses(self, batch: Any, training: bool = False) -> Tensors:
        """Return each term's batch mean. The networks minimise `loss`, and the discriminator `discriminator`."""
        batch = self._standardize_batch(batch, self.parts)
        objective = self.objective
        values, images = objective.run_forward_pass(self.networks, batch, self.parts, training)
        loss = sum(values[name] for part in self.parts for name in objective.loss_names[part])
        if images:
            real_logits, fake_logits = compute_patch_logits(self.discriminator, images, ("true", "refined"), training)
            values |= objective.compute_adversarial_losses(real_logits, fake_logits)
        if images and self.adversarial_weight:
            loss += self.adversarial_weight * values["adversarial"]
        if images and self.perceptual_weight:
            loss += self.perceptual_weight * objective.compute_perceptual_loss(images)
        for name, compute_extra_loss in self._extra_losses:
            values[name] = ops.mean(compute_extra_loss(batch, images))
            loss += values[name]
        loss += sum(weight.regularizer(weight) for weight in self.networks.trainable_weights if weight.regularizer)
        return {name: ops.mean(value) for name, value in {**values, "loss": loss}.items()}

    def _list_builtin_names(self) -> list[str]:
        names = ["loss"]
        for part in self.parts:
            names += [*self.objective.loss_names[part], *self.objective.metric_names.get(part, ())]
        return [*names, "adversarial", "discriminator"] if "generator" in self.parts else names

    def _create_metrics(self) -> None:
        self.set_logged_names([*self._list_builtin_names(), *dict(self._extra_losses)])

    def _standardize_batch(self, data: Any, parts: Sequence[str]) -> Tensors:
        """Return `data`, a dictionary or a pair of one and the true image, as a dictionary of float32 tensors."""
        batch, true_image, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        if not isinstance(batch, Mapping):
            raise InputError(f"a batch must be a dictionary of tensors. Received: {type(batch).__name__}")
        if sample_weight is not None:
            raise InputError("`sample_weight` and `class_weight` are not supported")
        batch = {**batch} if true_image is None else {**batch, "shadow": true_image}
        if ("intrinsics" in batch) != (self.preset == "mobile"):
            raise InputError(f"the batches are for another preset; create them with `preset={self.preset!r}`")
        if unsupported := [part for part, key in REQUIRED_TARGET_KEYS.items() if part in parts and key not in batch]:
            raise InputError(
                f"the batches hold no ground truth for {', '.join(unsupported)}; create the model with their `parts`"
            )
        if isinstance(self.networks, Paper):
            required_keys = [*self.networks.signature_shapes["shade"], *["rshadow"] * ("attention" in parts)]
        else:
            required_keys = [] if parts else ["image", "mask", "object_mask"]
        if missing_keys := [key for key in required_keys if key not in batch]:
            raise InputError(f"the batches lack the tensors {', '.join(missing_keys)}. Received: {', '.join(batch)}")
        return {key: _convert_to_float(value) for key, value in batch.items()}


def _convert_to_float(value: Tensor) -> Tensor:
    """Convert to float32. uint8 values are scaled to 0 to 1."""
    tensor = ops.convert_to_tensor(value)
    return ops.cast(tensor, "float32") / 255 if ops.dtype(tensor) == "uint8" else ops.cast(tensor, "float32")
