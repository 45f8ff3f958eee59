"""What every output is given."""

from dataclasses import dataclass
from typing import Protocol

from edge_runtime.assets.ledger import Finding
from edge_runtime.frame import Frame
from edge_runtime.records import FrameResult


@dataclass(frozen=True, eq=False)
class Step:
    frame: Frame
    result: FrameResult
    findings: list[Finding]  # the assets whose record changed in this frame


class Sink(Protocol):
    def write(self, step: Step) -> None: ...

    def close(self) -> None:
        """Called however the run ends."""
