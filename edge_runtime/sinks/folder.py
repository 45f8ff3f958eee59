"""A run's folder while the run goes, written on a thread of its own."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from edge_runtime.handover.names import crop_name, frame_name
from edge_runtime.handover.stored import UNFINISHED
from edge_runtime.records import Asset, Summary
from edge_runtime.sinks import evidence
from edge_runtime.sinks.disk import EVIDENCE, RECORDS, Disk
from edge_runtime.sinks.journal import Journal
from edge_runtime.sinks.progress import Finished
from edge_runtime.sinks.sink import Change, Entry
from edge_runtime.sinks.table import AssetTable
from edge_runtime.threads import Behind
from edge_runtime.timing import Stopwatch

# What may wait for a slow disk in flight. Each picture holds a whole frame.
_MOST_PICTURES, _MOST_OF_DEFECTS, _MOST_ENTRIES = 24, 48, 20_000


class RunFolder:
    def __init__(
        self, journal: Journal, disk: Disk, summary: Callable[[], Summary], backlog: int, watch: Stopwatch
    ) -> None:
        self._journal, self._disk, self._summary, self._watch = journal, disk, summary, watch
        self._path, self._backlog = journal.folder, backlog if disk.waits else None
        self._table = AssetTable(self._path, journal.earlier)
        self._pictured: dict[int, Asset] = {}  # the records whose views are the evidence on disk
        self._unsaved: dict[int, Asset] = {}  # tried until they are, or a defect would be left as intact
        self._pictures_queued = self._pictures_done = 0  # each is counted by one thread
        self._thread = Behind("edge-write", self._keep_up)
        self._thread.put(self._keep_up)  # so that a killed run says it is incomplete

    def write(self, entry: Entry) -> None:
        if not self._disk.waits:
            if len(self._thread) > _MOST_ENTRIES and not entry.changes:
                self._disk.lost(RECORDS, "disk too slow")
                return
            entry = Entry(entry.result, [self._lightened(change) for change in entry.changes])
        self._pictures_queued += any(change.proof for change in entry.changes)
        self._thread.put(partial(self._store, entry), self._backlog)

    def finish(self, recording: Finished) -> None:
        def note() -> None:
            with self._disk.writing(RECORDS, self._path):
                self._journal.finish(recording)

        self._thread.put(note)

    def close(self) -> None:
        """Waits for what is still queued."""
        self._thread.close()
        self._save_assets()
        with self._disk.writing(RECORDS, self._path):
            self._journal.sync()

    def _lightened(self, change: Change) -> Change:
        most = _MOST_OF_DEFECTS if change.asset.faults else _MOST_PICTURES
        if change.proof and self._pictures_queued - self._pictures_done >= most:
            self._disk.lost(EVIDENCE, "disk too slow")
            return Change(change.asset, None)
        return change

    def _store(self, entry: Entry) -> None:
        with self._watch.stage("write"):
            self._unsaved.update((change.asset.asset, self._stored(change)) for change in entry.changes)
            self._pictures_done += any(change.proof for change in entry.changes)
            with self._disk.writing(RECORDS, self._path):
                self._journal.detections.add([entry.result])
            self._save_assets()

    def _save_assets(self) -> None:
        with self._disk.writing(RECORDS, self._path):
            self._journal.assets.add(assets := self._unsaved.values())
            self._unsaved = {}
            self._table.write(assets)

    def _stored(self, change: Change) -> Asset:
        """Saves the evidence. Where that fails, the record keeps the view of the older picture."""
        asset = change.asset
        if change.proof and self._disk.takes(EVIDENCE):
            with self._disk.writing(EVIDENCE, self._path):
                evidence.save(self._path, change.proof(), crop_name(asset.asset), frame_name(asset.asset))
                self._pictured[asset.asset] = asset
        shown = self._pictured.get(asset.asset, asset)
        if (shown.source, shown.frame) == (asset.source, asset.frame):
            return asset
        defects = [defect for defect in shown.defects if defect.kind in asset.faults]
        return replace(
            shown, state=asset.state, state_score=asset.state_score, faults=asset.faults, defects=defects
        )

    def _keep_up(self) -> None:
        self._disk.look(self._path)
        self._save_assets()
        with self._disk.writing(RECORDS, self._path):
            self._journal.sync()
            summary = self._summary()
            self._journal.write_summary(replace(summary, problems=[*summary.problems, UNFINISHED]))
