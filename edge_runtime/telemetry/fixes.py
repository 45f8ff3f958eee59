"""The one place where numbers from any source become a Position."""

import math

from edge_runtime.position import Position


def fix(
    lat: float,
    lon: float,
    rel_alt_m: float = math.nan,
    abs_alt_m: float = math.nan,
    heading_deg: float = math.nan,
    gimbal_pitch_deg: float = math.nan,
    gimbal_yaw_deg: float = math.nan,
) -> Position | None:
    """NaN is a value that is not known. None without a fix, for which receivers write 0, 0."""
    if not (abs(lat) <= 90 and abs(lon) <= 180) or max(abs(lat), abs(lon)) < 1e-3:
        return None
    return Position(
        round(lat, 7),
        round(lon, 7),
        _known(rel_alt_m, 3),
        _known(abs_alt_m, 3),
        _bearing(heading_deg),
        _known(gimbal_pitch_deg, 2),
        _bearing(gimbal_yaw_deg),
    )


def _known(value: float, digits: int) -> float | None:
    return round(value, digits) + 0.0 if math.isfinite(value) else None  # the sum drops the sign of -0.0


def _bearing(degrees: float) -> float | None:
    return round(degrees % 360, 2) % 360 if math.isfinite(degrees) else None
