"""Chooses a back end and a precision. A named one works or fails; `auto` says what it passed over."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec

from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import Manifest, StateManifest
from edge_runtime.engines.engine import Backend, Choice, Engine
from edge_runtime.errors import BackendError
from edge_runtime.privacy import disable_telemetry

AUTO = "auto"
_PLUGINS = "edge_runtime.backends"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    modules: tuple[str, ...]  # any of them shows that it is installed
    install: str
    on_gpu: bool = False

    @property
    def installed(self) -> bool:
        return any(map(find_spec, self.modules))


CANDIDATES = {  # fastest first
    "tensorrt": Candidate(("tensorrt", "tensorrt_rtx"), 'pip install ".[tensorrt]"', on_gpu=True),
    "torch": Candidate(("timm",), 'pip install ".[train]"', on_gpu=True),
    "openvino": Candidate(("openvino",), "pip install openvino"),
    "onnxruntime": Candidate(("onnxruntime",), "pip install onnxruntime"),
}
BACKENDS = (AUTO, *CANDIDATES)


def open_engine(bundle: Bundle[Manifest], backend: str = AUTO, precision: str = AUTO) -> Engine:
    if backend not in BACKENDS:
        raise BackendError(f"There is no back end named {backend!r}. Choose one of: {', '.join(BACKENDS)}.")
    if backend != AUTO:
        return _open(bundle, backend, precision)
    # Most who have torch have it for training on a CPU, and should not wait for it to load.
    names = [name for name, it in CANDIDATES.items() if it.installed and (name != "torch" or has_gpu())]
    return _first_that_works(bundle, names, precision)


def open_cpu_engine(bundle: Bundle[Manifest]) -> Engine:
    return _first_that_works(
        bundle, [n for n, it in CANDIDATES.items() if it.installed and not it.on_gpu], "fp32"
    )


def has_gpu() -> bool:
    try:
        import_module("edge_runtime.cuda.device").the_gpu()
    except (ImportError, BackendError):
        return False
    return True


def _first_that_works(bundle: Bundle[Manifest], names: Sequence[str], precision: str) -> Engine:
    for name in names[:-1]:
        try:
            return _open(bundle, name, precision)
        except BackendError as error:
            _log.warning("Not using %s: %s", name, str(error))
    return _open(bundle, names[-1] if names else "onnxruntime", precision)


def choose(bundle: Bundle[Manifest], name: str, precision: str) -> tuple[Backend, Choice]:
    disable_telemetry()
    plugins = entry_points(group=_PLUGINS, name=name) if name == "torch" else ()
    backend: Backend = (
        next((p.load() for p in plugins), None) or import_module(f"edge_runtime.engines.{name}").BACKEND
    )
    graphs = bundle.manifest.graphs
    usable = [p for p, graph in backend.graphs.items() if graph in graphs]
    if precision == AUTO:
        # A state model takes little of a run's time, and in INT8 it loses faint faults.
        coarse = ("int8",) if isinstance(bundle.manifest, StateManifest) else ()
        precision = next(p for p in backend.preferred() if p in usable and p not in coarse)
    if precision not in usable:
        raise BackendError(
            f"{name} cannot run {bundle.manifest.name} in {precision}. Choose {' or '.join(usable)}."
        )
    return backend, Choice(bundle, name, precision, graphs[backend.graphs[precision]])


def _open(bundle: Bundle[Manifest], name: str, precision: str) -> Engine:
    try:
        backend, choice = choose(bundle, name, precision)
        return backend.load(choice)
    except ImportError as error:
        raise BackendError(
            f"The {name} back end is not installed ({error}). Run: {CANDIDATES[name].install}"
        ) from error
