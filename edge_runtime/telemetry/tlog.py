"""A ground station's log: MAVLink packets, each after the microsecond at which it was heard."""

import re
from collections.abc import Iterator
from typing import Any

from edge_runtime.errors import TelemetryError
from edge_runtime.telemetry.autopilot import MESSAGES, Autopilot
from edge_runtime.telemetry.timeline import Timeline, ends_of, in_order

_STAMP = 8  # bytes
_V1, _V2 = 0xFE, 0xFD
_MOST_DAMAGED = 100_000


def starts_as_log(content: bytes) -> bool:
    return len(content) > _STAMP and content[0] == 0 and content[_STAMP] in (_V1, _V2)


def log_timeline(content: bytes) -> Timeline:
    """Timed from the log's first packet. The errors leave the file's name to the caller."""
    if not starts_as_log(content):
        raise TelemetryError("it is not a MAVLink log with times. Give the ground station's .tlog file.")
    first_us = int.from_bytes(content[:_STAMP], "big")
    autopilot, times, positions = Autopilot(), [], []
    for stamp_us, message in _messages(content):
        if autopilot.hear(message):
            times.append((stamp_us - first_us) / 1e6)
            positions.append(autopilot.position)
    kept = in_order(times)
    times, positions = [times[index] for index in kept], [positions[index] for index in kept]
    if not any(positions):
        raise TelemetryError(
            "it holds no GLOBAL_POSITION_INT message with a GPS fix. Give the log of the flight itself."
        )
    return Timeline(times, ends_of(times, [0.0] * len(times)), positions)


def _messages(content: bytes) -> Iterator[tuple[int, Any]]:
    """Searches for the few kinds that matter, which also steps over damage. Their checksums confirm them."""
    try:
        from pymavlink.dialects.v20 import ardupilotmega as dialect
    except ImportError:
        raise TelemetryError('reading it needs pymavlink. Run: pip install ".[mavlink]"') from None
    kinds = [getattr(dialect, f"MAVLINK_MSG_ID_{name}") for name in MESSAGES]
    short = re.escape(bytes(kind for kind in kinds if kind < 256))
    long = b"|".join(re.escape(kind.to_bytes(3, "little")) for kind in kinds)
    starts = re.compile(b"\xfe(?=.{4}[%b])|\xfd(?=.[\0\1].{4}(?:%b))" % (short, long), re.DOTALL)
    decoder, end, damaged = dialect.MAVLink(None), 0, 0
    for found in starts.finditer(content):
        at = found.start()
        if at < end + _STAMP or content[at - _STAMP]:  # inside a packet, or not after a time
            continue
        length = content[at + 1] + (8 if content[at] == _V1 else 12 + 13 * content[at + 2])  # 13 sign it
        try:
            message = decoder.decode(bytearray(content[at : at + length]))
        except dialect.MAVError:
            if (damaged := damaged + 1) > _MOST_DAMAGED:
                raise TelemetryError(f"it has over {_MOST_DAMAGED:,} bad packets. Copy it again.") from None
            continue
        end = at + length
        yield int.from_bytes(content[at - _STAMP : at], "big"), message
