"""People's decisions as a COCO set for edge-train.

Only what a person ruled on is taught, and in the view that they had. What else the machine saw in that
picture becomes an `iscrowd` region, which is neither truth nor background.
"""

import hashlib
import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge_runtime.datasets.splits import TRAIN, VAL, held_out
from edge_runtime.errors import DataError, RunError, SourceError
from edge_runtime.files import require_unused
from edge_runtime.frame import Size, jpeg
from edge_runtime.handover.decisions import Decision, in_force
from edge_runtime.handover.names import crop_region
from edge_runtime.handover.reading import inside
from edge_runtime.handover.standing import Standing, answered, view_of
from edge_runtime.records import Asset, Box
from edge_runtime.review.desk import Desk
from edge_runtime.sources.photos import read_photo
from edge_runtime.states import FAULTS, INSULATOR

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Ruled:
    asset: Asset  # the view, with the person's answer
    decision: Decision
    standing: Standing | None  # None: this run has no such asset


@dataclass(frozen=True)
class _Mark:
    label: str
    box: Box
    crowd: bool = False
    state: str | None = None


@dataclass(frozen=True)
class _Photo:
    name: str
    size: Size
    view: Asset
    marks: list[_Mark]
    exhaustive: bool


@dataclass(frozen=True)
class Exported:
    photos: Counter[str]  # by split
    labels: Counter[str]
    negatives: int


def export_data(desk: Desk, data: Path) -> Exported:
    """`data` appears whole or not at all."""
    require_unused(data, "--export")
    views: defaultdict[tuple[str, int], list[_Ruled]] = defaultdict(list)
    for ruled in _rulings(desk):
        views[ruled.asset.source, ruled.asset.frame].append(ruled)
    if not views:
        raise DataError(f"{desk.folder} has no decisions to export. Review it first, without --export.")
    data = data.resolve()
    data.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{data.name}.", dir=data.parent) as scratch:
        draft = Path(scratch, "set")
        (draft / "images").mkdir(parents=True)
        album = _Album(desk, draft / "images", views)
        photos = [photo for place in sorted(views) for photo in album.photos_of(place)]
        album.tell_of_gaps(bool(photos))
        splits = _split(desk, photos)
        named = [ruled.decision.seen for found in views.values() for ruled in found]  # rejected kinds too
        labels = {INSULATOR, *(a.label for a in named), *(m.label for photo in photos for m in photo.marks)}
        classes = [*sorted(labels - set(FAULTS)), *FAULTS]
        for split, chosen in splits.items():
            (draft / f"{split}.json").write_bytes(msgspec.json.encode(_coco(chosen, classes)))
        if data.exists():
            data.rmdir()
        draft.rename(data)
    rulings = [ruled.decision for found in views.values() for ruled in found]
    return Exported(
        Counter({split: len(chosen) for split, chosen in splits.items()}),
        Counter(mark.label for photo in photos for mark in photo.marks if not mark.crowd),
        sum(decision.action == "reject" for decision in rulings),
    )


def _rulings(desk: Desk) -> Iterator[_Ruled]:
    """Also of objects that this run did not find: what one model got wrong, the next can learn from."""
    standing_of = {s.decision.id: s for s in desk.standings if s.decision}
    disputed = {decision.id for s in desk.standings for decision in s.outweighed}
    for decision in in_force(desk.decisions):
        source, standing = desk.overlay.source_of(decision), standing_of.get(decision.id)
        in_doubt = decision.id in disputed or (standing and standing.status == "reopened")
        if source and not in_doubt and not decision.is_withdrawal:
            yield _Ruled(replace(answered(decision.seen, decision.answer), source=source), decision, standing)


