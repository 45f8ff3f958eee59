"""report.html: one file, with its data, pictures, style and script inside."""

import base64
import hashlib
import html
from pathlib import Path
from string import Template

import msgspec

from edge_runtime.handover.page.content import content
from edge_runtime.handover.pictures import Album
from edge_runtime.handover.register import Register
from edge_runtime.handover.wording import headline

_SCRIPTS = ("parts.js", "findings.js", "map.js", "report.js")


def report_page(register: Register, album: Album) -> bytes:
    style, script = _source("report.css"), "\n".join(map(_source, _SCRIPTS))
    # Pictures past the budget are shown from the run's folder, where the page is still in it.
    policy = (
        f"default-src 'none'; img-src data: file: 'self'; style-src {_hash(style)}; "
        f"script-src {_hash(script)}; base-uri 'none'; form-action 'none'"
    )
    data = msgspec.json.encode(content(register, album)).replace(b"<", rb"\u003c").decode()
    fields = {"name": html.escape(register.run.name), "headline": headline(register), "data": data}
    before, after = (
        Template(half).substitute(fields, policy=policy, style=style, script=script).encode()
        for half in _source("report.html").split("$pictures")
    )
    # As inert text, a picture costs the browser nothing until it is shown.
    pictures = (
        b'<script type="text/plain" id="%b">data:image/jpeg;base64,%b</script>\n'
        % (name.encode(), base64.b64encode(picture))
        for name, picture in album.pictures.items()
    )
    return b"".join([before, *pictures, after])


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
