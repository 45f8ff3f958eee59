"""The commands of this package are installed even when their libraries are not."""

from importlib.util import find_spec

from edge_runtime.errors import EdgeError


def require_train_extra() -> None:
    for library in ("torch", "torchvision", "timm", "torch_geometric", "safetensors", "onnxscript"):
        if find_spec(library) is None:
            raise EdgeError(f'This command needs {library}. In the checkout, run: pip install ".[train]"')
