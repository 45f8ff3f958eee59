"""Models as they are stored: ONNX graphs and a manifest."""
