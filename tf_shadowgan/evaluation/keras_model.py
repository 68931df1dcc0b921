"""Runs a checkpoint's signatures in Keras, so that it can cast shadows without an export."""

import threading
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from ..core.paths import StrPath
from ..models.networks import Networks
from ..ops.geometry import Tensors
from ..runtime.model import LiteRTModel
from ..runtime.model_metadata import MODEL_FORMAT
from ..training.runs import load_gan


def as_float32_networks(networks: Networks) -> Networks:
    """Return `networks`, or a float32 copy if they compute in mixed precision."""
    return networks if networks.compute_dtype == "float32" else networks.copy_in_float32()


def add_batch_axis(inputs: Mapping[str, np.ndarray]) -> Tensors:
    return {name: ops.convert_to_tensor(np.asarray(value, np.float32)[None]) for name, value in inputs.items()}


def remove_batch_axis(outputs: Tensors) -> dict[str, np.ndarray]:
    return {name: np.array(ops.convert_to_numpy(tensor)[0]) for name, tensor in outputs.items()}


class _Signature(keras.Model):
    """One signature as a model, which `predict_on_batch` compiles."""

    def __init__(self, networks: Networks, name: str) -> None:
        super().__init__(name=name, autocast=False)
        self.networks, self.built = networks, True
        if keras.backend.backend() == "tensorflow":
            self.jit_compile = False

    def call(self, inputs: Tensors) -> Tensors:
        return getattr(self.networks, self.name)(inputs)


class KerasModel(LiteRTModel):
    """A substitute for an exported model that `Caster` accepts. It is much slower, and has no flatbuffer."""

    format = MODEL_FORMAT

    def __init__(self, networks: Networks) -> None:
        super().__init__(content=b"")
        self.networks = as_float32_networks(networks)
        self._models = {name: _Signature(self.networks, name) for name in self.networks.signature_shapes}
        self._run_lock = threading.Lock()

    @property
    def preset(self) -> str:
        return self.networks.name

    def load_signature(self, signature: str) -> Any:
        return self._models[signature].predict_on_batch

    def get_input_shapes(self, signature: str) -> dict[str, tuple[int, ...]]:
        return dict(self.networks.signature_shapes[signature])

    def run_signature(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        with self._run_lock:
            return remove_batch_axis(self.load_signature(signature)(add_batch_axis(inputs)))


def load_keras_model(source: StrPath) -> KerasModel:
    """Load a run directory, a `.keras` checkpoint or a `.npz` weights file."""
    return KerasModel(load_gan(source, with_optimizer=False).networks)
