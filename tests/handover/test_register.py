import pytest

from edge_runtime.handover.decisions import Answer
from edge_runtime.handover.register import read_register
from edge_runtime.handover.wording import warnings
from edge_runtime.towers import Tower
from tests.handover.runs import asset, decide, line_of, write_run


def statuses(folder):
    return {covered.tower.name: covered.status for covered in read_register(folder).coverage}


def test_coverage_tells_the_answers_apart(tmp_path):
    found = [
        ("broken", 0),
        ("intact", 0),
        ("intact", 300),
        ("intact", 600),
        ("unknown", 610),
        ("unknown", 900),
    ]
    assets = [asset(number, *what) for number, what in enumerate([*found, (None, 1200)], 1)]
    assert statuses(write_run(tmp_path, assets, line_of(*"ABCDEFG"), passed=[1480])) == {
        **{"A": "defects", "B": "no_defect", "C": "partly_judged"},
        **{"D": "not_judged", "E": "not_judged", "F": "not_judged", "G": "not_seen"},
    }


@pytest.mark.parametrize(("state", "status"), [("broken", "defect_nearby"), ("unknown", "partly_judged")])
@pytest.mark.parametrize(
    ("metres", "reason", "doubted"),
    [(60, "ambiguous", "AB"), (-150, "far", "A"), (None, "no_position", "AB")],
)
def test_a_tower_is_not_clean_while_a_doubt_may_be_its_own(tmp_path, state, status, metres, reason, doubted):
    assets = [
        asset(1, "intact", 0),
        asset(2, state, metres),
        asset(3, "intact", 120),
        asset(4, "intact", 240),
    ]
    register = read_register(write_run(tmp_path, assets, line_of(*"ABC", span_m=120)))
    assert (register.entries[0].place.tower, register.entries[0].place.reason) == (None, reason)
    assert statuses(tmp_path) == dict.fromkeys("ABC", "no_defect") | dict.fromkeys(doubted, status)


def test_a_defect_on_another_line_casts_no_doubt(tmp_path):
    write_run(tmp_path, [asset(1, "intact", 0), asset(2, "broken", -2000)], line_of("A"))
    assert statuses(tmp_path) == {"A": "no_defect"}
    assert warnings(read_register(tmp_path)) == [
        "1 defect finding could not be tied to one tower. Each says why."
    ]


def test_findings_are_grouped_by_tower_and_fault_and_all_are_kept(tmp_path):
    assets = [
        asset(1, "flashover", 0),
        asset(2, "broken", 300, "a.jpg", 0),
        asset(3, "broken", 0),
        asset(4, "broken", 310, "b.jpg", 0),
        asset(5, "broken", 310, "b.jpg", 0),
        asset(6, "missing_cap", 300),
        asset(7, "broken", 5000),
        asset(8, "broken", 5000),
    ]
    entries = read_register(write_run(tmp_path, assets, line_of("9", "10"))).entries
    assert [(e.asset.asset, e.group.number, e.group.size, e.group.strings) for e in entries] == [
        *[(6, 6, 1, 1), (3, 3, 1, 1), (2, 2, 3, 2), (4, 2, 3, 2), (5, 2, 3, 2)],
        *[(7, 7, 1, 1), (8, 8, 1, 1), (1, 1, 1, 1)],
    ]


def test_towers_of_one_name_stay_apart(tmp_path):
    write_run(tmp_path, [asset(1, "broken", 0), asset(2, "broken", 300)], line_of("7", "7", "7"))
    register = read_register(tmp_path)
    assert [covered.defects for covered in register.coverage] == [1, 1, 0]
    assert [entry.group.size for entry in register.entries] == [1, 1]


def test_coverage_follows_the_review(tmp_path):
    assets = [asset(1, "broken", 0), asset(2, "intact", 300), asset(3, "broken", 600)]
    write_run(tmp_path, assets, line_of(*"ABC"))
    decide(tmp_path, "reject", assets[0], Answer("insulator", "intact"))
    decide(tmp_path, "relabel", assets[1], Answer("insulator", "flashover", ["flashover"]))
    decide(tmp_path, "reject", assets[2], Answer(None))
    assert statuses(tmp_path) == {"A": "no_defect", "B": "defects", "C": "not_judged"}


@pytest.mark.parametrize(
    ("tower", "metres", "said"),
    [
        (Tower("A", 8, 47), 0, "swapped"),
        (Tower("A", 40, 8), 0, "this line's"),
        (Tower("A", 47, 8), None, "no positions"),
    ],
)
def test_a_list_that_cannot_be_used_is_pointed_out(tmp_path, tower, metres, said):
    assert said in warnings(read_register(write_run(tmp_path, [asset(1, "intact", metres)], [tower])))[0]
