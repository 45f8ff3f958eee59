"""The models that can be trained and exported, by name."""

from edge_export.defaults import DEFAULTS
from edge_export.kind import ModelKind
from edge_runtime.errors import BundleError


def model_kind(name: str) -> ModelKind:
    if name not in DEFAULTS:
        raise BundleError(f"There is no model named {name!r}. Choose one of: {', '.join(DEFAULTS)}.")
    return DEFAULTS[name]
