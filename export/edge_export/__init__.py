"""Models, their training and their export. Needs the train extra."""

from edge_runtime.privacy import disable_telemetry

disable_telemetry()
