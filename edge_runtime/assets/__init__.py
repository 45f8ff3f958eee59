"""From detections in frames to one verdict per physical object."""
