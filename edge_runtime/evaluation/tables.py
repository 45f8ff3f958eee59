"""An evaluation as text, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from edge_runtime.evaluation.results import Evaluation


@dataclass(frozen=True)
class TextTable:
    title: str
    columns: list[str]
    rows: list[list[str]]


def tables(result: Evaluation) -> list[TextTable]:
    models = " with ".join(filter(None, (result.model, result.classifier)))
    how = "end to end" if result.classifier else "along true axes"
    titled: dict[str, Sequence[msgspec.Struct]] = {
        f"{models} on {result.backend} {result.precision}, {result.device}": result.scores,
        "Classes, pooled over the sets that label them": result.classes,
        f"Balanced accuracy per string, {how}": result.faults,
        "Intact strings called broken or flashover, where those are not labelled": result.false_alarms,
        "Photos without an insulator that get one": result.empty_photos,
    }
    return [
        TextTable(
            title,
            [name.replace("_", " ") for name in rows[0].__struct_fields__],
            [[cell(value) for value in msgspec.structs.astuple(row)] for row in rows],
        )
        for title, rows in titled.items()
        if rows
    ]


def cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.3f}"
    return str(value)


def as_json(result: Evaluation) -> str:
    return msgspec.json.format(msgspec.json.encode(result).decode())
