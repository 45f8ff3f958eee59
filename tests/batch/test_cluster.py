"""--ray, on a real cluster of one node on loopback."""

import os
import secrets
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from edge_bench.rig import free_port, wait_for
from edge_runtime import EdgeError, inspect
from tests.batch.conftest import results_in
from tests.conftest import installed

pytestmark = pytest.mark.skipif(not Path(installed("ray")).exists(), reason="needs the ray extra")


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # short, as it holds sockets
        # Without this file, Ray's head asks the clouds' metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        line = [installed("ray"), "start", "--head", "--block", f"--port={port}", f"--temp-dir={home}"]
        line += ["--node-ip-address=127.0.0.1", "--num-cpus=2", "--object-store-memory=80000000"]
        line += ["--include-dashboard=false", "--disable-usage-stats"]
        environment = os.environ | {"HOME": home}
        with subprocess.Popen(
            line, env=environment, stdout=subprocess.DEVNULL, start_new_session=True
        ) as head:
            try:
                wait_for(Path(home, "ray_current_cluster").exists, "the Ray cluster")
                yield f"127.0.0.1:{port}", head.pid
            finally:
                for pid in processes_of(head.pid):
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)


def processes_of(session, title=b""):
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(path.name)) == session and (path / "cmdline").read_bytes().startswith(title):
                found.append(int(path.name))
    return found


def test_a_cluster_that_loses_a_worker_gives_the_results_of_one_machine(cluster, card, whole, tmp_path):
    address, session = cluster
    line = [installed("edge-run"), "--video", card, "--out", tmp_path / "run", "--ray", address]
    with subprocess.Popen(line, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as run:
        busy = []
        while not busy and run.poll() is None:
            busy = processes_of(session, b"ray::_inspect")
            with suppress(subprocess.TimeoutExpired):
                run.wait(0 if busy else 0.01)
        assert busy, run.stderr.read()
        os.kill(busy[0], signal.SIGKILL)
        said = run.communicate(timeout=300)[1]
    assert run.returncode == 3, said  # for the file that is no video
    assert results_in(tmp_path / "run") == results_in(whole)


def test_an_address_where_nothing_answers_fails_at_once(card):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "local"):
            with pytest.raises(EdgeError, match="No Ray cluster answers"):
                inspect(card, ray=address)
