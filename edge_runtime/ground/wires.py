"""The bytes of a MAVLink link, over UDP, TCP or a serial port. Nothing here waits for the far end.

pymavlink's own connections are not used: they print, sleep while they retry, change the environment when
they hear MAVLink 2, and take some strings for a log to replay or a program to run.
"""

import re
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from edge_runtime.errors import TelemetryError
from edge_runtime.ground.address import Address, parse_address, udp_socket

_NETWORK = re.compile(r"(udpout|udpin|tcp):(?://)?(.*)|udp:(?!//)(.*)", re.IGNORECASE)
_SERIAL = re.compile(r"(?:serial:(?://)?)?(.+?)(?:[,:]([0-9]+))?")
_PORT_NAME = re.compile(r"/dev/.+|COM[0-9]+")
_BAUD, _BAUDS = 115_200, range(1200, 12_000_001)
_MOST_BYTES = 65_536
_MOST_PEERS = 4
_CONNECT_S, _WRITE_S = 1.0, 0.2


class Wire(Protocol):
    """Each method raises OSError once the far end has gone."""

    @property
    def has_peer(self) -> bool: ...

    def read(self) -> bytes:
        """Some of what has come, or nothing."""

    def write(self, packet: bytes) -> None: ...

    def close(self) -> None: ...


def opener(url: str) -> Callable[[], Wire]:
    if network := _NETWORK.fullmatch(url):
        if address := parse_address(network[2] or network[3] or ""):
            kinds: dict[str, Callable[[Address], Wire]] = {"udpout": _udp_out, "udpin": _UdpIn, "tcp": _tcp}
            return partial(kinds[(network[1] or "udpin").lower()], address)
    elif (
        (port := _SERIAL.fullmatch(url)) and _is_port(port[1]) and int((port[2] or str(_BAUD))[:9]) in _BAUDS
    ):
        return partial(_Serial, port[1], int(port[2] or _BAUD))
    raise TelemetryError(
        f"{url!r} is not a MAVLink link. Give udpout:HOST:PORT, udpin:ADDRESS:PORT, tcp:HOST:PORT, "
        "or a serial port and its baud rate, as in /dev/ttyTHS1,921600."
    )


def _is_port(name: str) -> bool:
    """One that is absent may be plugged in later."""
    with suppress(OSError):
        if Path(name).exists():
            return Path(name).is_char_device()
    return name.isprintable() and _PORT_NAME.fullmatch(name) is not None


class _Connected:
    has_peer = True

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected

    def read(self) -> bytes:
        try:
            content = self._socket.recv(_MOST_BYTES)
        except BlockingIOError:
            return b""
        if not content and self._socket.type == socket.SOCK_STREAM:
            raise ConnectionResetError(None, "the far end closed the connection")
        return content

    def write(self, packet: bytes) -> None:
        self._socket.sendall(packet)

    def close(self) -> None:
        self._socket.close()


def _tcp(address: Address) -> Wire:
    connected = socket.create_connection(address, _CONNECT_S)
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connected.setblocking(False)
    return _Connected(connected)


def _udp(address: Address, attach: Callable[[socket.socket, Any], None]) -> socket.socket:
    opened, resolved = udp_socket(address)
    try:
        attach(opened, resolved)
    except OSError:
        opened.close()
        raise
    return opened


def _udp_out(address: Address) -> Wire:
    """Connected, so that the system says when nobody listens there."""
    return _Connected(_udp(address, socket.socket.connect))


class _UdpIn:
    """Answers those that it heard last, such as an autopilot and a ground station."""

    def __init__(self, address: Address) -> None:
        self._socket = _udp(address, socket.socket.bind)
        self._peers: list[Any] = []

    @property
    def has_peer(self) -> bool:
        return bool(self._peers)

    def read(self) -> bytes:
        try:
            content, peer = self._socket.recvfrom(_MOST_BYTES)
        except BlockingIOError:
            return b""
        self._peers = [peer, *(other for other in self._peers if other != peer)][:_MOST_PEERS]
        return content

    def write(self, packet: bytes) -> None:
        self._socket.sendto(packet, self._peers[0])
        for peer in self._peers[1:]:
            with suppress(OSError):  # its network may have gone
                self._socket.sendto(packet, peer)

    def close(self) -> None:
        self._socket.close()


class _Serial:
    has_peer = True

    def __init__(self, name: str, baud: int) -> None:
        import serial

        try:
            self._port = serial.Serial(name, baud, timeout=0, write_timeout=_WRITE_S, exclusive=True)
        except OSError:
            raise
        except Exception as error:  # ValueError or termios.error: the driver refused the rate, or went away
            raise OSError(None, str(error)) from error

    def read(self) -> bytes:
        return bytes(self._port.read(_MOST_BYTES))

    def write(self, packet: bytes) -> None:
        self._port.write(packet)

    def close(self) -> None:
        self._port.close()
