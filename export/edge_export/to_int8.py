"""The INT8 graphs: ONNX with explicit quantisation, calibrated on training samples."""

import copy
import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from edge_runtime.frame import Image


class _Calibration:
    def __init__(self, images: Iterable[Image]) -> None:
        self._inputs = ({"images": np.ascontiguousarray(image[None])} for image in images)

    def get_next(self) -> dict[str, Image] | None:
        return next(self._inputs, None)


def to_int8(model: onnx.ModelProto, images: Iterable[Image], for_gpu: bool) -> bytes:
    """Quantises what goes into the convolutions of an FP32 graph, so boxes and scores are never rounded.

    TensorRT takes only signed, symmetric values; a CPU gets twice the levels from unsigned ones.
    """
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "int8.onnx")
        logging.disable(logging.WARNING)  # advice to pre-process, which the exporter has done
        try:
            quantization.quantize_static(
                copy.deepcopy(model),  # the quantiser edits it
                path,
                _Calibration(images),
                op_types_to_quantize=["Conv"],
                per_channel=True,
                # 7-bit weights cannot saturate on CPUs without VNNI, so every CPU gives the same answer.
                reduce_range=True,
                activation_type=quantization.QuantType.QInt8 if for_gpu else quantization.QuantType.QUInt8,
                extra_options={
                    "OpTypesToExcludeOutputQuantization": ["Conv"],
                    "ActivationSymmetric": for_gpu,
                    "QuantizeBias": False,
                    "CalibMovingAverage": True,
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        return path.read_bytes()
