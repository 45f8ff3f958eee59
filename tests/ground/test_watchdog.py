import socket
import threading
import uuid

import pytest

from edge_runtime.watchdog import Watchdog
from tests.ground.parts import until


@pytest.mark.parametrize("start", ["@", "/proc/self/cwd/"])
def test_it_is_ready_then_pings_only_while_alive_and_then_stops(monkeypatch, tmp_path, start):
    monkeypatch.chdir(tmp_path)  # its whole path may be too long for a socket
    name = f"{start}{uuid.uuid4()}"
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    monkeypatch.setenv("WATCHDOG_USEC", "40000")
    answers = [False, False, True, False, True]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0"))
        manager.settimeout(30)
        with Watchdog(lambda: bool(answers) and answers.pop()):
            until(lambda: not answers)
        assert [manager.recv(99) for _ in range(4)] == [b"READY=1", *2 * [b"WATCHDOG=1"], b"STOPPING=1"]


def test_without_a_manager_it_does_nothing_and_a_lost_one_ends_no_run(monkeypatch, tmp_path):
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    with Watchdog(lambda: True):
        assert "edge-watchdog" not in [thread.name for thread in threading.enumerate()]
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "gone"))
    monkeypatch.setenv("WATCHDOG_USEC", "4000")
    asked = []
    with Watchdog(lambda: asked.append(1) or True):
        until(lambda: len(asked) > 2)
