"""Checkpoints: one safetensors file with the weights, how they were made, and what resuming needs."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import safetensors
from safetensors.torch import save
from torch import Tensor

from edge_export.design import PAPER_DESIGN, Design
from edge_runtime.bundles.bundle import SHIPPED_NAMES, Bundle, open_bundle
from edge_runtime.bundles.manifest import Manifest
from edge_runtime.errors import BundleError
from edge_runtime.files import write_atomically

FORMAT = 2  # format 1 lacks a design's crop
_WEIGHTS = "weights."


class Recipe(msgspec.Struct, frozen=True):
    """What a training run was asked to do. A run resumes only under the same recipe."""

    model: str
    classes: tuple[str, ...]
    trained_on: dict[str, int]  # photos per set
    steps: int
    batch: int
    rate: float
    seed: int
    init: str | None = None  # the name of the weights that it started from
    design: Design = PAPER_DESIGN


class _Header(msgspec.Struct):
    format: int
    recipe: Recipe
    step: int
    unfitted: bool = False


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    step: int
    weights: dict[str, Tensor]  # the running average, which is what gets exported
    resume: dict[str, Tensor]  # live weights and optimiser state; empty once training has ended
    unfitted: bool = False  # the model has a last fit to come, after its steps

    @property
    def finished(self) -> bool:
        return self.step == self.recipe.steps and not self.unfitted

    def write(self, path: Path) -> None:
        tensors = {_WEIGHTS + name: value for name, value in self.weights.items()} | self.resume
        header = msgspec.json.encode(_Header(FORMAT, self.recipe, self.step, self.unfitted)).decode()
        write_atomically(
            path, save({k: v.detach().cpu().contiguous() for k, v in tensors.items()}, {"edge": header})
        )


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = msgspec.json.decode((file.metadata() or {}).get("edge", "{}"), type=_Header)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, safetensors.SafetensorError, msgspec.DecodeError) as error:
        raise BundleError(f"{path} is not a checkpoint ({error}). Give a file made by edge-train.") from error
    if header.format > FORMAT:
        raise BundleError(f"{path} has checkpoint format {header.format}. Upgrade edge-runtime to open it.")
    weights = {k.removeprefix(_WEIGHTS): v for k, v in tensors.items() if k.startswith(_WEIGHTS)}
    resume = {k: v for k, v in tensors.items() if not k.startswith(_WEIGHTS)}
    return Checkpoint(header.recipe, header.step, weights, resume, header.unfitted)


def find_checkpoint(source: str) -> Checkpoint:
    """A checkpoint file, or the weights in a bundle or a shipped model."""
    if source not in SHIPPED_NAMES and Path(source).is_file():
        return read_checkpoint(Path(source))
    return bundle_checkpoint(open_bundle(source))


def bundle_checkpoint(bundle: Bundle[Manifest]) -> Checkpoint:
    bundle.read(bundle.manifest.weights)  # checks it
    return read_checkpoint(bundle.folder / bundle.manifest.weights.name)
