"""Where the aircraft was, from subtitles, photos and MAVLink."""

from edge_runtime.telemetry.locator import Locator
from edge_runtime.telemetry.timeline import Timeline

__all__ = ["Locator", "Timeline"]
