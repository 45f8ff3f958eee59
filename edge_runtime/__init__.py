"""Finds power-line insulators and fittings in drone video and photos, and judges each insulator."""

from edge_runtime.errors import EdgeError
from edge_runtime.inspection import Inspection, inspect
from edge_runtime.records import Asset, Defect, FrameResult, Sighting, Summary

__all__ = ["Asset", "Defect", "EdgeError", "FrameResult", "Inspection", "Sighting", "Summary", "inspect"]
