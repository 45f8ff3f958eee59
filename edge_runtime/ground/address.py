"""HOST:PORT"""

import re
import socket
from typing import Any

Address = tuple[str, int]
_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*)):([0-9]{1,5})/?", re.ASCII)


def parse_address(text: str) -> Address | None:
    found = _ADDRESS.fullmatch(text)
    return (found[1] or found[2], int(found[3])) if found and 0 < int(found[3]) < 65536 else None


def udp_socket(address: Address) -> tuple[socket.socket, Any]:
    """A socket that never blocks, and the address as it takes it. Ground stations listen on IPv4 only."""
    family, _, _, _, resolved = min(
        socket.getaddrinfo(*address, type=socket.SOCK_DGRAM), key=lambda it: it[0]
    )
    opened = socket.socket(family, socket.SOCK_DGRAM)
    opened.setblocking(False)
    return opened, resolved
