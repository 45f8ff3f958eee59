"""Writing files that a crash cannot leave half-written, in folders that hold nothing else."""

import itertools
import os
import time
from contextlib import suppress
from pathlib import Path

from edge_runtime.errors import OutputError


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


def sync_folder(folder: Path) -> None:
    """Makes its files' names outlast a power cut, where the system can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def require_unused(folder: Path, option: str = "--out") -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder} already exists, and is never overwritten. Choose another {option}.")


def new_run_folder(parent: Path) -> Path:
    """Makes a folder named by the time, that no other run has."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    parent.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
