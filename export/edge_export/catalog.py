"""The models that can be trained and exported, by name."""

from dataclasses import replace

import msgspec

from edge_export.defaults import DEFAULTS
from edge_export.design import ALL, BOX, FROZEN, LIGHT, PAPER_DESIGN, Design
from edge_export.kind import ModelKind
from edge_export.papers import PAPERS
from edge_runtime.errors import BundleError


def model_kind(name: str, design: Design = PAPER_DESIGN) -> ModelKind:
    if name in DEFAULTS:
        return DEFAULTS[name]
    _require_known(name)
    kind = PAPERS[name].kind(design)
    # The papers' SGD recipes are tuned to their own backbones. A light model trains as the shipped ones do.
    return replace(kind, steps=2000, batch=max(kind.batch, 16), rate=1e-3, sgd=None) if design.light else kind


def checked_design(name: str, design: Design) -> Design:
    """The design that a user asked for, spelt in one way so that equal designs compare equal."""
    _require_known(name)
    given = design.choices()
    for field in given:
        takers = [n for n, paper in PAPERS.items() if field in ("backbone", "without", *paper.options)]
        if name not in takers:
            raise BundleError(f"{name} has no --{field}. Leave it out; it is for {', '.join(takers)}.")
    if not given:
        return design
    paper = PAPERS[name]
    for option, values, known in (
        ("backbone", [design.backbone] if design.backbone else [], (*paper.backbones, LIGHT, FROZEN)),
        ("without", design.without, (*paper.additions, ALL)),
    ):
        if unknown := [value for value in values if value not in known]:
            raise BundleError(
                f"{name} does not know --{option} {unknown[0]}. Choose from: {', '.join(known)}."
            )
    if design.levels and (not design.has("feedback") or not design.has(ALL)):
        raise BundleError(f"{name} without feedback has only one level. Leave out --levels.")
    return msgspec.structs.replace(
        design,
        backbone=None if design.backbone == paper.backbones[0] else design.backbone,
        crop=None if design.crop == BOX else design.crop,
        without=tuple(addition for addition in paper.additions if {addition, ALL} & set(design.without)),
    )


def _require_known(name: str) -> None:
    if name not in DEFAULTS and name not in PAPERS:
        raise BundleError(
            f"There is no model named {name!r}. Choose one of: {', '.join([*DEFAULTS, *PAPERS])}."
        )
