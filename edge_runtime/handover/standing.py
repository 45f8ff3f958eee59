"""Each asset as it stands once people's decisions are laid over the machine's records."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from edge_runtime.handover.decisions import Answer, Decision, evidence_names, in_force, read_decisions
from edge_runtime.handover.names import crop_name, frame_name
from edge_runtime.handover.recovery import moved
from edge_runtime.handover.sightings import Frames, sighting_of
from edge_runtime.records import Asset, Box, Defect, Input, Sighting
from edge_runtime.states import FAULTS, INSULATOR

Status = Literal["", "confirmed", "rejected", "relabelled", "added", "reopened"]
_STATUS: dict[str, Status] = {
    "confirm": "confirmed",
    "reject": "rejected",
    "relabel": "relabelled",
    "add": "added",
}


@dataclass(frozen=True)
class Standing:
    asset: Asset  # after review
    machine: Asset | None  # None: only a person saw it
    evidence: str
    evidence_frame: str | None
    status: Status = ""  # "reopened": this run found a fault that the person was never shown
    decision: Decision | None = None
    outweighed: Sequence[Decision] = ()  # also in force on this asset, as when two people decided at once

    @property
    def exists(self) -> bool:
        """False if a person says that there is no such object."""
        return self.status != "rejected" or self.decision is None or self.decision.answer.label is not None


def standings(folder: Path, assets: Sequence[Asset], inputs: Sequence[Input]) -> list[Standing]:
    """One for each asset, in order; then those that only a person saw, numbered after the last."""
    return Overlay(folder, assets, inputs).standings(read_decisions(folder))


def is_kept(decision: Decision) -> bool:
    """Whether it stays in the list, with evidence of its own, in a run that misses its object."""
    return bool(decision.answer.faults) or decision.action == "add"


class Overlay:
    """Remembers where each decision belongs, so it is quick to ask again as decisions come."""

    def __init__(self, folder: Path, assets: Sequence[Asset], inputs: Sequence[Input]) -> None:
        self.frames = Frames(folder)
        self._assets = {asset.asset: asset for asset in assets}
        self._untouched = {asset.asset: _as_found(asset, asset) for asset in assets}
        self._views = {(a.source, a.frame, a.box, a.label): a for a in assets}
        self._fingerprints = {item.source: item.fingerprint for item in inputs}
        self._sources = {item.fingerprint: item.source for item in reversed(inputs)}
        self._placed: dict[str, Standing | None] = {}

    def source_of(self, decision: Decision) -> str | None:
        """This run's name for the input that a decision is about."""
        name, fingerprint = decision.seen.source, decision.fingerprint
        if fingerprint is None or self._fingerprints.get(name) == fingerprint:
            return name
        return self._sources.get(fingerprint)

    def standings(self, decisions: Sequence[Decision]) -> list[Standing]:
        claims: defaultdict[object, list[Standing]] = defaultdict(list)
        for decision in in_force(decisions):
            if decision.id not in self._placed:
                self._placed[decision.id] = self._place(decision)
            if claim := self._placed[decision.id]:
                claims[claim.machine.asset if claim.machine else view_of(claim.asset)].append(claim)
        machines, people = dict(self._untouched), list[Standing]()
        for rivals in claims.values():
            standing = _weightiest(rivals)
            if standing.machine:
                machines[standing.machine.asset] = standing
            else:
                people.append(standing)
        return [*machines.values(), *self._numbered(people, decisions)]

    def _numbered(self, people: Iterable[Standing], decisions: Sequence[Decision]) -> Iterable[Standing]:
        """In the order in which each was first seen, so that a second thought changes no number."""
        first: dict[object, int] = {}
        for index, decision in enumerate(decisions):
            first.setdefault(view_of(decision.seen)[1:], index)
        ordered = sorted(people, key=lambda standing: first[view_of(standing.asset)[1:]])
        for number, s in enumerate(ordered, max(self._assets, default=0) + 1):
            asset = replace(s.asset, asset=number)
            yield Standing(asset, None, s.evidence, s.evidence_frame, s.status, s.decision, s.outweighed)

    def _place(self, decision: Decision) -> Standing | None:
        if (source := self.source_of(decision)) is None or decision.is_withdrawal:
            return None
        seen = replace(decision.seen, source=source)
        if machine := self._views.get((*view_of(seen), seen.label)):
            return _joined(decision, answered(seen, decision.answer), machine, None)
        result = self.frames.at(source, seen.frame)
        own = answered(replace(seen, position=result.position if result else seen.position), decision.answer)
        sighting = sighting_of(decision, source, self.frames)
        if sighting and sighting.asset in self._assets:
            return _joined(decision, own, self._assets[sighting.asset], sighting)
        return _as_decided(own, None, _STATUS[decision.action], decision) if is_kept(decision) else None


