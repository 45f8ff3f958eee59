"""Starts a report, and writes its folder."""

import io
import os
import platform
import sys
from datetime import datetime, timezone
from importlib.metadata import distributions
from pathlib import Path

import msgspec
from rich.console import Console

from edge_bench.chart import chart
from edge_bench.results import FORMAT, Machine, Report
from edge_bench.tables import tables
from edge_runtime.board import jetson
from edge_runtime.files import write_atomically
from edge_runtime.processor import cores, cpu_name

_LIBRARIES = (
    *("edge-runtime", "openvino", "onnxruntime", "tensorrt", "tensorrt-rtx", "torch"),
    *("av", "opencv-python-headless", "numpy"),
)
_WIDTH = 140


def new_report() -> Report:
    installed = {item.name.lower().replace("_", "-"): item.version for item in distributions()}
    versions = {"python": platform.python_version()} | {n: installed[n] for n in _LIBRARIES if n in installed}
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else 0.0
    machine = Machine(
        cpu_name(), cores(), f"{platform.system()} {platform.machine()}", jetson(), round(load, 2), versions
    )
    started = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return Report(FORMAT, started, ["edge-bench", *sys.argv[1:]], machine)


def write_report(report: Report, folder: Path) -> str:
    """Gives the tables as they were written."""
    write_atomically(folder / "results.json", msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    text = io.StringIO()
    Console(file=text, width=_WIDTH, color_system=None).print(*tables(report), sep="\n")
    content = "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())
    write_atomically(folder / "results.txt", content.encode())
    write_atomically(folder / "chart.svg", chart(report).encode())
    return content
