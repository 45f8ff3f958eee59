from contextlib import closing
from http.client import HTTPConnection

import pytest

from edge_runtime.errors import OutputError
from edge_runtime.loopback import LARGEST_BODY, LoopbackServer, Response


@pytest.fixture(scope="module")
def server():
    def handle(request):
        if request.path == "full":
            raise OutputError("The disk is full.")
        return Response(f"{request.method} {request.path} {request.query} {request.body}".encode())

    with LoopbackServer(handle) as started:
        yield started


def ask(server, path, method="GET", body=None, headers=None):
    with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_its_own_page_is_served(server, capfd):
    own = {"Origin": f"http://127.0.0.1:{server.server_address[1]}", "Sec-Fetch-Site": "same-origin"}
    status, text, headers = ask(server, f"{server.root}save?a=%26", "POST", b"x", own)
    assert (status, text) == (200, "POST save {'a': '&'} b'x'")
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert ask(server, server.root, headers={"Host": "localhost:9000"})[0] == 200  # through an SSH tunnel
    assert ask(server, f"{server.root}full")[:2] == (409, "The disk is full.")
    assert server.server_address[0] == "127.0.0.1"
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_site_is_refused_even_with_the_token(server, headers):
    assert ask(server, server.root, "POST", headers=headers)[0] == 403


def test_a_wrong_token_or_length_is_refused(server):
    assert [ask(server, path)[0] for path in ("/", server.root[:-2] + "/")] == [403, 403]
    for length in (LARGEST_BODY + 1, -1, "9" * 5000):
        assert ask(server, server.root, "POST", headers={"Content-Length": str(length)})[0] == 413


def test_a_taken_port_is_named(server):
    with pytest.raises(OutputError, match=f"Port {server.server_address[1]}"):
        LoopbackServer(server.handle, server.server_address[1])


def test_closing_ends_a_connection_that_a_page_keeps_open():
    with LoopbackServer(lambda _: Response(b"page")) as server:
        connection = HTTPConnection(*server.server_address, timeout=60)
        connection.request("GET", server.root)
        assert connection.getresponse().read() == b"page"
    with closing(connection):
        assert connection.sock.recv(1) == b""
