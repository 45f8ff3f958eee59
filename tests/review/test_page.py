import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest

from edge_runtime.handover.decisions import read_decisions
from edge_runtime.review.desk import Desk
from edge_runtime.review.site import serving
from tests.browser import browser, page  # noqa: F401
from tests.review.runs import SIZE, ruling, stood, verdicts

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def url(run):
    with serving(Desk(run), MARKUP) as server:
        yield server.url


@pytest.fixture
def opened(url, page):  # noqa: F811
    page.set_default_timeout(120_000)
    page.goto(url)
    shows(page, "#title", "#2 Missing cap")
    yield page
    page.goto("about:blank")  # before its server goes


def shows(tab, selector, text):
    tab.locator(selector).filter(has_text=text).first.wait_for()


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def test_a_review_by_keyboard(opened, run):
    titles = opened.locator(".row > :first-child").all_inner_texts()
    assert titles == ["#2 Missing cap", "#4 Broken", "#5 Unknown", "#1 Intact", "#3 Damper"]
    press(opened, "m")
    opened.keyboard.insert_text(MARKUP)
    press(opened, "Enter", "c", "3", "z", "x", "i", "2")
    shows(opened, "#prompt", "Now box the fault")
    press(opened, "ArrowUp", "ArrowUp", "Shift+ArrowLeft", "Enter", "x")
    shows(opened, "#prompt", "Everything is reviewed")
    shows(opened, "#saved", "All saved")
    assert verdicts(run) == [
        ("broken", "relabelled"),
        ("missing_cap", "confirmed"),
        (None, "rejected"),
        ("intact", "rejected"),
        ("intact", "relabelled"),
    ]
    first, second, *_ = stood(run)
    assert len(first.asset.defects) == 1
    assert second.decision.comment == second.decision.reviewer == MARKUP

    opened.reload()
    shows(opened, "#facts", MARKUP)
    press(opened, "z")
    shows(opened, "#title", "#3 Damper")
    shows(opened, "#tally", "4 of 5")
    press(opened, "t")
    assert opened.locator(".row").count() == 1


def test_a_missed_string_and_its_fault_are_drawn_with_the_mouse(opened, run):
    def drag(x0, y0, x1, y1):
        canvas = opened.locator("#picture").bounding_box()
        scale = canvas["width"] / SIZE[0]
        top = canvas["y"] + (canvas["height"] - scale * SIZE[1]) / 2
        opened.mouse.move(canvas["x"] + scale * x0, top + scale * y0)
        opened.mouse.down()
        opened.mouse.move(canvas["x"] + scale * x1, top + scale * y1)
        opened.mouse.up()

    press(opened, "s")
    shows(opened, "#title", "a.jpg")
    press(opened, "t")
    shows(opened, "#answers", "Box something")
    drag(240, 80, 40, 40)
    press(opened, "1")
    drag(100, 45, 125, 75)
    press(opened, "Enter")
    shows(opened, "#saved", "All saved")
    *_, added = after = stood(run)
    assert (len(after), added.status, added.asset.source) == (6, "added", "c.jpg")
    assert added.asset.box == pytest.approx((40, 40, 240, 80), abs=1.5)
    assert [d.box for d in added.asset.defects] == [pytest.approx((100, 45, 125, 75), abs=1.5)]
    assert (run / added.evidence_frame).is_file()


def test_a_moved_source_and_a_failed_save_show(opened, run, card):
    shutil.rmtree(card[0].parent)
    (run / "reviews.jsonl").mkdir()
    press(opened, "c")
    shows(opened, "#trouble", "1 decision(s) are NOT saved")
    (run / "reviews.jsonl").rmdir()
    shows(opened, "#saved", "All saved")
    assert verdicts(run)[1] == ("missing_cap", "confirmed")
    shows(opened, "#no-frame", "--source")
    opened.complaints[:] = [text for text in opened.complaints if "409" not in text]


class Elsewhere(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<body>")


def test_another_site_that_knows_the_address_can_neither_read_nor_change(url, page, run, assets):  # noqa: F811
    with ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    outcomes = page.evaluate(
        """async ([url, body]) => {
            const load = (tag, src) => new Promise((onload, onerror) =>
                document.body.append(Object.assign(document.createElement(tag), { onload, onerror, src })));
            await fetch(url + "decide", { method: "POST", mode: "no-cors", body }).catch(() => {});
            await load("iframe", url);
            const picture = load("img", url + "evidence/00001.jpg");
            const reads = [fetch(url + "changes"), picture, load("script", url + "dom.js")];
            return (await Promise.allSettled(reads)).map(({ status }) => status);
        }""",
        [url, msgspec.json.encode(ruling(assets[0])).decode()],
    )
    assert outcomes == ["rejected"] * 3
    assert not page.frames[1].locator("#list").count()
    assert not read_decisions(run)
    page.complaints.clear()
