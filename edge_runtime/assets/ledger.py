"""Decides which assets need another look, and keeps each one's verdict and evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from edge_runtime.assets.track import Outline, Track
from edge_runtime.assets.verdict import NOT_JUDGED, Verdict, View, judge, worth_keeping
from edge_runtime.frame import Frame, Picture, Size
from edge_runtime.records import Asset, Box, Defect, Sighting, rounded
from edge_runtime.states import INSULATOR
from edge_runtime.vision.classifier import Classifier, Reading

_FIRST_LOOKS = 3
_SOON_S, _UNCLEAR_S, _SETTLED_S = 0.3, 0.6, 1.5  # between looks
_BETTER = 1.25  # a view must promise this much more than the best so far to be taken early
_FULL_DETAIL_PX = 48  # a wider string shows the model little more


@dataclass(frozen=True, eq=False)
class Finding:
    """An asset's new record; with the picture to cut its evidence from, when that has changed."""

    asset: Asset
    picture: Picture | None


@dataclass(eq=False)
class _Entry:
    record: Asset | None = None
    verdict: Verdict = NOT_JUDGED
    views: list[View] = field(default_factory=list)
    suspects: dict[View, Finding] = field(default_factory=dict)  # only views of a fault keep their picture
    shown: View | None = None  # the suspect that is the evidence
    shown_merit: float = 0.0
    looks: int = 0
    due_s: float = 0.0
    looked_s: float = 0.0
    looked_length: float = 0.0  # of the part that was in the frame
    looked_at: complex = 0  # the middle of that part, where the track began
    best_promise: float = 0.0


