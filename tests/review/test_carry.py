import shutil

import pytest
from msgspec.structs import replace

from edge_runtime.errors import RunError
from edge_runtime.handover.carry import carry_reviews
from edge_runtime.handover.decisions import Answer
from edge_runtime.review.desk import Desk
from tests.review.runs import (
    FAR_GAP,
    GAP,
    INTACT,
    LEFT,
    NO_OBJECT,
    RIGHT,
    SPARE,
    faulty,
    found,
    photo,
    rule,
    sighted,
    stood,
    verdicts,
    write_run,
)


def shifted(box, by):
    return (box[0] + by, box[1], box[2] + by, box[3])


NEARLY = shifted(LEFT, 4)
CAP, SOUND = found(1, LEFT, "missing_cap"), found(1)


@pytest.mark.parametrize(
    ("before", "answer", "again", "expected"),
    [
        (CAP, None, [found(7, NEARLY, "missing_cap")], [("missing_cap", "confirmed")]),
        (CAP, None, [found(7, NEARLY)], [("missing_cap", "confirmed")]),
        (CAP, None, [found(7, RIGHT)], [("intact", ""), ("missing_cap", "confirmed")]),
        (CAP, None, [found(7, NEARLY, "flashover", FAR_GAP)], [("missing_cap", "reopened")]),
        (CAP, INTACT, [found(7, NEARLY, "missing_cap")], [("intact", "rejected")]),
        (CAP, INTACT, [found(7, NEARLY, "broken")], [("broken", "reopened")]),
        (CAP, INTACT, [found(7, LEFT, "missing_cap", FAR_GAP)], [("missing_cap", "reopened")]),
        (CAP, INTACT, [], []),
        (CAP, faulty("broken"), [found(7, NEARLY, "broken")], [("broken", "confirmed")]),
        (SOUND, None, [found(7, LEFT, "broken")], [("broken", "reopened")]),
        (SOUND, None, [found(7, NEARLY), found(8, shifted(LEFT, -6))], [("intact", "")] * 2),
        (SOUND, NO_OBJECT, [found(7, NEARLY)], [(None, "rejected")]),
        (SOUND, NO_OBJECT, [found(7, shifted(LEFT, 40))], [("intact", "")]),
        (SOUND, NO_OBJECT, [found(7, NEARLY, "broken")], [("broken", "reopened")]),
        (found(1, LEFT, "damper"), NO_OBJECT, [found(7, LEFT)], [("intact", "")]),
        (found(1, LEFT, "damper"), Answer("ring"), [found(7, NEARLY, "ring")], [(None, "confirmed")]),
        (found(0), faulty("broken"), [], [("broken", "added")]),
        (found(0), faulty("broken"), [found(7, NEARLY, "broken")], [("broken", "confirmed")]),
    ],
)
def test_what_a_decision_means_in_another_run(tmp_path, before, answer, again, expected):
    card = [photo(tmp_path / "a.jpg")]
    rule(write_run(tmp_path / "old", card, [before] if before.asset else []), before, answer)
    new = write_run(tmp_path / "new", card, again)
    assert carry_reviews(new) == 1
    assert verdicts(new) == expected
    for standing in stood(new):
        assert (new / standing.evidence).is_file()
        assert not standing.asset.faults or (new / standing.evidence_frame).is_file()


def test_content_counts_and_names_do_not(tmp_path, run, card, assets):
    rule(run, assets[1], INTACT)
    renamed = card[0].rename(tmp_path / "тур 7.jpg")
    twins = [found(1, LEFT, "missing_cap"), found(2, LEFT, "missing_cap", source=renamed.name)]
    new = write_run(run.with_name("new"), [photo(card[0], seed=9), renamed], twins)
    carry_reviews(new)
    assert verdicts(new) == [("missing_cap", ""), ("intact", "rejected")]


def test_nothing_is_doubled_and_later_thoughts_win(run, card, assets):
    rule(run, found(0, LEFT, source="c.jpg"), faulty("broken"))
    rule(run, assets[1], INTACT)
    rule(run, assets[0])
    second = write_run(run.with_name("a second"), card, assets)
    assert [carry_reviews(second, [run]), carry_reviews(second, [run])] == [3, 0]
    Desk(second).undo("0" * 16, None, "tester")
    rule(second, assets[1])
    third = write_run(run.with_name("third"), card, assets)
    carry_reviews(third)
    assert verdicts(third) == verdicts(second)
    assert [status for _, status in verdicts(third)] == ["", "confirmed", "", "", "", "added"]


def test_bad_siblings_are_passed_over_but_a_named_run_must_be_one(tmp_path, run, card, assets):
    rule(run, assets[0])
    for name, damaged in (("x", "inputs.json"), ("y", "reviews.jsonl")):
        (shutil.copytree(run, run.with_name(name)) / damaged).write_text('{"format": 99}')
    run.with_name("notes.txt").touch()
    assert carry_reviews(write_run(run.with_name("new"), card, assets)) == 1
    far = write_run(tmp_path / "far" / "new", card, assets)
    assert [carry_reviews(far), carry_reviews(far, [run])] == [0, 1]
    with pytest.raises(RunError, match="not a run"):
        carry_reviews(far, [tmp_path / "card"])


def filmed(folder, video, asset, gap=GAP, since=0):
    """The string slides 5 px a frame, and its fault is known only from its evidence frame on."""

    def at(frame):
        defects = [replace(d, box=shifted(gap, 5 * frame)) for d in asset.defects]
        return replace(asset, box=shifted(LEFT, 5 * frame), defects=defects, source=video.name)

    tracks = [
        [sighted(at(frame), defects=None if frame >= asset.frame else [])] if frame >= since else []
        for frame in range(40)
    ]
    return write_run(folder, [video], [at(asset.frame)], tracks), at(asset.frame)


@pytest.mark.parametrize(
    ("frame", "gap", "since", "expected"),
    [
        (35, GAP, 0, ("intact", "rejected")),
        (2, GAP, 0, ("intact", "rejected")),
        (35, GAP, 12, ("intact", "rejected")),
        (35, GAP, 25, ("broken", "")),
        (35, FAR_GAP, 0, ("broken", "reopened")),
    ],
)
def test_a_video_is_matched_through_its_sightings(tmp_path, frame, gap, since, expected):
    (video := tmp_path / "v.mp4").write_bytes(b"film")
    old, seen = filmed(tmp_path / "old", video, found(1, state="broken", frame=10))
    rule(old, seen, INTACT)
    new, _ = filmed(tmp_path / "new", video, found(4, state="broken", frame=frame), gap, since)
    carry_reviews(new)
    assert verdicts(new) == [expected]


def test_a_confirmed_defect_survives_its_tracks_being_joined(tmp_path):
    (video := tmp_path / "v.mp4").write_bytes(b"film")
    pieces = [found(1, LEFT, "broken", source="v.mp4"), found(2, SPARE, source="v.mp4", frame=1)]
    old = write_run(tmp_path / "old", [video], pieces, [[sighted(piece)] for piece in pieces])
    rule(old, pieces[0])
    rule(old, pieces[1], NO_OBJECT)
    whole = replace(pieces[1], asset=1)
    new = write_run(tmp_path / "new", [video], [whole], [[sighted(whole, LEFT)], [sighted(whole)]])
    carry_reviews(new)
    assert verdicts(new) == [("broken", "confirmed")]
