"""Scores bundles on labelled photos, through the code that a run uses."""

from edge_runtime.evaluation.results import Evaluation
from edge_runtime.evaluation.scoring import evaluate

__all__ = ["Evaluation", "evaluate"]
