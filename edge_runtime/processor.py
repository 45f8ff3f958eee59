"""What the CPU is, as far as Linux tells. Elsewhere the answers are the cautious ones."""

import os
import platform
import re
from pathlib import Path


def _field(name: str) -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(rf"^{name}\s*: (.*)$", info.read_text() if info.exists() else "", re.MULTILINE)
    return found[1] if found else ""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_name() -> str:
    return _field("model name") or platform.processor() or platform.machine()


def has_int8_dot_product() -> bool:
    """Without VNNI, INT8 is about as slow as FP32."""
    return not {"avx512_vnni", "avx_vnni"}.isdisjoint(_field("flags").split())