class Ledger:
    def __init__(self, classes: Sequence[str], classifier: Classifier) -> None:
        self._classes, self._classifier = classes, classifier
        self._entries: dict[int, _Entry] = {}

    def examine(self, frame: Frame, tracks: Sequence[Track]) -> list[Finding]:
        """Takes a look at those of the live tracks, just detected in a key frame, that need one."""
        self._entries = {t.asset: self._entries.get(t.asset) or _Entry() for t in tracks if t.asset}
        seen = [t for t in tracks if t.asset and t.matched and t.sure_s == frame.time_s]
        strings = [t for t in seen if self._is_string(t) and self._needs_look(t, frame.time_s)]
        readings = self._classifier(
            frame.picture, [t.fix.axis for t in strings], [t.fix.box for t in strings]
        )
        findings = [
            self._add_view(frame, track, reading) for track, reading in zip(strings, readings, strict=True)
        ]
        findings += [self._add_fitting(frame, track) for track in seen if not self._is_string(track)]
        return [finding for finding in findings if finding]

    def sightings(self, shown: Sequence[tuple[Track, Box]], size: Size) -> list[Sighting]:
        sightings = []
        for track, place in shown:
            entry, box = self._entries[track.asset], rounded(place, size)
            if entry.record and _has_area(box):
                record = entry.record
                defects = _defects_now(entry.verdict, track, size)
                score = round(track.score, 3)
                sightings.append(
                    Sighting(box, record.label, score, track.asset, record.state, record.state_score, defects)
                )
        return sightings

    def _is_string(self, track: Track) -> bool:
        return self._classes[track.label] == INSULATOR

    def _needs_look(self, track: Track, now_s: float) -> bool:
        entry = self._entries[track.asset]
        if now_s + 1e-3 >= entry.due_s or _promise(track) > _BETTER * entry.best_promise:
            return True
        # A string that is longer than the frame, or is coming into it, keeps showing new discs.
        slid = abs(track.pose(entry.looked_at) - Outline.of(track.fix.box).centre)
        return slid > 0.2 * entry.looked_length and now_s - entry.looked_s > _SOON_S / 2

    def _add_view(self, frame: Frame, track: Track, reading: Reading) -> Finding | None:
        entry, outline = self._entries[track.asset], Outline.of(track.fix.box)
        quality = reading.clarity * min(float(track.fix.axis[4]) / _FULL_DETAIL_PX, 1.0)
        view = View(reading, quality, not any(track.fix.cut), track.pose)

        def current() -> Finding:
            return Finding(self._record(frame, track, reading.defects), frame.picture.on_host())

        entry.views = worth_keeping([*entry.views, view])
        suspects = entry.suspects | {view: current()} if reading.defects else entry.suspects
        entry.suspects = {kept: finding for kept, finding in suspects.items() if kept in entry.views}
        rules = self._classifier.manifest
        entry.verdict = verdict = judge(entry.views, rules.thresholds, rules.doubts)

        entry.looks += reading.clear
        wait_s = _UNCLEAR_S if not reading.clear else _SOON_S if entry.looks < _FIRST_LOOKS else _SETTLED_S
        unsettled = reading.clear and any(d.kind not in verdict.faults for d in reading.defects)
        entry.looked_s, entry.due_s = frame.time_s, frame.time_s + (0 if unsettled else wait_s)
        entry.looked_at, entry.looked_length = track.pose.inverse()(outline.centre), abs(outline.size)
        entry.best_promise = max(entry.best_promise, _promise(track))

        proof, merit = verdict.faults.get(verdict.state), _promise(track) * (0.1 + reading.clarity)
        if proof:
            evidence = entry.suspects[proof] if _shows_more(entry, proof) else None
        else:
            evidence = current() if entry.shown or merit > _BETTER * entry.shown_merit else None
        if evidence:
            entry.shown, entry.shown_merit = proof, merit
        basis = evidence.asset if evidence else entry.record
        assert basis is not None
        record = replace(
            basis,
            state=verdict.state,
            state_score=verdict.score,
            faults=list(verdict.faults),
            defects=[defect for defect in basis.defects if defect.kind in verdict.faults],
        )
        changed, entry.record = record != entry.record, record
        return Finding(record, evidence.picture if evidence else None) if changed else None

    def _add_fitting(self, frame: Frame, track: Track) -> Finding | None:
        entry = self._entries[track.asset]
        if _promise(track) <= _BETTER * entry.best_promise:
            return None
        entry.best_promise, entry.record = _promise(track), self._record(frame, track, [])
        return Finding(entry.record, frame.picture.on_host())

    def _record(self, frame: Frame, track: Track, defects: list[Defect]) -> Asset:
        label, box = self._classes[track.label], rounded(track.fix.box, frame.picture.size)
        score, time_s = round(track.score, 3), frame.source_time_s
        view = frame.source, frame.index, time_s, box, frame.position
        return Asset(track.asset, label, score, None, None, defects, [], *view)


def _shows_more(entry: _Entry, proof: View) -> bool:
    """Whether new evidence is worth writing: scores flicker, and a whole frame is slow to encode."""
    shown, fault = entry.shown, entry.verdict.state
    if shown is None or entry.record is None or entry.record.faults != list(entry.verdict.faults):
        return True
    surer = proof.reading.scores[fault] > shown.reading.scores[fault] + 0.05
    return surer or proof.quality > _BETTER * shown.quality or proof.whole > shown.whole


def _promise(track: Track) -> float:
    """What a view is likely to be worth, before the cost of looking."""
    return (
        abs(Outline.of(track.fix.box).size) * (0.5 + track.fix.score) * (0.75 if any(track.fix.cut) else 1.0)
    )


def _defects_now(verdict: Verdict, track: Track, size: Size) -> list[Defect]:
    """The verdict's faults, moved from the views that showed them to where they are in this frame."""
    defects = []
    for fault, view in verdict.faults.items():
        step = track.pose.after(view.pose.inverse())
        for defect in view.reading.defects:
            if defect.kind == fault and _has_area(
                box := rounded(Outline.of(defect.box).moved(step).box, size)
            ):
                defects.append(Defect(box, fault, defect.score))
    return defects


def _has_area(box: Box) -> bool:
    return box[2] > box[0] and box[3] > box[1]
