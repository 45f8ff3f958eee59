"""What is handed over: the report and the exports, made from a run's folder alone."""

from edge_runtime.handover.publishing import publish
from edge_runtime.handover.settings import Settings

__all__ = ["Settings", "publish"]
