"""Where the aircraft was."""

from msgspec import Struct


class Position(Struct, frozen=True, omit_defaults=True):
    """WGS 84 degrees, south and west negative. Bearings run clockwise from north, 0 to 360."""

    lat: float
    lon: float
    rel_alt_m: float | None  # above take-off
    abs_alt_m: float | None = None
    heading_deg: float | None = None  # of the aircraft
    gimbal_pitch_deg: float | None = None  # 0 is level, -90 straight down
    gimbal_yaw_deg: float | None = None  # the camera's bearing
