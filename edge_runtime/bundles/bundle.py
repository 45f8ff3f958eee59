"""Finding a bundle, and checking it before anything runs."""

import hashlib
import io
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import numpy as np

from edge_runtime.bundles.manifest import FORMAT, DetectorManifest, File, Manifest, StateManifest
from edge_runtime.errors import BundleError
from edge_runtime.states import FAULTS

MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent / "shipped"
DEFAULT_DETECTOR, DEFAULT_CLASSIFIER = "compact", "compact-state"
SHIPPED_NAMES = (DEFAULT_DETECTOR, DEFAULT_CLASSIFIER)
_REMEDY = "Copy the whole bundle again, or recreate it with edge-export."
_LARGEST_MANIFEST_MB, _LARGEST_FILE_MB = 1, 1024
_log = logging.getLogger(__name__)
_M = TypeVar("_M", bound=Manifest, covariant=True)
_Kind = TypeVar("_Kind", bound=Manifest)


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Bundle(Generic[_M]):
    folder: Path
    manifest: _M

    @property
    def digest(self) -> str:
        """Of the manifest, and so of the graphs and thresholds."""
        return hashlib.sha256(msgspec.json.encode(self.manifest)).hexdigest()

    def read(self, file: File) -> bytes:
        path = self.folder / file.name
        if not path.is_file():
            raise BundleError(f"{path} is missing. {_REMEDY}")
        content = _within(path, _LARGEST_FILE_MB).read_bytes()
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise BundleError(f"{path} does not match its manifest. {_REMEDY}")
        return content

    def expect(self, kind: type[_Kind]) -> "Bundle[_Kind]":
        if not isinstance(self.manifest, kind):
            found = "detector" if isinstance(self.manifest, DetectorManifest) else "classifier"
            raise BundleError(f"{self.folder} is a {found}. Give it as --{found}.")
        return Bundle(self.folder, self.manifest)


def open_bundle(name: str | Path) -> Bundle[Manifest]:
    """A shipped model by name, or a bundle's folder. "./compact" means a folder of that name."""
    shipped = isinstance(name, str) and name in SHIPPED_NAMES
    folder = SHIPPED / name if shipped else Path(name)
    path = folder / MANIFEST
    if not path.is_file():
        raise BundleError(
            f"{name} is not a model. Give {DEFAULT_DETECTOR}, {DEFAULT_CLASSIFIER} "
            "or a folder made by edge-export."
        )
    try:
        text = _within(path, _LARGEST_MANIFEST_MB).read_text("utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise BundleError(f"{folder} has bundle format {version}. Upgrade edge-runtime to open it.")
        manifest: Manifest = msgspec.json.decode(text, type=DetectorManifest | StateManifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BundleError(f"{path} is not a valid manifest ({error}). {_REMEDY}") from error
    if "fp16" not in manifest.graphs:
        raise BundleError(f"{path} lists no fp16 graph. {_REMEDY}")
    if isinstance(manifest, StateManifest) and not set(manifest.classes) == set(manifest.thresholds) <= set(
        FAULTS
    ):
        raise BundleError(f"{path} needs a threshold for each class, out of {', '.join(FAULTS)}. {_REMEDY}")
    if not manifest.trained_on:
        _log.warning("%s is untrained. It is for timing only: its results mean nothing.", folder)
    bundle = Bundle(folder, manifest)
    if not shipped and (field := _changed_field(bundle)):
        raise BundleError(f"`{field}` in {path} does not fit the graphs, which fix it at export. {_REMEDY}")
    return bundle


def _changed_field(bundle: Bundle[Manifest]) -> str | None:
    """People edit these by hand. The stored example shows what the graphs take and give."""
    manifest = bundle.manifest
    if not manifest.reference:
        return None
    try:
        with np.load(io.BytesIO(bundle.read(manifest.reference))) as example:
            if example["images"].shape[2:0:-1] != manifest.input_size:
                return "input_size"
            if isinstance(manifest, StateManifest):
                fits = len(example["maps"]) == len(manifest.classes) + 1
            else:
                fits = (example["labels"][example["scores"] > 0] < len(manifest.classes)).all()
    except (BundleError, KeyError, ValueError):  # a run does not need the example; edge-doctor reports it
        return None
    return None if fits else "classes"


def _within(path: Path, largest_mb: int) -> Path:
    if path.stat().st_size > largest_mb << 20:
        raise BundleError(f"{path} is over {largest_mb} MB. {_REMEDY}")
    return path
