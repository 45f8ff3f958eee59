"""A run's records, in an order that leaves them whole wherever a crash cuts them."""

from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge_runtime.errors import OutputError
from edge_runtime.files import require_unused, sync_folder, write_atomically
from edge_runtime.handover.names import ASSETS, DETECTIONS, EVIDENCE, INPUTS, PROGRESS, SUMMARY
from edge_runtime.handover.stored import read_assets
from edge_runtime.records import Asset, Summary
from edge_runtime.sinks import evidence
from edge_runtime.sinks.growing import GrowingFile
from edge_runtime.sinks.progress import NOTHING_YET, Finished, Plan


class Journal:
    """Starts in an unused folder; or, if `resume`, goes back to the end of the last finished recording."""

    def __init__(self, folder: Path, plan: Plan | None, resume: bool) -> None:
        self.folder = folder
        self.finished: list[Finished] = []  # before the interruption
        self.earlier: list[Asset] = []  # their assets
        self._plan, self._progress = plan, None
        if not resume:
            require_unused(folder)
            folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            self.detections = opened.enter_context(closing(GrowingFile(folder / DETECTIONS, not resume)))
            try:
                self.detections.lock()
            except BlockingIOError:
                raise OutputError(f"Another run is writing to {folder}. Wait, or stop it first.") from None
            except OSError:
                pass  # some network file systems have no locks
            self.assets = opened.enter_context(closing(GrowingFile(folder / ASSETS, not resume)))
            (folder / EVIDENCE).mkdir(exist_ok=True)
            if plan:
                if resume:
                    self._go_back(plan)
                write_atomically(folder / INPUTS, msgspec.json.encode(plan.inputs))
                lines = msgspec.json.Encoder().encode_lines([plan.begun, *self.finished])
                write_atomically(folder / PROGRESS, lines)
                self._progress = opened.enter_context(closing(GrowingFile(folder / PROGRESS, new=False)))
            self._opened = opened.pop_all()

    def _go_back(self, plan: Plan) -> None:
        self.finished = plan.finished_in(self.folder) or []
        last = self.finished[-1] if self.finished else NOTHING_YET
        for lines, length in zip((self.detections, self.assets), last.lengths, strict=True):
            lines.cut(length)
        evidence.remove_after(self.folder, last.last_asset)
        self.earlier = read_assets(self.folder)

    def sync(self) -> None:
        self.detections.sync()
        self.assets.sync()
        sync_folder(self.folder / EVIDENCE)
        sync_folder(self.folder)

    def finish(self, recording: Finished) -> None:
        if self._progress:
            self.sync()
            self._progress.add([replace(recording, lengths=(self.detections.length, self.assets.length))])
            self._progress.sync()

    def write_summary(self, summary: Summary) -> None:
        content = msgspec.json.format(msgspec.json.encode(summary)) + b"\n"
        write_atomically(self.folder / SUMMARY, content)

    def close(self) -> None:
        self._opened.close()
