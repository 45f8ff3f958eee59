"""Writes the files of a bundle."""

import hashlib
from pathlib import Path

import msgspec

from edge_runtime.bundles.bundle import MANIFEST
from edge_runtime.bundles.manifest import File, Manifest


def store(folder: Path, name: str, content: bytes) -> File:
    (folder / name).write_bytes(content)
    return describe(folder / name)


def describe(path: Path) -> File:
    return File(path.name, hashlib.sha256(path.read_bytes()).hexdigest())


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
