"""The choices that shape a published model. A checkpoint stores them."""

from msgspec import Struct

LIGHT = "light"  # the backbone that every model takes
ALL = "all"  # every addition of a paper


class Design(Struct, frozen=True):
    """None is the paper's choice."""

    backbone: str | None = None
    without: tuple[str, ...] = ()  # the paper's additions that are switched off
    proposals: int | None = None  # regions that a two-stage detector judges
    levels: int | None = None  # depths that mrmsrn may try

    @property
    def light(self) -> bool:
        return self.backbone == LIGHT

    def has(self, addition: str) -> bool:
        return addition not in self.without

    def as_trained(self) -> "Design":
        """Without the numbers that are chosen at export."""
        return Design(self.backbone, self.without)


PAPER_DESIGN = Design()
