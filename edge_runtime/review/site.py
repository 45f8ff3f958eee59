"""What the page asks for, and the answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import msgspec
from msgspec import Struct

from edge_runtime.frame import jpeg
from edge_runtime.handover.decisions import Decision, Id, in_force
from edge_runtime.handover.names import EVIDENCE
from edge_runtime.handover.publishing import publish
from edge_runtime.handover.reading import inside
from edge_runtime.loopback import LoopbackServer, Request, Response, asset_file, refusal
from edge_runtime.review.desk import Desk, Refused, Ruling
from edge_runtime.review.listing import Listing, key_of
from edge_runtime.review.publisher import Publisher
from edge_runtime.states import FAULTS, INSULATOR

_PAGE = Path(__file__).with_name("page")
_FITTINGS = ("damper", "spacer", "ring")  # offered even if the run found none


class _Query(Struct):
    since: int = 0
    source: str = ""
    frame: int = 0
    side: int = 0  # the longest that is wanted; 0 for full size


class _Undo(Struct):
    id: Id
    target: Id | None = None


@contextmanager
def serving(desk: Desk, reviewer: str, port: int = 0) -> Iterator[LoopbackServer]:
    """On leaving, the exports show every decision."""

    def export() -> None:
        for decision in in_force(desk.decisions):  # a killed review may have left one without its pictures
            desk.keep_evidence(decision)
        publish(desk.folder)

    with Publisher(export) as publisher, LoopbackServer(_Site(desk, reviewer, publisher), port) as server:
        if desk.decisions:
            publisher.request()
        yield server


class _Site:
    def __init__(self, desk: Desk, reviewer: str, publisher: Publisher) -> None:
        self._desk, self._reviewer, self._publisher = desk, reviewer, publisher
        self._listing = Listing(desk)

    def __call__(self, request: Request) -> Response:
        try:
            query = msgspec.convert(request.query, _Query, strict=False)
            return (
                self._change(request, query) if request.method == "POST" else self._read(request.path, query)
            )
        except (msgspec.DecodeError, UnicodeError, Refused) as error:
            return refusal(HTTPStatus.BAD_REQUEST, str(error))

    def _read(self, path: str, query: _Query) -> Response:
        desk = self._desk
        match path:
            case "run":
                labels = dict.fromkeys([*_FITTINGS, *sorted({s.asset.label for s in desk.standings})])
                fittings = [label for label in labels if label != INSULATOR]
                name, reviewer = desk.run.name, self._reviewer
                return _json({"name": name, "reviewer": reviewer, "faults": FAULTS, "fittings": fittings})
            case "changes":
                return self._changes(query.since)
            case "sources":
                offsets = desk.overlay.frames.offsets
                return _json([(source, min(frames), max(frames)) for source, frames in offsets.items()])
            case "result":
                return _json(desk.result(query.source, query.frame))
            case "frame":
                picture = desk.picture(query.source, query.frame)
                scale = min(query.side / max(picture.size), 1.0) if query.side > 0 else 1.0
                return Response(jpeg(picture.scaled_by(scale), 90), "image/jpeg")
        if path.startswith(f"{EVIDENCE}/") and path.endswith(".jpg"):
            file = inside(desk.folder, path)
            return Response(file.read_bytes(), "image/jpeg") if file else refusal(HTTPStatus.NOT_FOUND)
        return asset_file(_PAGE, path or "index.html")

    def _change(self, request: Request, query: _Query) -> Response:
        if request.path not in ("decide", "undo"):
            return refusal(HTTPStatus.NOT_FOUND)
        try:
            if request.path == "decide":
                made = self._desk.decide(msgspec.json.decode(request.body, type=Ruling), self._reviewer)
            else:
                undo = msgspec.json.decode(request.body, type=_Undo)
                made = self._desk.undo(undo.id, undo.target, self._reviewer)
        finally:  # the decision may be saved though its pictures are not
            self._publisher.request()
        return self._changes(query.since, self._subject(made) if made.action == "undo" else None)

    def _subject(self, made: Decision) -> str | None:
        """The key of the finding that an undone decision was about."""
        with self._desk.lock:
            ruled = self._desk.overlay.standings([d for d in self._desk.decisions if d.id in made.replaces])
        return next((key_of(standing) for standing in ruled if standing.decision), None)

    def _changes(self, since: int, subject: str | None = None) -> Response:
        return _json(
            {"changes": self._listing.since(since), "subject": subject, "trouble": self._publisher.trouble}
        )


def _json(content: object) -> Response:
    return Response(msgspec.json.encode(content), "application/json")
