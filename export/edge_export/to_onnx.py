"""A static graph as ONNX."""

import logging
import warnings

import onnx
import torch

from edge_export.layers.static import StaticGraph
from edge_runtime.frame import Size

OPSET = 18  # TensorRT 10's parser misreads some operators of opset 20


def to_onnx(graph: StaticGraph, size: Size) -> onnx.ModelProto:
    images = torch.zeros(1, size[1], size[0], 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # about torch's own internals
        program = torch.onnx.export(
            graph,
            (images,),
            input_names=["images"],
            output_names=graph.outputs,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter records stack traces, which hold this machine's paths.
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.value_info,
        *model.graph.initializer,
    ):
        del part.metadata_props[:]
    return model
