"""python -m edge_bench.papers: each published model, exported, against its own eager PyTorch."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import torch
from rich.table import Table
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode
from typer import Argument, Option

from edge_bench.published import untrained_bundle
from edge_export.catalog import model_kind
from edge_export.checkpoint import Checkpoint, bundle_checkpoint
from edge_export.design import PAPER_DESIGN
from edge_export.graphs import static_graph
from edge_export.layers.static import StaticGraph
from edge_export.papers import PAPERS
from edge_export.reference import named_outputs
from edge_export.sources import untrained
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.cli.shell import console, launch, say
from edge_runtime.engines.selection import open_engine
from edge_runtime.errors import BackendError
from edge_runtime.frame import Size
from edge_runtime.processor import cores, cpu_name

_PRODUCTS = ("aten::conv2d", "aten::conv_transpose2d", "aten::linear", "aten::matmul")


def bench(
    models: Annotated[
        list[str] | None,
        Argument(help="Bundles, or published models' names.", show_default="all five, full size"),
    ] = None,
    backend: Annotated[
        Literal["openvino", "onnxruntime", "tensorrt", "torch"],
        Option(
            help="torch replays the FP16 module as a CUDA graph, as that back end does, and needs no export."
        ),
    ] = "openvino",
    work: Annotated[Path, Option(help="Where the untrained bundles are kept.")] = Path("runs/bench"),
    seconds: Annotated[float, Option(min=0, help="The least time spent on each figure.")] = 0.5,
) -> None:
    """Time one input, from host memory to host memory. Eager PyTorch is FP32, with batch norms folded."""
    on_gpu = backend in ("tensorrt", "torch")
    if on_gpu and not torch.cuda.is_available():
        raise BackendError(f"{backend} is compared on a GPU, and PyTorch finds none. Use --backend openvino.")
    device = torch.device("cuda" if on_gpu else "cpu")
    columns = ("", "input", "GFLOP", "eager ms", "export ms", "gain", "export GFLOP/s", "products")
    table = Table(*columns, box=None, pad_edge=False)
    for model in models or PAPERS:
        say(f"Timing {model}")
        bundle = model if model not in PAPERS or backend == "torch" else str(untrained_bundle(model, work))
        checkpoint, size = _weights(bundle)
        images = torch.randint(256, (1, size[1], size[0], 3), dtype=torch.uint8)
        eager = partial(_run, static_graph(checkpoint, size, torch.float32).to(device), images, device)
        with FlopCounterMode(display=False) as counter:
            eager()
        eager_ms, gflop = _ms_per_call(eager, seconds), counter.get_total_flops() / 1e9
        if backend == "torch":
            export_ms = _replay_ms(static_graph(checkpoint, size, torch.float16), images, seconds)
        else:
            with closing(open_engine(open_bundle(bundle), backend)) as engine:
                engine.run(images[0].numpy())
                export_ms = 1e3 / engine.rate(seconds)
        figures = (gflop, eager_ms, export_ms, eager_ms / export_ms, 1e3 * gflop / export_ms)
        products = "" if on_gpu else f"{_product_share(eager):.0%}"
        table.add_row(Path(model).name, f"{size[0]}x{size[1]}", *(f"{f:.1f}" for f in figures), products)
    console.print(
        f"{torch.cuda.get_device_name() if on_gpu else f'{cpu_name()}, {cores()} cores'}; {backend}", table
    )
    if not on_gpu:
        square = torch.rand(2048, 2048)
        peak = 2 * len(square) ** 3 / 1e6 / _ms_per_call(lambda: square @ square, seconds)
        console.print(
            f"products: eager time in convolutions and matrix products. A large one: {peak:.0f} GFLOP/s."
        )


def _weights(model: str) -> tuple[Checkpoint, Size]:
    if model in PAPERS:
        return untrained(model, PAPER_DESIGN), model_kind(model).input_size
    bundle = open_bundle(model)
    return bundle_checkpoint(bundle), bundle.manifest.input_size


def _run(graph: StaticGraph, images: Tensor, device: torch.device) -> list[Tensor]:
    return [value.cpu() for value in named_outputs(graph, images.to(device)).values()]


def _replay_ms(graph: StaticGraph, images: Tensor, seconds: float) -> float:
    graph.to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload]
    inputs, captured = images.cuda(), torch.cuda.CUDAGraph()
    named_outputs(graph, inputs)  # cuDNN chooses its kernels, which it cannot do while captured
    with torch.cuda.graph(captured):
        outputs = named_outputs(graph, inputs)

    def replay() -> list[Tensor]:
        inputs.copy_(images)
        captured.replay()
        return [value.cpu() for value in outputs.values()]

    replay()
    return _ms_per_call(replay, seconds)


def _ms_per_call(call: Callable[[], object], seconds: float) -> float:
    start, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - start < seconds:
        call()
        calls += 1
    return 1e3 * (time.perf_counter() - start) / calls


def _product_share(call: Callable[[], object]) -> float:
    with torch.profiler.profile() as profile:
        call()
    operators = [event for event in profile.events() if event.cpu_parent is None]
    products = sum(e.cpu_time_total for e in operators if e.name in _PRODUCTS)
    return float(products / sum(event.cpu_time_total for event in operators))


if __name__ == "__main__":
    launch(bench)