class _Album:
    """Writes the unmarked pictures, and works out their labels."""

    def __init__(self, desk: Desk, folder: Path, views: dict[tuple[str, int], list[_Ruled]]) -> None:
        self._desk, self._folder, self._views = desk, folder, views
        self._absent: list[str] = []
        self._unplaced = 0
        self._unfollowed: defaultdict[str, list[Asset]] = defaultdict(list)  # no tracker knows of these
        for standing in desk.standings:
            if not standing.machine:
                self._unfollowed[standing.asset.source].append(standing.asset)

    def photos_of(self, place: tuple[str, int]) -> Iterator[_Photo]:
        rulings = self._views[place]
        first, marks = rulings[0], [mark for ruled in rulings for mark in self._marks(ruled)]
        marks += self._unreviewed(place, rulings)
        key = f"{first.decision.fingerprint or first.asset.source} {first.asset.frame}"
        name = hashlib.sha256(key.encode()).hexdigest()[:16]
        try:
            picture = self._desk.picture(*place)
        except (SourceError, RunError) as error:
            self._absent.append(str(error))
            yield from self._crops(name, rulings, marks)
            return
        (self._folder / f"{name}.jpg").write_bytes(jpeg(picture.scaled(picture.size), 95))
        elsewhere = any(asset.frame != place[1] for asset in self._unfollowed[place[0]])
        exhaustive = not elsewhere and not any(mark.crowd for mark in marks)
        yield _Photo(f"{name}.jpg", picture.size, first.asset, marks, exhaustive)

    def _marks(self, ruled: _Ruled) -> list[_Mark]:
        asset = ruled.asset
        if ruled.decision.answer.label is None:
            return []
        # A faulty string without its fault's box would be taught as sound from end to end.
        unplaced = not set(asset.faults) <= {defect.kind for defect in asset.defects}
        self._unplaced += unplaced
        faults = [_Mark(defect.kind, defect.box, unplaced) for defect in asset.defects]
        return [_Mark(asset.label, asset.box, unplaced, None if unplaced else asset.state), *faults]

    def _unreviewed(self, place: tuple[str, int], rulings: Sequence[_Ruled]) -> Iterator[_Mark]:
        result = self._desk.overlay.frames.at(*place)
        ruled = {r.standing.asset.asset for r in rulings if r.standing}
        for sighting in result.objects if result else ():
            if sighting.asset not in ruled:
                yield _Mark(sighting.label, sighting.box, True)
                yield from (_Mark(defect.kind, defect.box, True) for defect in sighting.defects)

    def _crops(self, name: str, rulings: Sequence[_Ruled], marks: Sequence[_Mark]) -> Iterator[_Photo]:
        """Without the source, as after a live camera, the evidence is all that there is."""
        for index, ruled in enumerate(rulings):
            asset, standing, size = ruled.asset, ruled.standing, self._desk.run.frame_size(ruled.asset)
            in_view = standing and view_of(standing.asset) == view_of(asset)
            if not (standing and in_view and size and (path := inside(self._desk.folder, standing.evidence))):
                continue
            x0, y0, x1, y1 = crop_region(asset.box, size)
            if read_photo(path).size == (crop_size := (x1 - x0, y1 - y0)):
                (self._folder / f"{name}-{index}.jpg").write_bytes(path.read_bytes())
                cut = [part for mark in marks if (part := _within(mark, (x0, y0, x1, y1)))]
                yield _Photo(f"{name}-{index}.jpg", crop_size, asset, cut, False)

    def tell_of_gaps(self, any_photos: bool) -> None:
        if not any_photos:
            raise SourceError(self._absent[0])
        if self._absent:
            message = "%d picture(s) cannot be read, so the crops that the run kept stand in. %s"
            _log.warning(message, len(self._absent), self._absent[0])
        if self._unplaced:
            message = "%d faulty string(s) teach nothing, as the fault has no box. Draw it in edge-review."
            _log.warning(message, self._unplaced)


def _within(mark: _Mark, region: Box) -> _Mark | None:
    """In a crop's own pixels. An object that the crop cuts is no longer a fair example."""
    left, top, right, bottom = region
    x0, y0, x1, y1 = mark.box
    box = max(x0, left), max(y0, top), min(x1, right), min(y1, bottom)
    if min(box[2] - box[0], box[3] - box[1]) < 1:
        return None
    moved = box[0] - left, box[1] - top, box[2] - left, box[3] - top
    return _Mark(mark.label, moved, mark.crowd or box != mark.box, mark.state)


def _split(desk: Desk, photos: Sequence[_Photo]) -> dict[str, list[_Photo]]:
    """By tower, or else by file: two views of one string on both sides would flatter a model."""
    towers = desk.towers_of([photo.view for photo in photos])
    groups = [tower or photo.view.source for tower, photo in zip(towers, photos, strict=True)]
    kinds: defaultdict[str, set[str]] = defaultdict(lambda: {""})
    for group, photo in zip(groups, photos, strict=True):
        kinds[group] |= {mark.state or mark.label for mark in photo.marks if not mark.crowd}
    held, splits = held_out(kinds), defaultdict(list)
    for group, photo in zip(groups, photos, strict=True):
        splits[VAL if group in held else TRAIN].append(photo)
    return splits


def _coco(photos: Sequence[_Photo], labels: Sequence[str]) -> dict[str, object]:
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for number, photo in enumerate(photos, 1):
        images.append(
            {"id": number, "file_name": photo.name, "width": photo.size[0], "height": photo.size[1]}
            | {"exhaustive": photo.exhaustive, "source": photo.view.source, "frame": photo.view.frame}
        )
        for mark in photo.marks:
            x0, y0, x1, y1 = mark.box
            width, height = round(x1 - x0, 1), round(y1 - y0, 1)
            if min(width, height) > 1:  # edge-train refuses a sliver at the frame's edge
                annotations.append(
                    {"id": len(annotations) + 1, "image_id": number, "iscrowd": int(mark.crowd)}
                    | {"category_id": labels.index(mark.label) + 1, "area": round(width * height, 1)}
                    | {"bbox": [round(x0, 1), round(y0, 1), width, height]}
                    | {"attributes": {"state": mark.state} if mark.state else {}}
                )
    categories = [{"id": number, "name": label} for number, label in enumerate(labels, 1)]
    return {"images": images, "categories": categories, "annotations": annotations}
