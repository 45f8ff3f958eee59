"""`--backend torch`: the exported module itself, in FP16, on the runtime's GPU path."""

from collections.abc import Mapping
from types import SimpleNamespace

import torch
from torch import Tensor

from edge_export.graphs import bundle_graph
from edge_export.layers.static import StaticGraph
from edge_export.reference import named_outputs
from edge_runtime.cuda.device import the_gpu
from edge_runtime.cuda.replay import Shapes
from edge_runtime.engines.engine import Backend, Choice, Engine
from edge_runtime.engines.gpu import GpuEngine
from edge_runtime.errors import BackendError


def cuda_module(choice: Choice) -> StaticGraph:
    if not torch.cuda.is_available():
        raise BackendError("This PyTorch cannot use the GPU. Install a build for your driver's CUDA release.")
    module = bundle_graph(choice.bundle, torch.float16)
    return module.to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


class _Network:
    def __init__(self, choice: Choice) -> None:
        self._module = cuda_module(choice)
        self._shape = (1, *choice.bundle.manifest.input_size[::-1], 3)
        trial = named_outputs(self._module, torch.zeros(self._shape, dtype=torch.uint8, device="cuda"))
        self.outputs: Shapes = {k: (tuple(v.shape), v.cpu().numpy().dtype) for k, v in trial.items()}
        # A replayed graph writes to the addresses of tensors that are gone; no one else may be given those.
        self._pool = torch.cuda.MemPool()
        self._tensors: dict[str, Tensor] = {}

    def bind(self, addresses: Mapping[str, int]) -> None:
        kinds = {name: (shape, dtype.str) for name, (shape, dtype) in self.outputs.items()}
        for name, (shape, kind) in (kinds | {"images": (self._shape, "|u1")}).items():
            interface = {"shape": shape, "typestr": kind, "data": (addresses[name], False), "version": 2}
            self._tensors[name] = torch.as_tensor(
                SimpleNamespace(__cuda_array_interface__=interface), device="cuda"
            )

    def enqueue(self, stream: int) -> None:
        ours = torch.cuda.ExternalStream(stream)  # type: ignore[no-untyped-call]
        try:
            # The pool first: on a stream that is being captured, torch expects the capture to be its own.
            with torch.cuda.use_mem_pool(self._pool), torch.cuda.stream(ours):
                for name, value in named_outputs(self._module, self._tensors["images"]).items():
                    self._tensors[name].copy_(value)
        except RuntimeError as error:
            raise BackendError(f"PyTorch could not run the model: {str(error).splitlines()[0]}") from error

    def close(self) -> None:
        del self._tensors, self._module, self._pool


def _load(choice: Choice) -> Engine:
    with the_gpu():
        return GpuEngine(choice, _Network(choice))


BACKEND = Backend({"fp16": "fp16"}, lambda: ("fp16",), _load)
