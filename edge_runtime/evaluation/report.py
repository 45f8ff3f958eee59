"""The folder that `edge-eval --out` writes."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from edge_runtime.evaluation.charts import confusion_matrices, precision_recall
from edge_runtime.evaluation.results import Details, Evaluation
from edge_runtime.evaluation.sheet import draw_sheet, worst
from edge_runtime.evaluation.tables import TextTable, as_json, tables
from edge_runtime.files import write_atomically

PAGE = "evaluation.html"
_SHEETS = {"false": "False boxes", "missed": "Missed objects", "state": "Wrong states"}
_HEAD = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><title>Evaluation</title><style>'
    "body{font:15px sans-serif;margin:2em}img{max-width:100%}table{border-collapse:collapse}ol{columns:2}"
    "td,th{padding:.2em .8em;border-bottom:1px solid #ddd;text-align:left}</style>"
)


def write_report(out: Path, result: Evaluation, details: Details) -> None:
    page = [_HEAD, *map(_table, tables(result))]
    charts = {
        "precision-recall.svg": ("Precision and recall", precision_recall(details.plots)),
        "confusion.svg": ("Confusion", confusion_matrices(details.confusions)),
    }
    for name, (title, chart) in charts.items():
        _write(out / name, chart)
        page.append(f'<h2>{title}</h2><img src="{name}" alt="{title}">')
    for kind, title in _SHEETS.items():
        sheet = out / f"mistakes-{kind}.jpg"
        mistakes = [mistake for mistake in details.mistakes if mistake.kind == kind]
        if not (shown := worst(mistakes)):
            sheet.unlink(missing_ok=True)  # an earlier model's
            continue
        write_atomically(sheet, draw_sheet(shown), sync=False)
        page += [
            f"<h2>{title}: the worst {len(shown)} of {len(mistakes)}</h2>",
            f'<p>Labels are green; the model is magenta.</p><img src="{sheet.name}" alt="{title}">',
            f"<ol>{_each('li', (f'{m.caption}: {m.set}/{m.photo.path.name}' for m in shown))}</ol>",
        ]
    _write(out / "evaluation.json", as_json(result) + "\n")
    _write(out / PAGE, "\n".join(page) + "\n")


def _table(table: TextTable) -> str:
    rows = "".join(f"<tr>{_each('td', row)}</tr>" for row in table.rows)
    return f"{_each('h2', [table.title])}<table><tr>{_each('th', table.columns)}</tr>{rows}</table>"


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _write(path: Path, text: str) -> None:
    write_atomically(path, text.encode(errors="backslashreplace"), sync=False)
