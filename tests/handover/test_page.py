import shutil

import cv2
import numpy as np
import pytest

from edge_runtime.handover import pictures, publish
from edge_runtime.handover.decisions import Answer
from tests.handover.runs import SIZE, asset, decide, line_of, write_run

SHOWN_WIDTH = "(i => i.decode().then(() => i.naturalWidth))(document.querySelector('dialog img'))"
NAME = "</script><img src=x onerror=alert(1)> $data 塔"


@pytest.fixture(scope="module")
def mailed(tmp_path_factory):
    """The report alone, far from its run."""
    found = [("flashover", 0), ("missing_cap", 300), ("missing_cap", 310), ("intact", 600), ("broken", 600)]
    assets = [asset(number, *what, source=NAME) for number, what in enumerate(found, 1)]
    notices = {
        "complete": False,
        "problems": [{"source": NAME, "message": "cut short"}],
        "left_out": [{"source": "a.LRF", "message": "a proxy"}],
        "blind": [{"start_s": 2, "end_s": 5.5, "reason": "stream lost"}],
    }
    run = write_run(tmp_path_factory.mktemp("run"), assets, line_of("A", NAME, "C", "D"), summary=notices)
    decide(run, "reject", assets[4], Answer("insulator", "intact"), NAME, "a shadow")
    publish(run)
    return shutil.copy(run / "report.html", tmp_path_factory.mktemp("inbox"))


def listed(page):
    return page.eval_on_selector_all(
        "[id^=asset-]:is(.finding, figure)", "rows => rows.map(row => +row.id.split('-')[1])"
    )


def test_the_report_alone_shows_findings_and_their_pictures(page, mailed):
    page.goto(f"file://{mailed}")
    assert listed(page) == [2, 3, 1]
    assert page.locator("article h3").all_inner_texts() == [f"{NAME} · Missing cap", "A · Flashover"]
    text = page.inner_text("main")
    for said in (
        "2 findings of this fault",
        "incomplete",
        "3.5 s",
        "cut short",
        "a proxy",
        "stream lost",
        "a shadow",
    ):
        assert said in text
    assert "61.5" in page.inner_text("#speed") and "RTX 2080 Ti" in page.inner_text("#speed")

    shot = page.locator(".finding rect.mark").first.screenshot()
    under_mark = cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR)[8:-8, 8:-8]
    assert under_mark[..., 0].min() > 200 and under_mark[..., 1].max() < 60  # all of it is the blue patch

    page.locator(".shot").first.click()
    assert page.evaluate(SHOWN_WIDTH) == SIZE[0]
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#viewer-title") == "Asset 3: Missing cap"
    page.keyboard.press("Escape")

    page.select_option("[name=severity]", "low")
    assert listed(page) == [1]
    page.click("[type=reset]")
    page.wait_for_selector("#asset-2")
    page.fill("[name=text]", "FLASH")
    assert listed(page) == [1]
    page.locator("#tower-list button").nth(1).click()
    assert listed(page) == [2, 3]
    page.click("text=Not seen (1)")
    assert page.locator("#tower-list tbody td:first-child").all_inner_texts() == ["D"]

    # The line runs north, so C is the third of four towers; it has only a dismissed finding.
    chart = page.locator("#chart > canvas")
    size = chart.bounding_box()
    chart.click(position={"x": size["width"] / 2, "y": (0.13 + 0.74 / 3) * size["height"]})
    assert (listed(page), page.locator("#dismissed tbody tr").count()) == ([], 1)


def test_a_long_report_is_built_in_parts_and_printed_whole(page, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "BUDGET", 20_000)
    publish(write_run(tmp_path, [asset(number, "broken") for number in range(1, 46)]))
    page.goto((tmp_path / "report.html").as_uri())
    assert len(listed(page)) == 40
    assert "no positions" in page.inner_text("#map")
    page.evaluate(
        "addEventListener('beforeprint', () => window.printed = document.querySelectorAll('.finding').length)"
    )
    page.pdf(page_ranges="1")
    assert (page.evaluate("window.printed"), len(listed(page))) == (45, 40)

    page.click("#defect-list .more")
    page.click("#asset-45 .shot")  # past the budget, so it comes from the folder
    assert page.get_attribute("dialog img", "src") == "evidence/00045_frame.jpg"
    assert page.evaluate(SHOWN_WIDTH) == SIZE[0]
