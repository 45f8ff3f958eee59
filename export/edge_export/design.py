"""The choices that shape a published model. A checkpoint stores them."""

from typing import Any

from msgspec import Struct, structs

LIGHT = "light"  # the backbone that every model takes
FROZEN = "frozen"  # the same, with its weights left as they start
ALL = "all"  # every addition of a paper
BOX, STRIP = "box", "strip"  # what mrmsrn sees of a string, named as in a manifest


class Design(Struct, frozen=True):
    """None is the paper's choice."""

    backbone: str | None = None
    without: tuple[str, ...] = ()  # the paper's additions that are switched off
    proposals: int | None = None  # regions that a two-stage detector judges
    levels: int | None = None  # depths that mrmsrn may try
    size: tuple[int, int] | None = None  # of a two-stage detector's input
    crop: str | None = None  # STRIP: mrmsrn reads the straightened string, not its box

    @property
    def light(self) -> bool:
        return self.backbone in (LIGHT, FROZEN)

    @property
    def on_strips(self) -> bool:
        return self.crop == STRIP

    def has(self, addition: str) -> bool:
        return addition not in self.without

    def choices(self) -> dict[str, Any]:
        return {field: value for field, value in structs.asdict(self).items() if value}

    def overridden(self, wish: "Design") -> "Design":
        return structs.replace(self, **wish.choices())


PAPER_DESIGN = Design()
