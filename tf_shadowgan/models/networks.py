"""The base class of each preset's networks."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import keras

from ..ops.geometry import Tensors
from .presets import Architecture, deserialize_architecture, serialize_architecture


def run_network(network: keras.Model, tensors: Tensors, training: bool = False) -> Tensors:
    """Call `network` on those of `tensors` that are its inputs."""
    return network({name: tensors[name] for name in network.input}, training=training)


class Networks(keras.Model):
    """A preset's networks, joined into the exported model's signatures. `name` is the preset. Calling it is `shade`."""

    parts: dict[str, keras.Model]

    def __init__(self, name: str, architecture: Architecture, **kwargs: Any) -> None:
        super().__init__(name=name, autocast=False, **kwargs)
        self.architecture = architecture

    @property
    def signature_shapes(self) -> Mapping[str, Mapping[str, tuple[int, ...]]]:
        """Each signature is the method of its name, and takes tensors of these shapes after the batch axis."""
        raise NotImplementedError

    def run_signatures(self, names: Collection[str], inputs: Tensors) -> dict[str, Tensors]:
        """Return the outputs of signatures that take the same `inputs`. A subclass computes shared tensors once."""
        return {name: getattr(self, name)(inputs) for name in names}

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "architecture": serialize_architecture(self.architecture)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "architecture": deserialize_architecture(config["name"], config.get("architecture"))})

    def copy_in_float32(self) -> Self:
        """Return a copy that computes in float32, whatever precision this one was trained in."""
        policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy("float32")
        try:
            copy = self.from_config(self.get_config())
        finally:
            keras.config.set_dtype_policy(policy)
        copy.set_weights(self.get_weights())
        return copy

    def call(self, inputs: Tensors) -> Tensors:
        return self.shade(inputs)
