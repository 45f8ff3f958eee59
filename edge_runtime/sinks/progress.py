"""progress.jsonl: which recordings a run has finished, so that it can be resumed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from edge_runtime.errors import OutputError
from edge_runtime.files import require_unused
from edge_runtime.handover.names import ASSETS, DETECTIONS, INPUTS, PROGRESS, SUMMARY
from edge_runtime.handover.reading import read_json, read_lines
from edge_runtime.handover.stored import read_summary
from edge_runtime.records import Input, Problem


class Begun(Struct, frozen=True, tag=True):
    """The first line."""

    recipe: dict[str, str | float | None]


class Finished(Struct, frozen=True, tag=True):
    """A recording is done. The counts and lengths are the whole run's."""

    sources: list[str]
    problems: list[Problem]
    notes: list[Problem]
    frames: int
    frames_detected: int
    seconds: float
    last_asset: int
    lengths: tuple[int, int] = (0, 0)  # of detections.jsonl and assets.jsonl, in bytes


_Line: Any = Begun | Finished
NOTHING_YET = Finished([], [], [], 0, 0, 0.0, 0)


@dataclass(frozen=True)
class Plan:
    """What a run of files is to do."""

    inputs: Sequence[Input]
    begun: Begun

    def finished_in(self, folder: Path) -> list[Finished] | None:
        """None for an unused folder. Any but an interrupted run of this plan is refused."""
        lines = list(read_lines(folder / PROGRESS, _Line))
        if not lines or not isinstance(begun := lines[0], Begun):
            require_unused(folder)
            return None
        finished = [line for line in lines if isinstance(line, Finished)]
        done = {source for line in finished for source in line.sources}
        stored = read_json(folder, INPUTS, list[Input]) or []
        is_complete = (folder / SUMMARY).exists() and read_summary(folder).complete  # it is written later
        if is_complete or done >= {item.source for item in stored}:
            raise _refusal(folder, "a finished run", "Choose another --out")
        if not _same_files(stored, self.inputs):
            raise _refusal(folder, "a run of other files", "Give those to resume it, or choose another --out")
        if changed := [name for name, value in begun.recipe.items() if self.begun.recipe.get(name) != value]:
            held = f"a run with another --{' and --'.join(changed)}"
            raise _refusal(folder, held, "Give the same to resume it, or choose another --out")
        lengths = finished[-1].lengths if finished else (0, 0)
        for name, length in zip((DETECTIONS, ASSETS), lengths, strict=True):
            if not (folder / name).is_file() or (folder / name).stat().st_size < length:
                raise _refusal(folder, f"a run that has lost a part of {name}", "Choose another --out")
        return finished


def _same_files(stored: Sequence[Input], given: Sequence[Input]) -> bool:
    """A file that could not be read has no fingerprint. A URL may give something else each time."""
    return [item.source for item in stored] == [item.source for item in given] and all(
        "://" not in old.path and old.fingerprint in (None, new.fingerprint)
        for old, new in zip(stored, given, strict=True)
    )


def _refusal(folder: Path, held: str, remedy: str) -> OutputError:
    return OutputError(f"{folder} holds {held}, and is never overwritten. {remedy}.")
