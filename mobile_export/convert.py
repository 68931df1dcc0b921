"""Converts a preset's Keras functions to one flatbuffer of built-in operators, with a signature per function."""

import tempfile

import keras
import tensorflow as tf

from tf_shadowgan.core.errors import InputError
from tf_shadowgan.models.networks import Networks
from tf_shadowgan.ops.geometry import Tensors
from tf_shadowgan.ops.precision import use_builtin_matmul

from .subgraphs import OUTPUT_SEPARATOR, split_signatures


def _group_signatures(networks: Networks) -> list[list[str]]:
    """Group the signatures that have the same inputs. A group's shared operators are traced and converted once."""
    groups: dict[frozenset[object], list[str]] = {}
    for name, shapes in networks.signature_shapes.items():
        groups.setdefault(frozenset(shapes.items()), []).append(name)
    return list(groups.values())


def _trace_signatures(networks: Networks, names: list[str]) -> object:
    """Return a concrete function for a batch of one, with constant weights so that the file holds no variables."""
    weights = [(variable, variable.numpy()) for variable in networks.weights]

    def call_signatures(**inputs: tf.Tensor) -> Tensors:  # A signature's input names are its keyword arguments.
        with keras.StatelessScope(weights), use_builtin_matmul():
            outputs = networks.run_signatures(names, inputs)
        return {name + OUTPUT_SEPARATOR + key: tensor for name in names for key, tensor in outputs[name].items()}

    shapes = networks.signature_shapes[names[0]]
    specs = {key: tf.TensorSpec((1, *shape), tf.float32, key) for key, shape in shapes.items()}
    return tf.function(call_signatures, autograph=False).get_concrete_function(**specs)


def require_tensorflow() -> None:
    if keras.backend.backend() != "tensorflow":
        raise InputError("export needs Keras's TensorFlow backend; run it with KERAS_BACKEND=tensorflow")


def convert_to_tflite(networks: Networks) -> bytes:
    """Return the float32 flatbuffer."""
    require_tensorflow()
    graphs = {names[0]: _trace_signatures(networks, names) for names in _group_signatures(networks)}
    with tempfile.TemporaryDirectory() as saved_model_directory:
        tf.saved_model.save(tf.Module(), saved_model_directory, graphs)
        converter = tf.lite.TFLiteConverter.from_saved_model(saved_model_directory, signature_keys=list(graphs))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        converter.exclude_conversion_metadata = True  # Nothing reads it, and it is slow to compute.
        return split_signatures(converter.convert())
