"""The findings as the page gets them: all at first, and then only what has changed."""

from msgspec import Struct

from edge_runtime.frame import Size
from edge_runtime.handover.names import crop_region
from edge_runtime.handover.standing import Standing
from edge_runtime.records import Asset
from edge_runtime.review.desk import Desk


class Item(Struct, frozen=True):
    key: str  # outlasts the number of an asset that a person added
    asset: Asset
    machine: Asset | None
    status: str
    exists: bool
    reviewer: str
    at: str
    comment: str
    tower: str
    size: Size | None  # of the frame
    crop: str
    region: tuple[int, int, int, int] | None  # where the crop lies in the frame
    marked_frame: str | None


class Changes(Struct, frozen=True):
    version: int
    items: list[Item]
    gone: list[str]


def key_of(standing: Standing) -> str:
    asset = standing.asset
    if standing.machine:
        return str(asset.asset)
    return " ".join([asset.source, str(asset.frame), *(str(round(10 * side)) for side in asset.box)])


class Listing:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._version = desk, 0
        self._listed: list[Standing] = []
        self._standings: dict[str, Standing] = {}
        self._changed: dict[str, int] = {}  # the version at which each did, or went

    def since(self, version: int) -> Changes:
        with self._desk.lock:
            self._desk.refresh()
            if self._listed is not self._desk.standings:
                self._listed, self._version, old = self._desk.standings, self._version + 1, self._standings
                new = self._standings = {key_of(standing): standing for standing in self._listed}
                for key in old | new:
                    if old.get(key) is not new.get(key) and old.get(key) != new.get(key):
                        self._changed[key] = self._version
            keys = [key for key, changed in self._changed.items() if changed > version]
            present = [self._standings[key] for key in keys if key in self._standings]
            towers = self._desk.towers_of([standing.asset for standing in present])
            items = list(map(self._item, present, towers))
            return Changes(self._version, items, [key for key in keys if key not in self._standings])

    def _item(self, standing: Standing, tower: str) -> Item:
        asset, decision, size = standing.asset, standing.decision, self._desk.run.frame_size(standing.asset)
        review = (decision.reviewer, decision.at, decision.comment) if decision else ("", "", "")
        pictures = standing.evidence, crop_region(asset.box, size) if size else None, standing.evidence_frame
        verdict = standing.machine, standing.status, standing.exists
        return Item(key_of(standing), asset, *verdict, *review, tower, size, *pictures)
