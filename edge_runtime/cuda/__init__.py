"""The GPU path, on cuda-bindings. It needs a driver and NVRTC, and knows nothing about any back end."""
