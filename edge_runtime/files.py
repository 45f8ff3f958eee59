"""Writing files that a crash cannot leave half-written."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes, sync: bool = True) -> None:
    """Readers find the old content or the new, never a part of either. `sync` extends that to power cuts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
