"""Loads an exported model and runs its signatures on LiteRT."""

import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from ..core.paths import StrPath
from ..io.reading import translate_read_errors
from .model_metadata import parse_metadata, read_metadata

SHIPPED_MODEL_PATH = Path(__file__).parents[1] / "weights" / "mobile.tflite"


class _LoadedSignature(NamedTuple):
    runner: Any
    lock: threading.Lock


class LiteRTModel:
    """Runs the signatures of the flatbuffer `content` on arrays without a batch axis.

    Each signature has its own interpreter, created on first use, so that `light` can run on one thread while `shade`
    runs on another.
    """

    def __init__(self, content: bytes, threads: int = 1) -> None:
        self.content, self.threads = content, threads
        self._signatures: dict[str, _LoadedSignature] = {}
        self._load_lock = threading.Lock()

    @property
    def preset(self) -> str:
        return parse_metadata(self.content)["preset"]

    @cached_property
    def format(self) -> int:
        return parse_metadata(self.content)["format"]

    def load_signature(self, signature: str) -> _LoadedSignature:
        """Create the interpreter for `signature` unless it exists.

        LiteRT logs one line to standard error when a process creates its first interpreter.
        """
        if signature not in self._signatures:
            with self._load_lock:
                if signature not in self._signatures:
                    # The host builds the shadow map or renders the mesh on one thread while `terms` runs.
                    thread_count = max(self.threads - 1, 1) if signature == "terms" else self.threads
                    interpreter = Interpreter(model_content=self.content, num_threads=thread_count)
                    interpreter.allocate_tensors()
                    runner = interpreter.get_signature_runner(signature)
                    self._signatures[signature] = _LoadedSignature(runner, threading.Lock())
        return self._signatures[signature]

    def get_input_shapes(self, signature: str) -> dict[str, tuple[int, ...]]:
        """Return the shape of each input by name, without the batch axis."""
        details = self.load_signature(signature).runner.get_input_details()
        return {name: tuple(tensor["shape"][1:].tolist()) for name, tensor in details.items()}

    def run_signature(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return the outputs by name. `inputs` are converted to float32. docs/model.md lists the tensors."""
        runner, lock = self.load_signature(signature)
        batched_inputs = {name: np.ascontiguousarray(value, np.float32)[None] for name, value in inputs.items()}
        with lock:
            outputs = runner(**batched_inputs)
        return {name: value[0] for name, value in outputs.items()}


def load_model(path: StrPath | None = None, threads: int = 1) -> LiteRTModel:
    """Read and verify the model at `path`, or the shipped model if it is None."""
    path = SHIPPED_MODEL_PATH if path is None else Path(path)
    with translate_read_errors(path, "an exported .tflite model"):
        content = path.read_bytes()
        read_metadata(content)
    return LiteRTModel(content, threads)
