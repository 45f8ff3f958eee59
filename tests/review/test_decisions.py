import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from edge_runtime.errors import RunError
from edge_runtime.handover.decisions import Answer, append_decisions, read_decisions
from edge_runtime.review.desk import Desk, Refused
from tests.review.runs import INTACT, LEFT, NO_OBJECT, faulty, found, rule, ruling, stood, verdicts


def test_each_kind_of_decision_stands_beside_untouched_records(run, assets):
    records = {name: (run / name).read_bytes() for name in ("assets.jsonl", "detections.jsonl")}
    rule(run, assets[0], faulty("flashover", (305.0, 100.0, 335.0, 120.0)))
    rule(run, assets[1])
    rule(run, assets[2], NO_OBJECT)
    rule(run, assets[3], INTACT)
    rule(run, found(0, LEFT, source="c.jpg"), faulty("broken"))
    assert verdicts(run) == [
        ("flashover", "relabelled"),
        ("missing_cap", "confirmed"),
        (None, "rejected"),
        ("intact", "rejected"),
        ("unknown", ""),
        ("broken", "added"),
    ]
    after = stood(run)
    assert [standing.exists for standing in after] == [True, True, False, True, True, True]
    assert [standing.machine for standing in after] == [*assets, None]
    assert after[5].asset.asset == 6
    for standing in after[0], after[5]:
        assert (run / standing.evidence).is_file() and (run / standing.evidence_frame).is_file()
    assert records == {name: (run / name).read_bytes() for name in records}


def test_undo_goes_back_step_by_step_and_only_through_ones_own(run, assets):
    desk = Desk(run)
    desk.decide(ruling(assets[1], faulty("broken")), "tester")
    desk.decide(ruling(assets[1], INTACT), "tester")
    desk.decide(ruling(assets[0]), "other")
    for index, expected in enumerate([("broken", "relabelled"), ("missing_cap", "")]):
        for _ in range(2):  # the page sends again if it hears nothing
            desk.undo(f"{index:016x}", None, "tester")
        assert verdicts(run)[:2] == [("intact", "confirmed"), expected]
    with pytest.raises(Refused, match="no decision left"):
        desk.undo("f" * 16, None, "tester")


def test_an_outdated_tab_confirms_what_it_showed(run, assets):
    stale = Desk(run)
    rule(run, assets[1], faulty("broken"))
    stale.decide(ruling(assets[1]), "tester")
    assert verdicts(run)[1] == ("missing_cap", "confirmed")


def test_a_withdrawn_addition_leaves_the_list(run):
    missed = found(0, LEFT, source="c.jpg")
    rule(run, missed, faulty("broken"))
    rule(run, missed, NO_OBJECT)
    assert len(stood(run)) == 5


@pytest.mark.parametrize(
    "change",
    [
        {"answer": Answer("damper", "broken", ["broken"])},
        {"answer": Answer("insulator", "broken")},
        {"answer": Answer("insulator", "rusty", ["rusty"])},
        {"box": (400.0, 10.0, 900.0, 50.0)},
        {"box": (10.0, 10.0, 10.0, 50.0)},
        {"source": "../a.jpg"},
    ],
)
def test_nonsense_is_refused(run, change):
    with pytest.raises(Refused):
        Desk(run).decide(replace(ruling(found(0)), **change), "tester")
    assert not (run / "reviews.jsonl").exists()


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kept=st.integers(1, 400), zeros=st.integers(0, 3))
def test_a_torn_line_costs_only_itself(run, assets, kept, zeros):
    log = run / "reviews.jsonl"
    log.unlink(missing_ok=True)
    first = rule(run, assets[0])
    log.write_bytes(log.read_bytes() + log.read_bytes()[:kept] + bytes(zeros))
    second = rule(run, assets[2])
    assert read_decisions(run) == [first, second]


def test_a_log_saved_by_a_windows_editor_reads_the_same(run, assets):
    made = [rule(run, assets[0]), rule(run, assets[2])]
    log = run / "reviews.jsonl"
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert read_decisions(run) == made


def test_a_newer_format_is_refused(run):
    (run / "reviews.jsonl").write_text(json.dumps({"format": 2, "what": "new"}))
    with pytest.raises(RunError, match="newer release"):
        Desk(run)


def test_writers_at_once_lose_nothing(run, assets):
    model = rule(run, assets[0])
    batches = [[replace(model, id=f"{index:016x}", comment="x" * 9000)] for index in range(40)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda batch: append_decisions(run, batch), batches))
    assert len(read_decisions(run)) == 41
