"""One run, from its first frame to its report."""

import logging
import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.files import new_run_folder
from edge_runtime.handover import Settings, publish
from edge_runtime.handover.carry import carry_reviews
from edge_runtime.handover.wording import tower_warnings
from edge_runtime.live.feed import LiveFeed
from edge_runtime.records import FrameResult
from edge_runtime.sinks.disk import RECORDS, REPORT, Disk, FlightDisk
from edge_runtime.sinks.folder import RunFolder
from edge_runtime.sinks.journal import Journal
from edge_runtime.sinks.progress import Finished, Plan
from edge_runtime.sinks.sink import Sink
from edge_runtime.sources.feed import Feed
from edge_runtime.station import Station
from edge_runtime.tally import Tally
from edge_runtime.work import Work

_FRAMES_BEHIND, _PHOTOS_BEHIND = 5, 2  # that wait to be written
_STOPPED = "The run was stopped before the end of its input."
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    """Where a run is stored, and what with."""

    folder: Path
    is_parent: bool  # the run gets a new folder in it
    resume: bool
    plan: Plan | None
    settings: Settings
    reviews: Sequence[Path]
    save_video: bool


class Run:
    def __init__(
        self,
        feed: Feed | LiveFeed,
        work: Work,
        station: Station,
        output: Output | None,
        stop: threading.Event,
        startup_s: float,
    ) -> None:
        self._feed, self._work, self._station, self._output, self._stop = feed, work, station, output, stop
        self._disk = FlightDisk(feed.name, station.warn) if isinstance(feed, LiveFeed) else Disk()
        self.tally = Tally(feed, work, self._disk, startup_s)
        self.journal: Journal | None = None
        self._folder: RunFolder | None = None
        self._sinks: list[Sink] = [station]
        recordings = feed.recordings if isinstance(feed, Feed) else []
        names = ([part.name for part in recording.parts] for recording in recordings)
        self._sources = {name: sources for sources in names for name in sources}  # of each one's recording
        self._reading: list[str] | None = None

    def results(self) -> Generator[FrameResult, None, None]:
        tally, read_out = self.tally, False
        tally.start()
        try:
            with ExitStack() as running:
                running.enter_context(closing(tally.meter)).start()
                yield from self._follow(running)
            tally.ended = read_out = True
        except (GeneratorExit, KeyboardInterrupt, InterruptedError) as stop:
            tally.ended = isinstance(self._feed, LiveFeed)  # a camera has no other end
            if not tally.ended:
                tally.stopped(_STOPPED)
            if not isinstance(stop, InterruptedError):
                raise
        except Exception as error:
            tally.stopped(str(error))
            raise
        finally:
            tally.tick()
            if self.journal and self._output:
                with closing(self.journal):
                    if read_out:
                        tally.detector_fps = self._work.detector_fps()
                    self._hand_over(self.journal, self._output)

    def _follow(self, running: ExitStack) -> Generator[FrameResult, None, None]:
        unopened = self._output
        if unopened and unopened.resume:
            self._open(unopened, running)
            unopened = None
        self._station.start()
        for entry, step in running.enter_context(closing(self._work.entries(self.tally.last_asset + 1))):
            if unopened:  # only now, so that input which cannot be read leaves no folder
                self._open(unopened, running)
                unopened = None
            if (sources := self._sources.get(entry.result.source)) is not self._reading:
                if self._folder and (recording := self._finished()):
                    self._folder.finish(recording)
                self._reading = sources
            if step:
                for sink in self._sinks:
                    sink.write(step)
            if self._folder:
                self._folder.write(entry)
            self.tally.count(entry)
            yield entry.result
            if self._stop.is_set():
                raise InterruptedError

    def _finished(self) -> Finished | None:
        if self._reading and isinstance(self._feed, Feed):
            return self.tally.finished(self._feed, self._reading)
        return None

    def _open(self, output: Output, running: ExitStack) -> None:
        with self._disk.writing(RECORDS, output.folder):
            path = new_run_folder(output.folder) if output.is_parent else output.folder
            journal = self.journal = Journal(path, output.plan, output.resume)
            output.settings.save(path)
            if output.resume and isinstance(self._feed, Feed):
                self.tally.resume(journal.finished, journal.earlier)
                self._feed.skip({source for recording in journal.finished for source in recording.sources})
                _log.info("Resuming %s: %d recording(s) are done.", path, len(journal.finished))
            behind, watch = _PHOTOS_BEHIND if self._feed.has_photos else _FRAMES_BEHIND, self._work.watch
            folder = RunFolder(journal, self._disk, self.tally.summary, behind, watch)
            self._folder = running.enter_context(closing(folder))
            if output.save_video:
                from edge_runtime.sinks.recorder import Recorder  # all else works without PyAV

                self._sinks.append(running.enter_context(closing(Recorder(path, self._disk, behind, watch))))

    def _hand_over(self, journal: Journal, output: Output) -> None:
        tally = self.tally
        with self._disk.writing(RECORDS, journal.folder):
            journal.write_summary(tally.summary())
            # A last file that failed may have been on a card that was pulled, so it is tried again.
            if tally.ended and (last := self._finished()) and not last.problems:
                journal.finish(last)
        with self._disk.writing(REPORT, journal.folder):
            try:
                carry_reviews(journal.folder, output.reviews)
            finally:
                for warning in tower_warnings(publish(journal.folder)):
                    _log.warning("%s", warning)
