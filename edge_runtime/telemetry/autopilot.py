"""Where the vehicle is, from its MAVLink messages, whether they are live or from a log."""

import math
from typing import Any

from edge_runtime.position import Position
from edge_runtime.telemetry.fixes import fix

MESSAGES = (  # all that `hear` acts on
    "HEARTBEAT",
    "GPS_RAW_INT",
    "GPS2_RAW",
    "GLOBAL_POSITION_INT",
    "GIMBAL_DEVICE_ATTITUDE_STATUS",
    "MOUNT_ORIENTATION",
    "MOUNT_STATUS",
)
_AUTOPILOT_COMPONENT, _NO_AUTOPILOT = 1, 8
_NOT_VEHICLES = (5, 6)  # an antenna tracker and a ground station, which have positions of their own
_NO_FIX, _UNKNOWN_HEADING = 1, 65535  # a fix type of 0 is a receiver that has fallen silent
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64
_GIMBAL_HOLDS_MS, _COASTS_MS = 3000, 5000


class Autopilot:
    """The vehicle is the first autopilot that is heard. Other systems on the link are ignored."""

    def __init__(self) -> None:
        self.position: Position | None = None
        self.system: int | None = None
        self._component: int | None = None
        self._bystanders: set[int] = set()
        self._fix_types: dict[str, int] = {}  # of each receiver
        self._fixed_ms = -math.inf  # when one last had a fix, on the vehicle's clock
        self._gimbal: tuple[float, float, bool] | None = None  # pitch, yaw, and whether that is from north
        self._gimbal_kind = ""
        self._gimbal_ms: int | None = None  # on the vehicle's clock, from the position that followed it

    def hear(self, message: Any) -> bool:
        """Takes a pymavlink message. True if it renewed the position, or said that there is none."""
        kind = message.get_type()
        if kind not in MESSAGES or not self._is_vehicles(kind, message):
            return False
        if kind in ("GPS_RAW_INT", "GPS2_RAW"):
            self._fix_types[kind] = message.fix_type
        elif kind == "GLOBAL_POSITION_INT":
            if message.get_srcComponent() == self._component:
                self.position = self._position(message)
                return True
        elif kind != "HEARTBEAT":
            self._hear_gimbal(kind, message)
        return False

    def _is_vehicles(self, kind: str, message: Any) -> bool:
        source = message.get_srcSystem(), message.get_srcComponent()
        if kind == "HEARTBEAT" and message.type in _NOT_VEHICLES and source[1] == _AUTOPILOT_COMPONENT:
            self._bystanders.add(source[0])
            if source[0] == self.system:  # its position came before its heartbeat
                self.system, self.position, self._fix_types = None, None, {}
        if self.system is None and source[0] not in self._bystanders:
            if kind == "HEARTBEAT":
                flies = message.autopilot != _NO_AUTOPILOT and message.type not in _NOT_VEHICLES
            else:
                flies = source[1] == _AUTOPILOT_COMPONENT
            if flies:
                self.system, self._component = source
        return bool(source[0] == self.system)

    def _hear_gimbal(self, kind: str, message: Any) -> None:
        if self._gimbal and MESSAGES.index(kind) > MESSAGES.index(self._gimbal_kind):
            return  # an older form of what is already heard
        if kind == "MOUNT_STATUS":
            is_fitted = (
                message.pointing_a or message.pointing_b or message.pointing_c
            )  # it is sent even if not
            self._gimbal = (message.pointing_a / 100, message.pointing_c / 100, False) if is_fitted else None
        elif kind == "MOUNT_ORIENTATION":
            absolute = getattr(message, "yaw_absolute", 0.0)  # an extension, so 0 where it is not sent
            from_north = absolute != 0 and math.isfinite(absolute)
            self._gimbal = message.pitch, absolute if from_north else message.yaw, from_north
        else:
            stated = message.flags & (_YAW_IN_VEHICLE_FRAME | _YAW_IN_EARTH_FRAME)
            from_north = stated == _YAW_IN_EARTH_FRAME if stated else bool(message.flags & _YAW_LOCK)
            self._gimbal = *_pitch_and_yaw(*message.q), from_north
        self._gimbal_kind, self._gimbal_ms = kind, None

    def _position(self, message: Any) -> Position | None:
        if self._gimbal_ms is None:
            self._gimbal_ms = message.time_boot_ms
        if abs(message.time_boot_ms - self._gimbal_ms) > _GIMBAL_HOLDS_MS:
            self._gimbal = None
        best = max(self._fix_types.values(), default=None)
        if best is None or best > _NO_FIX:
            self._fixed_ms = message.time_boot_ms
        elif best == _NO_FIX or abs(message.time_boot_ms - self._fixed_ms) > _COASTS_MS:
            return None  # the autopilot's estimate drifts, or stands still
        heading = math.nan if message.hdg == _UNKNOWN_HEADING else message.hdg / 100
        pitch, yaw, from_north = self._gimbal or (math.nan, math.nan, True)
        return fix(
            message.lat / 1e7,
            message.lon / 1e7,
            message.relative_alt / 1000,
            message.alt / 1000,
            heading,
            pitch,
            yaw if from_north else yaw + heading,
        )


def _pitch_and_yaw(w: float, x: float, y: float, z: float) -> tuple[float, float]:
    """Degrees, of the axis that a quaternion turns forward into: north, east, down."""
    north, east, down = w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)
    level = math.hypot(north, east)
    if not level and not down:
        return math.nan, math.nan
    yaw = math.atan2(east, north) if level > 1e-3 else 2 * math.atan2(z, w)  # straight down or up
    return math.degrees(math.atan2(-down, level)), math.degrees(yaw)
