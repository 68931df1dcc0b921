"""Conversion, quantisation and verification, with the shipped weights."""

import re
from dataclasses import replace

import pytest
from keras import layers

from mobile_export import export
from mobile_export.convert import convert_to_tflite
from mobile_export.flatbuffer import count_operators, finalise_model
from mobile_export.internal_apis import get_operator_name, is_int8, parse_model
from mobile_export.quantise import quantise_model
from mobile_export.verify import compute_keras_reference, measure_errors
from tf_shadowgan.runtime.model import SHIPPED_MODEL_PATH
from tf_shadowgan.training import ShadowGAN

INT8_PARTS = ("attention", "shape", "smoother", "generator")
INTEGER_CAPABLE_OPERATORS = {"CONV_2D", "ADD", "RESIZE_BILINEAR", "CONCATENATION", "PAD", "MAX_POOL_2D"}


@pytest.fixture(scope="module")
def shipped_gan():
    return ShadowGAN.pretrained()


@pytest.fixture(scope="module")
def float32_content(shipped_gan):
    return convert_to_tflite(shipped_gan.networks)


@pytest.fixture(scope="module")
def keras_reference(shipped_gan, training_batch):
    return compute_keras_reference(shipped_gan.networks, shipped_gan.objective, training_batch)


def test_shipped_file_matches_the_shipped_weights_and_current_graph(keras_reference, float32_content):
    content = SHIPPED_MODEL_PATH.read_bytes()
    errors = measure_errors(content, keras_reference)
    assert errors.layer_mean < 0.003 and errors.light_degrees < 5 and errors.shape_mean < 0.01
    assert count_operators(content)["shade"]["GATHER"] == count_operators(float32_content)["shade"]["GATHER"]


def test_each_signature_has_only_its_own_outputs_and_operators(float32_content, keras_reference):
    model = parse_model(float32_content)
    signatures = {signature.signatureKey.decode(): signature for signature in model.signatureDefs}
    assert signatures.keys() == keras_reference.outputs.keys()
    for name, signature in signatures.items():
        graph = model.subgraphs[signature.subgraphIndex]
        assert {output.name.decode() for output in signature.outputs} == keras_reference.outputs[name][0].keys()
        assert sorted(graph.outputs) == sorted(output.tensorIndex for output in signature.outputs)
        read_indices = {*graph.outputs, *(index for operator in graph.operators for index in operator.inputs)}
        assert not any(read_indices.isdisjoint(operator.outputs) for operator in graph.operators), name


def test_int8_covers_the_convolution_layers_and_no_geometry(shipped_gan, float32_content, keras_reference):
    model = parse_model(quantise_model(float32_content, "int8", keras_reference.inputs))
    int8_outputs = [
        (get_operator_name(model, operator), tensor.name.decode())
        for graph in model.subgraphs
        for operator in graph.operators
        if is_int8(tensor := graph.tensors[operator.outputs[0]])
    ]
    int8_convolutions = "/".join(name for operator, name in int8_outputs if operator == "CONV_2D")
    for part in INT8_PARTS:
        part_layers = shipped_gan.networks.parts[part].layers
        names = [layer.name for layer in part_layers if isinstance(layer, layers.Conv2D)]
        assert names
        assert [name for name in names if not re.search(rf"/{name}(_\d+)?/", int8_convolutions)] == []
    assert {operator for operator, _ in int8_outputs} <= INTEGER_CAPABLE_OPERATORS | {"QUANTIZE"}


def test_float16_halves_the_file_with_a_small_error(float32_content, keras_reference):
    float32_file, float16_file = (
        finalise_model(quantise_model(float32_content, precision, keras_reference.inputs), "mobile", precision)
        for precision in ("float32", "float16")
    )
    assert len(float16_file) < 0.65 * len(float32_file)
    assert measure_errors(float16_file, keras_reference).layer_mean < 1e-4


def test_inaccurate_conversion_writes_nothing(shipped_gan, float32_content, keras_reference, tmp_path, monkeypatch):
    terms = [outputs | {"umbra": outputs["umbra"] * 1.05} for outputs in keras_reference.outputs["terms"]]
    modified_reference = replace(keras_reference, outputs=keras_reference.outputs | {"terms": terms})
    monkeypatch.setattr(export, "compute_keras_reference", lambda *arguments: modified_reference)
    monkeypatch.setattr(export, "convert_to_tflite", lambda networks: float32_content)
    with pytest.raises(export.ConversionError, match="terms/umbra differs from Keras"):
        export.export_model(shipped_gan, {}, tmp_path / "model.tflite")
    assert not any(tmp_path.iterdir())


def test_missing_run_directory_is_reported(shadowgan, tmp_path):
    status, lines = shadowgan("export", tmp_path / "absent", "-o", tmp_path / "model.tflite")
    assert (status, len(lines)) == (2, 1) and "absent" in lines[0] and not any(tmp_path.iterdir())
