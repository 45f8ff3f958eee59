"""The far end of a link, on loopback or a pseudo-terminal."""

import os
import socket
from contextlib import suppress

import pytest

mavlink = pytest.importorskip("pymavlink.dialects.v20.ardupilotmega", reason="needs the mavlink extra")


def bound(kind=socket.SOCK_DGRAM, port=0):
    opened = socket.socket(socket.AF_INET, kind)
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
    opened.bind(("127.0.0.1", port))
    opened.settimeout(30)
    return opened


def free_port():
    with bound() as opened:
        return opened.getsockname()[1]


class FarEnd:
    """`end` is a connected socket or a terminal, which this owns."""

    def __init__(self, end, system=7, version_1=False):
        self._end, self._version_1 = end, version_1
        self._codec = mavlink.MAVLink(self, system, 1)
        self._messages = []
        os.set_blocking(end.fileno(), False)

    @classmethod
    def answering(cls, listener, **settings):
        listener.connect(listener.recvfrom(999, socket.MSG_PEEK)[1])
        return cls(listener, **settings)

    def write(self, content):
        with suppress(ConnectionRefusedError):  # the link has closed
            os.write(self._end.fileno(), content)

    def fly(self, lat=47.5, lon=8.25):
        self._codec.heartbeat_send(2, 3, 0, 0, 4, force_mavlink1=self._version_1)
        fields = (1000, round(lat * 1e7), round(lon * 1e7), 500_000, 30_000, 0, 0, 0, 9000)
        self._codec.global_position_int_send(*fields, force_mavlink1=self._version_1)

    def heard(self, kind=None):
        with suppress(OSError):
            while content := os.read(self._end.fileno(), 4096):
                self._messages += self._codec.parse_buffer(content) or []
        return [message for message in self._messages if kind in (None, message.get_type())]

    def texts(self):
        return [message.text for message in self.heard("STATUSTEXT")]

    def close(self):
        self._end.close()