def view_of(asset: Asset) -> tuple[str, int, Box]:
    return asset.source, asset.frame, asset.box


def _as_found(
    asset: Asset, machine: Asset, status: Status = "", decision: Decision | None = None
) -> Standing:
    whole = frame_name(asset.asset) if asset.faults else None
    return Standing(asset, machine, crop_name(asset.asset), whole, status, decision)


def _as_decided(asset: Asset, machine: Asset | None, status: Status, decision: Decision) -> Standing:
    crop, whole = evidence_names(decision)
    return Standing(asset, machine, crop, whole if asset.faults else None, status, decision)


def answered(view: Asset, answer: Answer) -> Asset:
    """The view, with a person's word in place of the machine's. A person gives no score."""
    return replace(
        view,
        label=answer.label or view.label,
        state=answer.state,
        state_score=view.state_score if answer.state == view.state else None,
        faults=answer.faults,
        defects=answer.defects,
    )


def _joined(decision: Decision, own: Asset, machine: Asset, sighting: Sighting | None) -> Standing:
    """`sighting` is the machine's object in the frame that was seen, unless that is its evidence."""
    answer, in_view = decision.answer, machine.frame == own.frame
    places = machine.defects if in_view or sighting is None else moved_into(sighting, machine)
    shown = [*decision.seen.defects, *answer.defects]
    named = [*decision.seen.faults, *answer.faults]
    if new := [kind for kind in machine.faults if not _is_known(kind, places, named, shown)]:
        faults = gravest_first({*answer.faults, *new})
        defects = [d for d in machine.defects if d.kind in faults]
        defects += [d for d in answer.defects if in_view and not any(_same_spot(d, e) for e in defects)]
        asset = answered(machine, Answer(INSULATOR, faults[0], faults, defects))
        return _as_found(asset, machine, "reopened", decision)
    same_places = all(any(_same_spot(d, e) for e in places) for d in answer.defects)
    redrawn = machine.defects == decision.seen.defects != answer.defects
    if answer.is_said_by(machine) and same_places and not redrawn:
        return _as_found(machine, machine, "confirmed", decision)
    if answer.faults:
        own = replace(own, asset=machine.asset, position=machine.position if in_view else own.position)
        return _as_decided(own, machine, _STATUS[decision.action], decision)
    return _as_found(answered(machine, answer), machine, _STATUS[decision.action], decision)


def gravest_first(faults: Collection[str]) -> list[str]:
    return sorted(faults, key=lambda kind: (FAULTS.index(kind) if kind in FAULTS else len(FAULTS), kind))


def _is_known(kind: str, places: Sequence[Defect], named: Collection[str], shown: Sequence[Defect]) -> bool:
    """Whether a fault is one of those named: of its kind and, where that had a place, in that place."""
    here, before = ([d for d in defects if d.kind == kind] for defects in (places, shown))
    if kind not in named or not before:
        return kind in named
    return bool(here) and all(any(_same_spot(d, e) for e in before) for d in here)


def _same_spot(first: Defect, second: Defect) -> bool:
    """The middle of one lies in the other."""
    return first.kind == second.kind and any(
        b[0] <= (a[0] + a[2]) / 2 <= b[2] and b[1] <= (a[1] + a[3]) / 2 <= b[3]
        for a, b in ((first.box, second.box), (second.box, first.box))
    )


def moved_into(sighting: Sighting, machine: Asset) -> list[Defect]:
    """The asset's faults in the sighting's frame: as tracked, or else by their place in its box."""
    tracked, found = (Counter(defect.kind for defect in item.defects) for item in (sighting, machine))
    untracked = [defect for defect in machine.defects if tracked[defect.kind] < found[defect.kind]]
    return [*sighting.defects, *(moved(defect, machine.box, sighting.box) for defect in untracked)]


def _weightiest(rivals: Sequence[Standing]) -> Standing:
    """Of decisions made without knowledge of each other: on one view the later holds, else the graver."""
    if len(rivals) == 1:
        return rivals[0]
    decided = sorted(((s.decision, s) for s in rivals if s.decision), key=lambda pair: pair[0].at)
    latest = {view_of(decision.seen)[1:]: standing for decision, standing in decided}.values()
    faults = gravest_first({kind for standing in latest for kind in standing.asset.faults})
    best = max(reversed(latest), key=lambda s: (bool(faults) and faults[0] in s.asset.faults, s.exists))
    others = [decision for decision, standing in decided if standing is not best]
    asset = replace(best.asset, faults=faults)
    return Standing(
        asset, best.machine, best.evidence, best.evidence_frame, best.status, best.decision, others
    )
