"""Options that edge-train and edge-export share."""

from typing import Annotated

from typer import Option

BackboneOption = Annotated[
    str | None,
    Option(
        help="For a published model: one of its paper's, light (MobileNetV4) or frozen (light, fixed).",
        show_default="the paper's",
    ),
]
WithoutOption = Annotated[
    str,
    Option(
        help="A paper's additions to switch off, between commas. `all` gives its baseline.",
        show_default=False,
    ),
]


def names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip().lower() for name in text.split(",") if name.strip()))
