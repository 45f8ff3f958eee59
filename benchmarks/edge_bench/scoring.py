"""Compares a run's assets with another run's, and with a test flight's true tracks."""

from collections import Counter, defaultdict
from pathlib import Path

import msgspec
import numpy as np

from edge_bench.clips import Flight
from edge_bench.encoding import FPS
from edge_runtime.datasets.labels import Annotation
from edge_runtime.detections import Floats, areas, clipped, iou
from edge_runtime.records import FrameResult
from edge_runtime.states import FAULTS, INSULATOR, INTACT

_SAME_IOU = 0.4


def read_results(run: Path) -> list[FrameResult]:
    return msgspec.json.Decoder(FrameResult).decode_lines((run / "detections.jsonl").read_bytes())


def _boxes(result: FrameResult) -> Floats:
    return np.array([item.box for item in result.objects], np.float32).reshape(-1, 4)


def _final_states(results: list[FrameResult]) -> dict[int, tuple[str, str | None]]:
    return {item.asset: (item.label, item.state) for result in results for item in result.objects}


def agreement(results: list[FrameResult], reference: list[FrameResult]) -> Counter[str]:
    """Of the reference's `assets`: how many the run `found`, and how many it gave the `same` state."""
    together: Counter[tuple[int, int]] = Counter()
    for ours, theirs in zip(results, reference, strict=True):
        for row, column in np.argwhere(iou(_boxes(theirs), _boxes(ours)) >= _SAME_IOU):
            if theirs.objects[row].label == ours.objects[column].label:
                together[theirs.objects[row].asset, ours.objects[column].asset] += 1
    twins: dict[int, int] = {}
    for (wanted, found), _ in together.most_common():
        if wanted not in twins and found not in twins.values():
            twins[wanted] = found
    states, wanted_states = _final_states(results), _final_states(reference)
    same = sum(states[found] == wanted_states[wanted] for wanted, found in twins.items())
    return Counter(assets=len(wanted_states), found=len(twins), same=same)


def against_truth(results: list[FrameResult], flight: Flight) -> Counter[str]:
    """Of the labelled `strings` that are at least half in view for a second: how many are `found`, and
    `split` into several assets; how many have a missing cap (`faulty`), and how many of those are `reported`.
    """
    in_view: Counter[Annotation] = Counter()
    votes: dict[int, Counter[Annotation]] = defaultdict(Counter)
    for result, (photo, matrix) in zip(results, flight.shots(), strict=True):
        strings = photo.of(INSULATOR)
        corners = np.array([s.box for s in strings]).reshape(-1, 2, 2) @ matrix[:, :2].T + matrix[:, 2]
        whole = corners.reshape(-1, 4).astype(np.float32)
        visible = clipped(whole, flight.size)
        in_view.update(
            s for s, shown in zip(strings, areas(visible) >= areas(whole) / 2, strict=True) if shown
        )
        for item, overlap in zip(result.objects, iou(_boxes(result), visible), strict=True):
            if item.label == INSULATOR and overlap.max(initial=0) >= _SAME_IOU:
                votes[item.asset][strings[overlap.argmax()]] += 1
    states = _final_states(results)
    assets: dict[Annotation, list[str | None]] = defaultdict(list)
    for asset, vote in votes.items():
        assets[vote.most_common(1)[0][0]].append(states[asset][1])
    strings = [string for string, frames in in_view.items() if frames >= FPS]
    faulty, sound = ([s for s in strings if s.state == state] for state in ("missing_cap", INTACT))
    return Counter(
        strings=len(strings),
        found=sum(bool(assets[s]) for s in strings),
        split=sum(len(assets[s]) > 1 for s in strings),
        faulty=len(faulty),
        reported=sum("missing_cap" in assets[s] for s in faulty),
        sound=len(sound),
        alarms=sum(not set(assets[s]).isdisjoint(FAULTS) for s in sound),
        stray=sum(label == INSULATOR and asset not in votes for asset, (label, _) in states.items()),
    )
