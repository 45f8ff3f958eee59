"""What every output is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from edge_runtime.assets.ledger import Finding
from edge_runtime.frame import Frame
from edge_runtime.records import Asset, FrameResult


@dataclass(frozen=True, eq=False)
class Step:
    frame: Frame
    result: FrameResult
    findings: list[Finding]  # the assets whose record changed in this frame


class Sink(Protocol):
    def write(self, step: Step) -> None: ...

    def close(self) -> None:
        """Called however the run ends."""


@dataclass(frozen=True)
class Proof:
    """An asset's evidence, as JPEG files."""

    crop: bytes
    frame: bytes | None  # for a defect
    preview: bytes | None = None  # of a large frame


@dataclass(frozen=True, eq=False)
class Change:
    asset: Asset
    proof: Callable[[], Proof] | None  # if the evidence changed too; it is encoded by whoever stores it


@dataclass(frozen=True, eq=False)
class Entry:
    """What one frame adds to a run's records. Unlike a step, it may come from another machine."""

    result: FrameResult
    changes: Sequence[Change]
