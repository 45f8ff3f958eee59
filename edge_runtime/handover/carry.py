"""Brings people's decisions from other runs of the same input.

Lines are copied as they are, so each keeps its id and none is taken twice. Which asset one applies to,
if any, is worked out whenever the run is read: see standing.py.
"""

import logging
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from edge_runtime.errors import EdgeError
from edge_runtime.files import write_atomically
from edge_runtime.handover.decisions import (
    Decision,
    append_decisions,
    evidence_names,
    in_force,
    read_decisions,
)
from edge_runtime.handover.names import INPUTS, REVIEWS
from edge_runtime.handover.reading import inside, read_json
from edge_runtime.handover.standing import is_kept
from edge_runtime.handover.stored import read_summary
from edge_runtime.records import Input

_log = logging.getLogger(__name__)


def carry_reviews(folder: Path, earlier: Sequence[Path] = ()) -> int:
    """From the `earlier` runs, and from those beside `folder`. Gives how many decisions came into force."""
    wanted, carried = _fingerprints(folder), 0
    for run in earlier:
        read_summary(run)
        if not (found := _about(run, wanted)):
            _log.warning("%s has no decisions about these files, as told by their content.", run)
        carried += _take(folder, run, found)
    for run in _siblings(folder.resolve()) if wanted else ():
        try:
            shares_input = (run / REVIEWS).is_file() and not wanted.isdisjoint(_fingerprints(run))
            found = _about(run, wanted) if shares_input else []
        except PermissionError:  # somebody else's
            continue
        except (EdgeError, OSError) as error:
            _log.warning("No decisions were taken from %s: %s", run, error)
            continue
        carried += _take(folder, run, found)
    return carried


def _fingerprints(run: Path) -> set[str]:
    return {item.fingerprint for item in read_json(run, INPUTS, list[Input]) or () if item.fingerprint}


def _about(run: Path, fingerprints: Collection[str]) -> list[Decision]:
    return [decision for decision in read_decisions(run) if decision.fingerprint in fingerprints]


def _siblings(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        # In a folder like /tmp, anybody could leave decisions that hide a defect.
        is_public, owner = folder.parent.stat().st_mode & stat.S_ISVTX, folder.stat().st_uid
        for run in sorted(folder.parent.iterdir()):
            with suppress(OSError):
                if run != folder and not (is_public and run.lstat().st_uid != owner):
                    yield run


def _take(folder: Path, run: Path, decisions: Sequence[Decision]) -> int:
    known = {decision.id for decision in read_decisions(folder)} if decisions else set()
    if not (new := [decision for decision in decisions if decision.id not in known]):
        return 0
    for decision in filter(is_kept, new):
        for name in evidence_names(decision):
            with suppress(PermissionError):  # edge-review cuts it from the source again
                if picture := inside(run, name):
                    write_atomically(folder / name, picture.read_bytes(), sync=False)
    append_decisions(folder, new)
    if count := len(in_force(new)):
        _log.info("Carried over %d decision(s) from %s.", count, run)
    return count
