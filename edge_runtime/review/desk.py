"""A run under review: its findings as they stand, and the taking of decisions."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from edge_runtime.errors import RunError, SourceError
from edge_runtime.files import write_atomically
from edge_runtime.frame import Picture
from edge_runtime.handover.decisions import (
    FORMAT,
    Action,
    Answer,
    Decision,
    Id,
    append_decisions,
    evidence_names,
    in_force,
    read_decisions,
)
from edge_runtime.handover.names import ASSETS, REVIEWS, crop_name, frame_name
from edge_runtime.handover.placing import title
from edge_runtime.handover.reading import inside
from edge_runtime.handover.settings import Settings
from edge_runtime.handover.standing import (
    Overlay,
    Standing,
    answered,
    gravest_first,
    is_kept,
    moved_into,
    view_of,
)
from edge_runtime.handover.stored import read_run
from edge_runtime.records import Asset, Box, Defect, FrameResult, rounded
from edge_runtime.review.footage import Footage
from edge_runtime.sinks.evidence import prove, save
from edge_runtime.states import FAULTS, INSULATOR, INTACT, STATES


class Refused(Exception):
    """A request that would be wrong however often it was tried."""


class Ruling(Struct, frozen=True):
    """What the page sends. It spells out what was on the screen, which another tab may have outdated."""

    id: Id  # so that sending it again changes nothing
    machine: Asset | None
    source: str
    frame: int
    box: Box
    answer: Answer
    comment: str = ""


class Desk:
    """Any thread may call it."""

    def __init__(self, folder: Path, places: Sequence[Path] = ()) -> None:
        self.folder, self._places = folder, places
        self.lock, self._saving = threading.RLock(), threading.Lock()
        self._stamps: dict[str, object] = {}
        self.standings: list[Standing] = []
        self.refresh()

    def refresh(self) -> None:
        """Catches up with other processes: a second reviewer, or a run that is still going."""
        with self.lock:
            stamps = {name: _stamp(self.folder / name) for name in (ASSETS, REVIEWS)}
            if not self._stamps or stamps[ASSETS] != self._stamps[ASSETS]:
                self.run, self._towers = read_run(self.folder), Settings.load(self.folder).towers
                self.overlay = Overlay(self.folder, self.run.assets, self.run.inputs)
                self.footage = Footage(self.run.inputs, self._places)
                self._fingerprints = {item.source: item.fingerprint for item in self.run.inputs}
            if stamps != self._stamps:
                self.decisions = read_decisions(self.folder)
                self.standings, self._stamps = self.overlay.standings(self.decisions), stamps

    def towers_of(self, assets: Sequence[Asset]) -> list[str]:
        """Their names; empty where none is certain."""
        if not self._towers:
            return [""] * len(assets)
        matches = iter(self._towers.nearest_each([asset.position for asset in assets if asset.position]))
        towers = (next(matches).tower if asset.position else None for asset in assets)
        return [title(tower) if tower else "" for tower in towers]

    def result(self, source: str, frame: int) -> FrameResult:
        if not (result := self.overlay.frames.at(source, frame)):
            raise RunError(f"This run has no record of frame {frame} of {source}.")
        return result

    def picture(self, source: str, frame: int) -> Picture:
        return self.footage.picture(self.result(source, frame))

    def decide(self, ruling: Ruling, reviewer: str) -> Decision:
        with self.lock:
            self.refresh()
            if not (decision := self._known(ruling.id)):
                before = self._subject(ruling)
                earlier = [before.decision, *before.outweighed] if before and before.decision else []
                seen, answer = self._seen(ruling, earlier), _checked(ruling.answer)
                action = _action(answer, seen)
                about = self._fingerprints.get(seen.source), seen, answer, [d.id for d in earlier]
                decision = Decision(
                    FORMAT, ruling.id, _now(), reviewer, action, *about, ruling.comment.strip()
                )
                self._record(decision)
        self.keep_evidence(decision)
        return decision

    def undo(self, own_id: str, target: str | None, reviewer: str) -> Decision:
        """Takes back one of this reviewer's decisions: the `target`, or else the latest in force."""
        with self.lock:
            self.refresh()
            if not (undoing := self._known(own_id)):
                pool = [d for d in self.decisions if d.id == target] if target else in_force(self.decisions)
                if not (own := [decision for decision in pool if decision.reviewer == reviewer]):
                    raise Refused("You have no decision left to undo.")
                last = own[-1]
                undoing = replace(last, id=own_id, at=_now(), action="undo", replaces=[last.id], comment="")
                self._record(undoing)
            return undoing

    def _known(self, own_id: str) -> Decision | None:
        return next((decision for decision in self.decisions if decision.id == own_id), None)

    def _record(self, decision: Decision) -> None:
        append_decisions(self.folder, [decision])
        self.refresh()

    def _subject(self, ruling: Ruling) -> Standing | None:
        if ruling.machine:
            return next(
                (s for s in self.standings if s.machine and s.asset.asset == ruling.machine.asset), None
            )
        view = ruling.source, ruling.frame, ruling.box
        return next((s for s in self.standings if not s.machine and view_of(s.asset) == view), None)

    def _seen(self, ruling: Ruling, earlier: Sequence[Decision]) -> Asset:
        """The machine's word, in the view that the person had."""
        machine, (x0, y0, x1, y1) = ruling.machine, ruling.box
        if machine and view_of(machine) == (ruling.source, ruling.frame, ruling.box):
            return machine
        if not machine and earlier:
            return replace(earlier[0].seen, source=ruling.source)
        result = self.overlay.frames.at(ruling.source, ruling.frame)
        if not result or rounded(ruling.box, (result.width, result.height)) != ruling.box:
            raise Refused("That box is not in a picture of this run.")
        if min(x1 - x0, y1 - y0) < 1:
            raise Refused("That box is empty.")
        place = result.source, result.frame, result.time_s, ruling.box, result.position
        view = Asset(0, ruling.answer.label or INSULATOR, 0.0, None, None, [], [], *place)
        if not machine:
            return view
        defects = [d for s in result.objects if s.asset == machine.asset for d in moved_into(s, machine)]
        said = Answer(machine.label, machine.state, machine.faults, defects)
        return replace(answered(view, said), asset=machine.asset, score=machine.score)

    def keep_evidence(self, decision: Decision) -> None:
        """Cut from the source; or, if that is gone, copied from the pictures that the person was shown."""
        crop, whole = evidence_names(decision)
        source = self.overlay.source_of(decision)
        if not is_kept(decision) or source is None or inside(self.folder, crop):
            return
        asset = replace(answered(decision.seen, decision.answer), source=source)
        with self._saving:
            try:
                save(self.folder, prove(asset, self.picture(source, asset.frame)), crop, whole)
            except (SourceError, RunError):
                self._copy_evidence(asset, crop, whole)

    def _copy_evidence(self, asset: Asset, crop: str, whole: str) -> None:
        shown = [(a, (crop_name(a.asset), frame_name(a.asset))) for a in self.run.assets]
        shown += [
            (replace(answered(d.seen, d.answer), source=asset.source), evidence_names(d))
            for d in self.decisions
            if self.overlay.source_of(d) == asset.source
        ]
        for other, names in shown:
            if view_of(other) == view_of(asset):
                is_marked_alike = asset.faults and other.defects == asset.defects
                for name, copy in zip(names, (crop, whole) if is_marked_alike else (crop,), strict=False):
                    if path := inside(self.folder, name):
                        write_atomically(self.folder / copy, path.read_bytes())


def _stamp(path: Path) -> object:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def _now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _checked(answer: Answer) -> Answer:
    faults = gravest_first({*answer.faults, *(defect.kind for defect in answer.defects)})
    if answer.label != INSULATOR:
        is_sound = answer.label != "" and answer.state is None and not faults
    elif faults:
        is_sound = set(faults) <= set(FAULTS) and answer.state == faults[0]
    else:
        is_sound = answer.state in STATES and answer.state not in FAULTS
    if not is_sound or any(map(_is_empty, answer.defects)):
        raise Refused("That label, state and faults do not go together.")
    return replace(answer, faults=faults)


def _is_empty(defect: Defect) -> bool:
    x0, y0, x1, y1 = defect.box
    return x1 <= x0 or y1 <= y0


def _action(answer: Answer, seen: Asset) -> Action:
    if answer.label is None or (seen.faults and answer.state == INTACT):
        return "reject"
    if not seen.score:
        return "add"
    return "confirm" if answer.is_said_by(seen) and answer.defects == seen.defects else "relabel"
