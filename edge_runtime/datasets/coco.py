"""The earlier home of `read_sets`."""

from edge_runtime.datasets.sets import read_sets

__all__ = ["read_sets"]
