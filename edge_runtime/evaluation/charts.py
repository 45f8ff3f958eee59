"""Precision-recall plots and confusion matrices, as SVG."""

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle

import numpy as np

from edge_runtime.evaluation.results import MISSED, NOTHING, POOLED, Plot
from edge_runtime.states import STATES

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#b8a900")
_SIDE, _LEFT, _TOP, _LEGEND = 280, 56, 36, 230
_CELL, _ROW, _NAMES = 92, 34, 150


def precision_recall(plots: Sequence[Plot]) -> str:
    """A panel per class and a curve per set, with a dot at the model's own threshold."""
    plots = [plot for plot in plots if any(curve.wanted for curve in plot.curves.values())]
    names = dict.fromkeys(name for plot in plots for name, curve in plot.curves.items() if curve.wanted)
    colours = dict(zip((name for name in names if name != POOLED), cycle(_COLOURS))) | {POOLED: "#000"}
    width, height = _LEFT + _SIDE + _LEGEND, _TOP + max(_SIDE + 50, 18 * len(names) + 30)
    panels = [
        svg_moved(i % 2 * width, i // 2 * height, _panel(plot, colours)) for i, plot in enumerate(plots)
    ]
    return svg_page(min(len(plots), 2) * width, -(-len(plots) // 2) * height, panels)


def _panel(plot: Plot, colours: Mapping[str, str]) -> str:
    parts = [svg_text(0, -14, plot.title, "start", 'font-weight="bold" font-size="15"')]
    for tick in np.linspace(0, 1, 6):
        at = tick * _SIDE
        parts.append(f'<path d="M{at:.0f} 0V{_SIDE}M0 {at:.0f}H{_SIDE}" stroke="#ddd"/>')
        parts += [svg_text(at, _SIDE + 16, f"{tick:.1f}"), svg_text(-6, _SIDE - at + 4, f"{tick:.1f}", "end")]
    parts.append(svg_text(_SIDE / 2, _SIDE + 34, "recall"))
    parts.append(svg_text(-_SIDE / 2, -36, "precision", extra='transform="rotate(-90)"'))
    parts.append(
        svg_text(_SIDE + 14, 10, f"set: AP (count); dot at {plot.threshold:g}", "start", 'fill="#666"')
    )
    curves = {name: curve for name, curve in plot.curves.items() if curve.wanted}
    if len(curves.keys() - {POOLED}) == 1:
        curves.pop(POOLED, None)
    for row, (name, curve) in enumerate(curves.items()):
        points = np.c_[curve.recall, 1 - curve.precision] * _SIDE
        corners = points[curve.hits | np.roll(curve.hits, -1)]  # between hits the curve only falls
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
        pen = f'stroke="{colours[name]}" stroke-width="{2.5 if name == POOLED else 1.4}"'
        parts.append(f'<polyline points="{line}" fill="none" {pen}/>')
        for x, y in points[curve.scores >= plot.threshold][-1:]:
            parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colours[name]}" stroke="#fff"/>')
        parts.append(f'<path d="M{_SIDE + 14} {26 + 18 * row}h16" {pen}/>')
        parts.append(
            svg_text(_SIDE + 36, 30 + 18 * row, f"{name}: {curve.area:.2f} ({curve.wanted})", "start")
        )
    return svg_moved(_LEFT, _TOP, "".join(parts))


def confusion_matrices(confusions: Mapping[str, Counter[tuple[str, str]]]) -> str:
    parts, width, top = [], 0, 0
    for title, counts in confusions.items():
        rows = sorted({true for true, _ in counts}, key=_place)
        columns = sorted({given for _, given in counts} | set(rows) - {NOTHING}, key=_place)
        parts.append(svg_moved(_NAMES, top + 64, _matrix(title, counts, rows, columns)))
        width, top = max(width, _NAMES + max(len(columns), 3) * _CELL + 20), top + 84 + len(rows) * _ROW
    return svg_page(width, top, parts)


def _matrix(title: str, counts: Counter[tuple[str, str]], rows: Sequence[str], columns: Sequence[str]) -> str:
    """Each cell is shaded by its share of the row."""
    heading = f"{title}: true (rows) and given (columns)"
    parts = [svg_text(12 - _NAMES, -38, heading, "start", 'font-weight="bold" font-size="15"')]
    parts += [svg_text((column + 0.5) * _CELL, -8, given) for column, given in enumerate(columns)]
    for row, true in enumerate(rows):
        total, y = sum(counts[true, given] for given in columns), row * _ROW
        parts.append(svg_text(-8, y + 21, true, "end"))
        for column, given in enumerate(columns):
            count, colour = counts[true, given], _COLOURS[0 if given == true else 5]
            shade = f'fill="{colour}" fill-opacity="{0.65 * count / total:.2f}" stroke="#ccc"'
            parts.append(f'<rect x="{column * _CELL}" y="{y}" width="{_CELL}" height="{_ROW}" {shade}/>')
            parts.append(svg_text((column + 0.5) * _CELL, y + 21, str(count or "")))
    return "".join(parts)


def _place(name: str) -> tuple[int, str]:
    last = (*STATES[:-2], *STATES[:-3:-1], NOTHING, MISSED)  # intact before unknown keeps the diagonal
    return last.index(name) if name in last else -1, name


def svg_text(x: float, y: float, text: str, anchor: str = "middle", extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {extra}>{escape(text)}</text>'


def svg_moved(x: int, y: int, content: str) -> str:
    return f'<g transform="translate({x} {y})">{content}</g>'


def svg_page(width: int, height: int, parts: Sequence[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        f'font-size="12"><rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>\n'
    )
