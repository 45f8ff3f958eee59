"""Detector speeds as published. They are other models on another machine, so they are only context."""

MACHINE = "NVIDIA RTX 2080 Ti"
DETECTOR_FPS = {"amSSD": 38, "SSD": 47, "Faster R-CNN": 16}  # all three from the amSSD paper
