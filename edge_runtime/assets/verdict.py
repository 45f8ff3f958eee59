"""One insulator's state, from its best few views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edge_runtime.assets.camera import Similarity
from edge_runtime.states import FAULTS, INTACT, UNKNOWN
from edge_runtime.vision.classifier import Reading

_BEST_VIEWS = 3
_POOR = 0.6  # of the best whole view's quality: a poorer view has no vote


@dataclass(frozen=True, eq=False)
class View:
    reading: Reading
    quality: float  # 0 to 1, from the string's size and clarity
    whole: bool  # False where the frame's edge cuts the string
    pose: Similarity  # its track's, at the time


@dataclass(frozen=True)
class Verdict:
    state: str
    score: float  # how sure the state is; 0 for unknown
    faults: dict[str, View]  # each fault found, gravest first, and the view that shows it best


NOT_JUDGED = Verdict(UNKNOWN, 0.0, {})


def judge(views: Sequence[View], thresholds: Mapping[str, float], doubts: Mapping[str, float]) -> Verdict:
    """A fault's score is the mean of its two highest among the good views, and both must suspect it.

    So views that hide a fault, or are too poor to show it, cannot vote it away; and a glint that
    only one of several good views shows leaves the string unknown rather than faulty.
    """
    voters = _good(views)
    if not voters:
        return NOT_JUDGED
    scores, faults, doubtful = {}, {}, False
    for fault in (fault for fault in FAULTS if fault in thresholds):
        top = _highest(voters, fault)
        scores[fault] = sum(view.reading.scores[fault] for view in top) / len(top)
        doubtful |= top[0].reading.scores[fault] >= thresholds[fault]
        doubtful |= fault in doubts and scores[fault] >= doubts[fault]
        seconded = top[-1].reading.scores[fault] >= doubts.get(fault, thresholds[fault] / 2)
        if seconded and scores[fault] >= thresholds[fault]:
            faults[fault] = top[0]
    if faults:
        gravest = next(iter(faults))
        return Verdict(gravest, round(scores[gravest], 3), faults)
    return NOT_JUDGED if doubtful else Verdict(INTACT, round(1 - max(scores.values()), 3), {})


def worth_keeping(views: Sequence[View]) -> list[View]:
    """The few views that can still decide a verdict."""
    voters = _good(views)
    keep = set(sorted(voters, key=lambda view: -view.quality)[:_BEST_VIEWS])
    keep.update(sorted((view for view in voters if view.whole), key=lambda view: -view.quality)[:1])
    for fault in voters[0].reading.scores if voters else ():
        keep.update(_highest(voters, fault))
    return [view for view in views if view in keep]


def _good(views: Sequence[View]) -> list[View]:
    clear = [view for view in views if view.reading.clear]
    # A close-up of one end says nothing about the other, so only whole views set the standard.
    standard = max((view.quality for view in clear if view.whole), default=0.0)
    return [view for view in clear if view.quality >= _POOR * standard]


def _highest(views: Sequence[View], fault: str) -> list[View]:
    return sorted(views, key=lambda view: -view.reading.scores[fault])[:2]
