"""reviews.jsonl: what people decided, a line each. Lines are only ever added.

A decision names what was seen and never an asset's number, so it means the same in any run of that input.
"""

import codecs
import logging
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from edge_runtime.errors import OutputError, RunError
from edge_runtime.handover.names import EVIDENCE, REVIEWS
from edge_runtime.handover.reading import Versioned, read_whole, record_file
from edge_runtime.records import Asset, Defect

FORMAT = 1
Action = Literal["confirm", "reject", "relabel", "add", "undo"]
Id = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]  # it becomes part of a file's name
_log = logging.getLogger(__name__)


class Answer(Struct, frozen=True):
    """What the person says is there."""

    label: str | None  # None: no such object
    state: str | None = None
    faults: list[str] = []  # gravest first
    defects: list[Defect] = []  # those whose place in the view is known

    def is_said_by(self, machine: Asset) -> bool:
        return (self.label, self.state, self.faults) == (machine.label, machine.state, machine.faults)


class Decision(Struct, frozen=True):
    format: int
    id: Id
    at: str  # ISO 8601, UTC
    reviewer: str
    action: Action
    fingerprint: str | None  # of the input
    seen: Asset  # the view that was shown, and what the machine said of it; a score of 0 if nothing
    answer: Answer
    replaces: list[str]  # the decisions that this one overrules, or undoes
    comment: str

    @property
    def is_withdrawal(self) -> bool:
        """A person removed a box that only a person had drawn, which says nothing of what is there."""
        return self.answer.label is None and not self.seen.score


def evidence_names(decision: Decision) -> tuple[str, str]:
    """The crop and the whole frame that are kept for a decision, as the machine's may be replaced."""
    return f"{EVIDENCE}/review-{decision.id}.jpg", f"{EVIDENCE}/review-{decision.id}_frame.jpg"


def read_decisions(folder: Path) -> list[Decision]:
    """Every line, in the order written. One that a power cut tore costs only itself."""
    path, content = folder / REVIEWS, read_whole(folder, REVIEWS) or b""
    decisions: dict[str, Decision] = {}
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        if not line.strip():
            continue
        try:
            if msgspec.json.decode(line, type=Versioned).format > FORMAT:
                raise RunError(f"{path} was written by a newer release. Upgrade edge-runtime.")
            decision = msgspec.json.decode(line, type=Decision)
            decisions[decision.id] = decision
        except (ValueError, RecursionError):
            _warn_once(path, number)
    return list(decisions.values())


@cache
def _warn_once(path: Path, line: int) -> None:
    _log.warning("Line %d of %s is damaged, and was passed over.", line, path)


def append_decisions(folder: Path, decisions: Iterable[Decision]) -> None:
    """On disk when this returns. The system puts each write at the end, whoever else is writing."""
    path = record_file(folder, REVIEWS) or folder / REVIEWS
    lines = msgspec.json.Encoder().encode_lines(decisions)
    try:
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_torn + lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OutputError(
            f"{path} cannot be written ({error.strerror}). Free some space, or check its permissions."
        ) from error


def in_force(decisions: Sequence[Decision]) -> list[Decision]:
    """Those that are neither undone nor overruled. No clock decides this, as clocks may be wrong."""
    undone = {target for d in decisions if d.action == "undo" for target in d.replaces}
    kept = [d for d in decisions if d.action != "undo" and d.id not in undone]
    overruled = {target for d in kept for target in d.replaces}
    return [d for d in kept if d.id not in overruled]
