"""Splits a subgraph that computes several signatures into one subgraph for each."""

from copy import copy
from typing import Any

from .internal_apis import parse_model, serialise_model

OUTPUT_SEPARATOR = "__"
"""Before the split, an output's name is its signature's name, this separator, and its own name."""
_ABSENT_INPUT_INDEX = -1


def split_signatures(content: bytes) -> bytes:
    """Return a flatbuffer with a signature for each prefix of the output names. They share their constant buffers."""
    model, signatures = parse_model(content), []
    graphs: list[Any] = []
    for merged_signature in model.signatureDefs:
        outputs_by_signature: dict[bytes, list[Any]] = {}
        for output in merged_signature.outputs:
            key, output.name = output.name.split(OUTPUT_SEPARATOR.encode(), 1)
            outputs_by_signature.setdefault(key, []).append(output)
        for key, outputs in outputs_by_signature.items():
            signature = copy(merged_signature)
            signature.signatureKey, signature.subgraphIndex = key, len(graphs)
            signature.inputs, signature.outputs = list(map(copy, merged_signature.inputs)), outputs
            graphs.append(_extract_subgraph(model.subgraphs[merged_signature.subgraphIndex], signature))
            signatures.append(signature)
    model.signatureDefs, model.subgraphs = signatures, graphs
    return serialise_model(model)


def _extract_subgraph(source: Any, signature: Any) -> Any:
    """Return the part of `source` that the outputs of `signature` depend on, and renumber the signature's tensors."""
    output_indices = [output.tensorIndex for output in signature.outputs]
    used_indices, operators = {*source.inputs, *output_indices}, []
    for operator in reversed(source.operators):
        if not used_indices.isdisjoint(operator.outputs):
            used_indices.update(operator.inputs, operator.outputs)
            operators.append(copy(operator))
    source_indices = sorted(used_indices - {_ABSENT_INPUT_INDEX})
    new_indices = {old: new for new, old in enumerate(source_indices)} | {_ABSENT_INPUT_INDEX: _ABSENT_INPUT_INDEX}

    def renumber_tensors(indices: Any) -> list[int]:
        return [new_indices[index] for index in indices]

    graph = copy(source)
    graph.name, graph.operators = signature.signatureKey, operators[::-1]
    graph.inputs, graph.outputs = renumber_tensors(source.inputs), renumber_tensors(output_indices)
    graph.tensors = [copy(source.tensors[index]) for index in source_indices]
    for tensor in graph.tensors:  # The quantiser requires names that are unique within the model.
        tensor.name += b":" + signature.signatureKey
    for operator in operators:
        operator.inputs, operator.outputs = renumber_tensors(operator.inputs), renumber_tensors(operator.outputs)
    for entry in (*signature.inputs, *signature.outputs):
        entry.tensorIndex = new_indices[entry.tensorIndex]
    for entry in signature.inputs:
        graph.tensors[entry.tensorIndex].name = b"%s_%s:0" % (signature.signatureKey, entry.name)
    return graph
