"""What the user's `camera` means, and how to speak of it without its password."""

import os
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, unquote

from edge_runtime.errors import SourceError

# nvvidconv brings the frames out of the camera's own memory.
_CSI = (
    "nvarguscamerasrc sensor-id={} ! video/x-raw(memory:NVMM),width=1920,height=1080,framerate=30/1 "
    "! nvvidconv ! video/x-raw,format=I420"
)
_KINDS = "rtsp://, rtspu://, rtsps://, udp://:PORT, /dev/video0, 0, csi://0, gst:PIPELINE or env"
_LONGEST = 4096
_PORTS = {"rtsp": 554, "rtspu": 554, "rtsps": 322, "udp": 0}
_PLACE = re.compile(r"(?P<host>\[[\w:.%]+\]|[\w.-]*)(?::(?P<port>[0-9]{1,5}))?(?P<rest>[/?].*)?")
# Text that has plainly gone past the host: an IP address and a path, or a path and a parameter.
_PAST_HOST = re.compile(
    r"(?:.*@)?(?:(?:\d+(?:\.\d+){3}|\[.+\]|localhost)(?::\d+)?[/?]|[\w.-]+(?::\d+)?(?:/.*)?[/?&]\w+=)"
)
_PLAIN_PATH = re.compile(r"(?:/[^/?#;=@&:]*(?=[/?#;]|$))*")
# To the next link, as a password that lacks its quotes runs on through spaces.
_SECRET_PROPERTY = re.compile(
    r"""(?:(?:pw|pass\w*|token|key|secret|headers)\s*=|://(?=.*[@?]|\S*=))(?:"[^"]*"|'[^']*'|.)*?(?=\s!\s|$)""",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Address:
    kind: Literal["rtsp", "rtspu", "udp", "usb", "gst"]
    name: str  # holds no secret
    target: str = field(repr=False)  # for FFmpeg or GStreamer
    host: str = ""
    port: int = 0
    secret_words: frozenset[str] = field(default=frozenset(), repr=False)

    def scrubbed(self, text: str) -> str:
        """Word by word, since GStreamer quotes whichever piece of a pipeline it stumbled on."""
        return re.sub(r"\w+", lambda word: "***" if word[0] in self.secret_words else word[0], text)


def parse_address(camera: str) -> Address:
    camera = camera.strip()
    if named := re.fullmatch(r"env(?::(\w+))?", camera):
        variable = named[1] or "EDGE_RUN_CAMERA"
        camera = os.environ.get(variable, "").strip()
        if not camera:
            raise SourceError(f"The variable {variable} is empty. Set it to the camera's address.")
    if len(camera) > _LONGEST or not re.sub(r"\s", "", camera).isprintable():
        raise SourceError(f"The camera's address must be printable text of at most {_LONGEST} characters.")
    scheme, colon, rest = camera.partition(":")
    scheme = scheme.lower()
    if re.fullmatch(r"[0-9]{1,3}", camera):
        camera = f"/dev/video{int(camera)}"
    if camera.startswith("/dev/"):
        return Address("usb", camera, camera)
    if scheme == "csi" and re.fullmatch(r"//[0-9]{1,2}/?", rest):
        return Address("gst", f"csi://{int(rest.strip('/'))}", _CSI.format(int(rest.strip("/"))))
    if scheme == "gst" and (element := re.search(r"\w+", rest)):
        secrets = " ".join(_SECRET_PROPERTY.findall(rest))
        words = frozenset(re.findall(r"\w+", f"{secrets} {unquote(secrets)}"))
        return Address("gst", f"gst:{element[0]}", rest, secret_words=words)
    if scheme in _PORTS and rest.startswith("//"):
        return _network(scheme, rest[2:])
    shown = f"{scheme}://..." if colon and scheme.isalnum() and rest.startswith("//") else "That"
    raise SourceError(f"{shown} is not a kind of camera. Give {_KINDS}; files go with --video.")


def _network(scheme: str, text: str) -> Address:
    """People paste passwords unescaped, so the login ends at the last @ that a host can follow."""
    ends = [
        at.start()
        for at in re.finditer("@", text)
        if _PLACE.fullmatch(text, at.end()) and not _PAST_HOST.match(text, 0, at.start())
    ]
    login, place = (text[: ends[-1]], text[ends[-1] + 1 :]) if ends else ("", text)
    found = _PLACE.fullmatch(place)
    port = int(found["port"] or _PORTS[scheme]) if found else 0
    if not found or not 0 < port < 65536 or not (found["host"] or scheme == "udp"):
        example = "udp://:5600" if scheme == "udp" else f"{scheme}://USER:PASSWORD@HOST:PORT/PATH"
        raise SourceError(f"The camera's address has no valid host or port. Write it as {example}.")
    rest = found["rest"] or ""
    path = _PLAIN_PATH.match(rest)
    name = f"{scheme}://{place.removesuffix(rest)}{path[0] if path else ''}"
    login = ":".join(quote(part, safe="%") for part in login.split(":", 1)) + "@" * bool(login)
    host = found["host"].strip("[]")
    if scheme == "udp":
        return Address("udp", name, f"udp://{place}", host, port)
    if scheme == "rtspu":
        return Address("rtspu", name, f"rtsp://{login}{place}", host, port)
    return Address("rtsp", name, f"{scheme}://{login}{place}", host, port)
