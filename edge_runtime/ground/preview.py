"""--show: the annotated frames in a browser on this computer."""

import base64
from contextlib import ExitStack
from pathlib import Path

import msgspec

from edge_runtime.frame import jpeg
from edge_runtime.ground.newest import Newest, Shot
from edge_runtime.loopback import LoopbackServer, Request, Response, asset_file
from edge_runtime.sinks.drawing import draw, fitted
from edge_runtime.sinks.sink import Step

_PAGE = Path(__file__).with_name("page")
_BOUNDS = (1280, 1280)
_QUALITY = 80
_WAIT_S = 1.5  # then the page is told that no frames come


class Preview:
    """The page asks for one frame at a time, and the thread that answers draws it. Unwatched, it is free."""

    def __init__(self, open_browser: bool = True) -> None:
        self._newest, self._serving = Newest(_BOUNDS), ExitStack()
        server = self._serving.enter_context(LoopbackServer(self._answer))
        self.url = server.url
        server.announce("Preview", open_browser)

    def write(self, step: Step) -> None:
        self._newest.offer(step)

    def close(self) -> None:
        self._newest.close()
        self._serving.close()

    def _answer(self, request: Request) -> Response:
        if request.path != "frame":
            return asset_file(_PAGE, request.path or "preview.html")
        after = request.query.get("after", "")[:15]
        shot = self._newest.take(int(after) if after.isdecimal() else 0, _WAIT_S)
        answer = _shown(shot) if shot else {"ended": self._newest.closed}
        return Response(msgspec.json.encode(answer), "application/json")


def _shown(shot: Shot) -> dict[str, object]:
    result, size = shot.result, fitted(shot.frame_size, _BOUNDS)
    image = shot.picture.scaled(size)
    draw(image, result.objects, size[0] / result.width)
    return {"number": shot.number, "jpeg": base64.b64encode(jpeg(image, _QUALITY)).decode(), "result": result}
