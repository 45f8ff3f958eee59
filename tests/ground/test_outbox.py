import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.ground.outbox import Outbox, alert_text


def said(outbox, seconds):
    return [(turn / 10, text) for turn in range(10 * seconds) if (text := outbox.take(turn / 10))]


@pytest.mark.parametrize(
    ("tower", "ending"),
    [
        (None, ""),
        ("Pylône\u201312\n", ", tower Pylone-12"),
        ("塔架 12", ", tower ? 12"),
        ("400 kV Northfield to Southgate 117", ", tower ..eld to Southgate 117"),
    ],
)
def test_an_alert_names_the_fault_the_asset_and_the_tower(tower, ending):
    assert alert_text("missing_cap", 7, tower) == f"Missing cap: asset 7{ending}"


@given(st.text(), st.integers(1, 10**9), st.text())
def test_any_alert_is_fifty_printable_ascii_bytes_at_most(fault, asset, tower):
    text = alert_text(fault, asset, tower)
    assert re.fullmatch(r"[ -~]{1,50}", text) and f"asset {asset}" in text


def test_the_first_alerts_go_at_once_and_the_rest_in_turn_behind_a_warning():
    outbox = Outbox()
    for name in "abcde":
        outbox.alert(name)
    outbox.warn("Camera lost", 0)
    times, texts = zip(*said(outbox, 5), strict=True)
    assert texts == ("Camera lost", *"abcde") and times == pytest.approx(
        (0, 0.1, 0.2, 0.3, 1.1, 2.1), abs=0.11
    )


def test_a_flood_of_alerts_is_counted_and_the_newest_are_named():
    outbox = Outbox()
    for number in range(100):
        outbox.alert(str(number))
    assert [text for _, text in said(outbox, 3)] == ["97 more defects: see the report", "97", "98", "99"]


def test_a_repeated_warning_is_held_back_but_the_last_word_is_true():
    outbox = Outbox()
    for text in ("lost", "lost", "back", "lost"):
        outbox.warn(text, 0)
    assert [text for _, text in said(outbox, 3)] == ["back", "lost"]
    outbox.warn("lost", 5)
    assert not outbox
    outbox.warn("lost", 31)
    assert outbox.take(31) == "lost"
