"""The project's speed targets, and how the measurements compare with them."""

from collections.abc import Iterator, Sequence

from edge_bench.results import (
    DECODE,
    DEFAULT,
    DETECT,
    DETECT_640,
    EVERY_FRAME,
    KEY_FRAMES,
    TILES,
    WHOLE_JOB,
    Target,
    Timing,
    fastest,
)
from edge_bench.workloads import LARGE_PHOTOS, WORKLOADS

_MOST_TIME, _MOST_MEMORY = 11.0, 1.1  # for ten times the input


def targets(peers: Sequence[Timing], workloads: Sequence[Timing], flight: str) -> list[Target]:
    speeds = [
        ("Default run / peer's detection at its default 640", flight, DEFAULT, DETECT_640, 2.0),
        ("--every-frame / peer's detection, same input size", flight, EVERY_FRAME, DETECT, 2.0),
        ("--every-frame / peer's detection at its default 640", flight, EVERY_FRAME, DETECT_640, None),
        ("Default run / peer's whole job", flight, DEFAULT, WHOLE_JOB, 4.0),
        ("Default run / peer's whole job on key frames only", flight, DEFAULT, KEY_FRAMES, None),
        (f"Default run / bare decoding, {flight}", flight, DEFAULT, DECODE, 0.8),
        ("Default run / bare decoding, 4k", "4k", DEFAULT, DECODE, 0.8),
        ("Large photos / peer on the same tiles", LARGE_PHOTOS, DEFAULT, TILES, 2.0),
    ]
    return [*(_speed(peers or workloads, *speed) for speed in speeds), *_growth(workloads)]


def _find(timings: Sequence[Timing], source: str, job: str) -> Timing | None:
    return fastest(it for it in timings if (it.source, it.job) == (source, job))


def _speed(
    timings: Sequence[Timing], measure: str, source: str, job: str, rival_job: str, goal: float | None
) -> Target:
    ours, rival = _find(timings, source, job), _find(timings, source, rival_job)
    if not (ours and ours.fps and rival and rival.fps):
        return Target(measure, "--peers", None, at_least=goal)
    value = ours.fps / rival.fps
    met = None if goal is None else value >= goal
    return Target(measure, f"{rival.name}, {rival.backend}", round(value, 3), at_least=goal, met=met)


def _growth(timings: Sequence[Timing]) -> Iterator[Target]:
    for name, workload in WORKLOADS.items():
        if workload.tenth:
            whole, tenth = _find(timings, name, DEFAULT), _find(timings, workload.tenth, DEFAULT)
            for what, field, most in (
                ("time", "seconds", _MOST_TIME),
                ("peak memory", "peak_mb", _MOST_MEMORY),
            ):
                measure = f"Ten times the input, {workload.tenth}: {what}"
                large, small = (getattr(it.typical, field) if it else None for it in (whole, tenth))
                if large and small:
                    yield Target(
                        measure, workload.tenth, round(large / small, 3), None, most, large / small <= most
                    )
                else:
                    yield Target(measure, f"--workloads {name}", None, at_most=most)
