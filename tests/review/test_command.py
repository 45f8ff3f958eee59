import csv
import getpass
import signal
import subprocess
import threading
from urllib.request import ProxyHandler, build_opener

import msgspec
import pytest

from edge_runtime.errors import OutputError
from edge_runtime.review import publisher
from tests.conftest import installed
from tests.review.runs import INTACT, rule, ruling, write_run


def reviews(run):
    with (run / "assets.csv").open(encoding="utf-8-sig") as table:
        return [row["review"] for row in csv.DictReader(table)]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_exports_are_written_on_the_way_out(tmp_path, run, card, assets, ending):
    rule(earlier := write_run(tmp_path / "far" / "old", card, assets), assets[0])
    line = [installed("edge-review"), run, "--no-browser", "--from", earlier]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(text for text in process.stderr if "http://" in text).split()[-1]
            body = msgspec.json.encode(ruling(assets[1], INTACT))
            build_opener(ProxyHandler({})).open(f"{url}decide", body, timeout=120).close()
        finally:
            process.send_signal(ending)
        assert "2 of 5 findings are reviewed; 1 defect(s) are not" in process.stdout.read()
    assert process.returncode == 0
    assert reviews(run) == ["confirmed", "rejected", "", "", ""]
    assert getpass.getuser() in (run / "assets.csv").read_text(encoding="utf-8-sig")


def test_a_failed_export_is_told_and_tried_again(monkeypatch):
    monkeypatch.setattr(publisher, "_PAUSE_S", 0.01)
    troubles, done = [], threading.Event()

    def publish():
        troubles.append(exporting.trouble)
        if len(troubles) == 1:
            raise OutputError("assets.csv is open in Excel.")
        done.set()

    with publisher.Publisher(publish) as exporting:
        exporting.request()
        assert done.wait(60)
    assert [*troubles, exporting.trouble] == ["", "assets.csv is open in Excel.", ""]
