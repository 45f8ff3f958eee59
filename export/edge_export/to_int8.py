"""The INT8 graph for CPUs: ONNX with explicit quantisation, calibrated on training samples."""

import logging

import nncf
import numpy as np
import onnx

from edge_runtime.frame import Image


def to_int8(model: onnx.ModelProto, images: list[Image]) -> onnx.ModelProto:
    """Quantises the convolutions of an FP32 graph; what follows the last ones stays FP32."""
    nncf.set_log_level(logging.ERROR)
    quantised: onnx.ModelProto = nncf.quantize(
        model,
        nncf.Dataset([{"images": np.ascontiguousarray(image[None])} for image in images]),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(images),
        ignored_scope=nncf.IgnoredScope(names=_after_last_convolution(model)),
        # 7-bit weights cannot saturate on CPUs without VNNI, so every CPU gives the same answer.
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
    )
    return quantised


def _after_last_convolution(model: onnx.ModelProto) -> list[str]:
    feeds_convolution: set[str] = set()
    names = []
    for node in reversed(model.graph.node):
        if node.op_type == "Conv" or feeds_convolution.intersection(node.output):
            feeds_convolution.update(node.input)
        else:
            names.append(node.name)
    return names
