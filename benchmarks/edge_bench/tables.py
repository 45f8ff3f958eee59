"""A report as text."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from edge_bench.results import DECODE, Report, Round, Target, Timing

_NOT_STATED, _NOT_TIMED = "not stated", "not timed"
_FIGURES: dict[str, Callable[[Round], str | None]] = {
    "input": lambda it: it.input_size and f"{it.input_size[0]}x{it.input_size[1]}",
    "frames": lambda it: str(it.frames),
    "median ms": lambda it: number(it.median_ms),
    "p95 ms": lambda it: number(it.p95_ms),
    "objects": lambda it: number(it.objects),
    "W": lambda it: number(it.watts),
    "first s": lambda it: number(it.first_result_s),
    "all s": lambda it: number(it.process_s),
    "peak MB": lambda it: number(it.peak_mb),
}
_TRACKING = {
    "its assets that the default run finds": ("agreed_found", "agreed_assets"),
    "... with the same state": ("agreed_same", "agreed_assets"),
    "labelled strings found": ("found", "strings"),
    "... given more than one number": ("split", "found"),
    "missing caps reported": ("reported", "faulty"),
    "intact strings given a fault": ("alarms", "sound"),
    "insulators that match no label": ("stray",),
}


def number(value: float | None) -> str:
    """Three digits, and no exponent."""
    if value is None:
        return ""
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def machine_line(report: Report) -> str:
    machine = report.machine
    board = (
        f"{machine.jetson.model}, {machine.jetson.power_mode or 'unknown'} mode; " if machine.jetson else ""
    )
    others = {it.typical.device for it in report.timings if it.fps} - {None, machine.processor}
    return "; ".join([f"{board}{machine.processor}, {machine.cores} cores", *sorted(map(str, others))])


def tables(report: Report) -> Iterator[RenderableType]:
    machine = report.machine
    yield Text(f"{machine_line(report)}; {machine.system}; load {machine.load:.1f} at the start")
    yield Text(_versions(machine.versions))
    if report.models:
        yield from _section(
            "Models", _timings(report.models, ("input", "frames", "median ms", "p95 ms", "W"))
        )
    if report.claims:
        yield from _section("Published speeds", _claims(report))
    if report.peers:
        yield from _section("Peers", _peers(report))
    if report.workloads:
        yield from _section("Workloads", _workloads(report.workloads))
    if report.flights:
        yield from _section(
            "Test flights", _timings(report.flights, ("frames", "objects", "W", "first s", "peak MB"))
        )
    if report.tracking:
        yield from _section("Tracking", _tracking(report.tracking))
    if report.targets:
        yield from _section("Targets", _targets(report.targets))
    if report.notes:
        yield from _section("What was timed", map(Text, report.notes))


def _section(title: str, parts: Iterator[RenderableType]) -> Iterator[RenderableType]:
    yield Text(f"\n{title}", "bold")
    yield from parts


def _versions(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _table(rows: Sequence[Mapping[str, str | None]]) -> Table:
    """Without the columns that are empty throughout."""
    names = [
        name for name in dict.fromkeys(n for row in rows for n in row) if any(row.get(name) for row in rows)
    ]
    table = Table(
        *(Column(name, overflow="fold") for name in names), box=None, pad_edge=False, padding=(0, 1)
    )
    for row in rows:
        table.add_row(*(Text(row.get(name) or "") for name in names))
    return table


def _rate(timing: Timing) -> dict[str, str | None]:
    spread = None if timing.spread is None else f"{timing.spread:.0%}"
    return {"back end": timing.backend, "FPS": number(timing.fps) or "failed", "spread": spread}


def _figures(timing: Timing, names: Sequence[str]) -> dict[str, str | None]:
    return {name: _FIGURES[name](timing.typical) if timing.fps else None for name in names}


def _failures(timings: Sequence[Timing]) -> Iterator[RenderableType]:
    failed: dict[str, list[str]] = {}
    for it in timings:
        if it.failure:
            failed.setdefault(it.failure, []).append(" ".join(filter(None, (it.name, it.source, it.backend))))
    for failure, names in failed.items():
        yield Text(f"Failed: {', '.join(dict.fromkeys(names))}: {failure}", "yellow")


def _timings(timings: Sequence[Timing], figures: Sequence[str]) -> Iterator[RenderableType]:
    yield _table(
        [
            {"": it.name, "timed": it.job, "on": it.source, **_rate(it), **_figures(it, figures)}
            for it in timings
        ]
    )
    yield from _failures(timings)


def _claims(report: Report) -> Iterator[RenderableType]:
    yield _table(
        [
            {
                "": claim.model,
                "paper's FPS": str(claim.published_fps or _NOT_STATED),
                "paper's machine": claim.published_machine or _NOT_STATED,
                "our FPS, network": number(claim.network_fps) or _NOT_TIMED,
                "end to end": number(claim.end_to_end_fps),
                "our machine": claim.machine,
            }
            for claim in report.claims
        ]
    )
    if ratio := report.amssd_to_ssd:
        yield Text(
            f"amSSD / SSD: {ratio.published:.2f} in the paper, {number(ratio.ours) or _NOT_TIMED} here."
        )


def _peers(report: Report) -> Iterator[RenderableType]:
    yield from _timings(report.peers, ("input", "frames", "objects", "W"))
    trials = (f"{it.name} {it.backend} {number(it.fps) or 'failed'}" for it in report.peer_trials)
    yield Text(f"FPS in the trial of back ends: {', '.join(trials)}")
    yield from _failures(report.peer_trials)
    yield Text(f"The peers' versions: {_versions(report.peer_versions)}")


def _workloads(timings: Sequence[Timing]) -> Iterator[RenderableType]:
    limits = {it.source: it.fps for it in timings if it.job == DECODE}
    runs = [(it, limits.get(it.source)) for it in timings if it.job != DECODE]
    yield _table(
        [
            {
                "": it.source,
                **_rate(it),
                "decoding FPS": number(limit),
                "share": f"{it.fps / limit:.0%}" if it.fps and limit else None,
                **_figures(
                    it, ("frames", "objects", "median ms", "p95 ms", "W", "first s", "all s", "peak MB")
                ),
            }
            for it, limit in runs
        ]
    )
    yield from _failures(timings)
    yield Text("")
    yield _table(
        [
            {"ms per frame": it.source, **{stage: number(ms) for stage, ms in it.typical.stages_ms.items()}}
            for it, _ in runs
            if it.fps
        ]
    )


def _tracking(counts: Mapping[str, Mapping[str, int]]) -> Iterator[RenderableType]:
    yield _table(
        [
            {"": title, **{mode: "/".join(str(count[k]) for k in keys) for mode, count in counts.items()}}
            for title, keys in _TRACKING.items()
        ]
    )


def _targets(targets: Sequence[Target]) -> Iterator[RenderableType]:
    yield _table(
        [
            {
                "": it.measure,
                "target": f">= {it.at_least:g}"
                if it.at_least
                else f"<= {it.at_most:g}"
                if it.at_most
                else None,
                "measured": number(it.value),
                "verdict": {True: "met", False: "missed", None: None}[it.met],
                "against": it.against if it.value else f"not measured: use {it.against}",
            }
            for it in targets
        ]
    )
