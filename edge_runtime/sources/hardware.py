"""Which hardware decoder this machine should have."""

from edge_runtime.board import is_jetson

SOFTWARE, NVDEC, NVV4L2 = "software", "nvdec", "nvv4l2decoder"


def hardware_decoder(models_on_gpu: bool) -> str | None:
    """NVDEC leaves its frames on the GPU, which is no gain for models on the CPU."""
    if is_jetson():
        return NVV4L2
    return NVDEC if models_on_gpu else None
