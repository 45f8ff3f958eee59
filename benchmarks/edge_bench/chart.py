"""A report's rates as bars, in SVG."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edge_bench.results import DECODE, OURS, Report, Timing
from edge_bench.tables import machine_line, number
from edge_runtime.evaluation.charts import svg_moved, svg_page, svg_text

_MARGIN, _BARS, _VALUE, _ROW = 16, 420, 60, 19
_LETTER = 6.6  # about the width of one
_OUR_COLOUR, _THEIR_COLOUR, _LIMIT_COLOUR = "#0072b2", "#e69f00", "#999999"


@dataclass(frozen=True)
class _Bar:
    label: str
    fps: float
    colour: str
    rounds: Sequence[float] = ()


def chart(report: Report) -> str:
    panels = [(title, bars) for title, bars in _panels(report) if bars]
    longest = max((len(bar.label) for _, bars in panels for bar in bars), default=0)
    left, top = _MARGIN + round(_LETTER * longest) + 8, 80
    heading = machine_line(report)
    parts = [
        svg_text(_MARGIN, 26, heading, "start", 'font-weight="bold" font-size="15"'),
        svg_text(
            _MARGIN,
            45,
            "Frames or photos a second. Each panel has its own scale; lines span the rounds.",
            "start",
            'fill="#666"',
        ),
    ]
    for title, bars in panels:
        parts.append(svg_text(_MARGIN, top, title, "start", 'font-weight="bold" font-size="13"'))
        scale = _BARS / max(max([bar.fps, *bar.rounds]) for bar in bars)
        parts += [svg_moved(left, top + 10 + row * _ROW, _bar(bar, scale)) for row, bar in enumerate(bars)]
        top += 38 + len(bars) * _ROW
    return svg_page(max(left + _BARS + _VALUE, 2 * _MARGIN + 9 * len(heading)), top - 10, parts)


def _bar(bar: _Bar, scale: float) -> str:
    low, high = (scale * extreme([bar.fps, *bar.rounds]) for extreme in (min, max))
    return (
        svg_text(-8, 11, bar.label, "end")
        + f'<rect width="{max(bar.fps * scale, 1):.1f}" height="14" fill="{bar.colour}"/>'
        + f'<path d="M{low:.1f} 7H{high:.1f}" stroke="#000"/>'
        + svg_text(high + 6, 11, number(bar.fps), "start")
    )


def _panels(report: Report) -> Iterator[tuple[str, list[_Bar]]]:
    models = [it for it in report.models if it.fps]
    yield "Networks alone", [_timed(it, it.name, it.backend) for it in models if not it.source]
    yield "End to end", [_timed(it, it.name, it.job, it.backend) for it in models if it.source]
    yield "As published, on other machines", list(_claimed(report))
    peers = [it for it in report.peers if it.fps]
    for source in dict.fromkeys(it.source for it in peers):
        yield f"Peers and limit: {source}", [_rival(it) for it in peers if it.source == source]
    workloads = [it for it in report.workloads if it.fps]
    yield "Workloads", [_timed(it, it.source, it.name) for it in workloads]
    yield "Test flights", [_timed(it, it.job) for it in report.flights if it.fps]


def _claimed(report: Report) -> Iterator[_Bar]:
    for claim in report.claims:
        if claim.published_fps:
            yield _Bar(
                f"{claim.model}, its paper, {claim.published_machine}", claim.published_fps, _THEIR_COLOUR
            )
            if claim.network_fps:
                yield _Bar(f"{claim.model}, ours, this machine", claim.network_fps, _OUR_COLOUR)


def _rival(timing: Timing) -> _Bar:
    if timing.job == DECODE:
        return _timed(timing, timing.name)
    bar = _timed(timing, timing.name, timing.job)
    return bar if timing.name == OURS else _Bar(bar.label, bar.fps, _THEIR_COLOUR, bar.rounds)


def _timed(timing: Timing, *label: str) -> _Bar:
    colour = _LIMIT_COLOUR if timing.job == DECODE else _OUR_COLOUR
    return _Bar(", ".join(label), timing.fps or 0, colour, [it.fps for it in timing.rounds])
