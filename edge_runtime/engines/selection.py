"""Chooses a back end and a precision. A named one works or fails; `auto` says what it passed over."""

import logging
from importlib import import_module
from importlib.util import find_spec

from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import Manifest
from edge_runtime.engines.engine import GRAPH_OF, Backend, Engine
from edge_runtime.errors import BackendError
from edge_runtime.privacy import disable_telemetry

AUTO = "auto"
# Fastest first: the modules that show that it is installed, and how to get it.
_BACKENDS = {
    "tensorrt": (("tensorrt", "tensorrt_rtx"), 'pip install ".[tensorrt]"'),
    "openvino": (("openvino",), "pip install openvino"),
    "onnxruntime": (("onnxruntime",), "pip install onnxruntime"),
}
BACKENDS = (AUTO, *_BACKENDS)
_log = logging.getLogger(__name__)


def open_engine(bundle: Bundle[Manifest], backend: str = AUTO, precision: str = AUTO) -> Engine:
    if backend not in BACKENDS:
        raise BackendError(f"There is no back end named {backend!r}. Choose one of: {', '.join(BACKENDS)}.")
    if backend != AUTO:
        return _open(bundle, backend, precision)
    present = [name for name, (modules, _) in _BACKENDS.items() if any(map(find_spec, modules))]
    for name in present[:-1]:
        try:
            return _open(bundle, name, precision)
        except BackendError as error:
            _log.warning("Not using %s: %s", name, error)
    return _open(bundle, present[-1] if present else "onnxruntime", precision)


def _open(bundle: Bundle[Manifest], name: str, precision: str) -> Engine:
    disable_telemetry()
    try:
        backend: Backend = import_module(f"edge_runtime.engines.{name}").BACKEND
        graphs = bundle.manifest.graphs
        usable = [p for p in backend.precisions if GRAPH_OF[p] in graphs]
        if precision == AUTO:
            precision = next(p for p in backend.preferred() if p in usable)
        if precision not in usable:
            raise BackendError(
                f"{name} cannot run {bundle.manifest.name} in {precision}. Choose {' or '.join(usable)}."
            )
        return Engine(backend.load(bundle.read(graphs[GRAPH_OF[precision]]), precision), name, precision)
    except ImportError as error:
        raise BackendError(
            f"The {name} back end is not installed ({error}). Run: {_BACKENDS[name][1]}"
        ) from error
