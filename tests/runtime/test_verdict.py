from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.assets.camera import Similarity
from edge_runtime.assets.verdict import View, judge, worth_keeping
from edge_runtime.vision.classifier import Reading

THRESHOLDS = {"flashover": 0.8, "missing_cap": 0.8}
DOUBTS = {"missing_cap": 0.5}


def view(missing_cap=0.02, quality=0.9, flashover=0.02, clear=True, whole=True):
    reading = Reading(0.9, clear, {"missing_cap": missing_cap, "flashover": flashover}, [])
    return View(reading, quality, whole, Similarity())


def state(*views):
    return judge(views, THRESHOLDS, DOUBTS).state


def test_unclear_views_are_unknown_whatever_they_score():
    assert state() == state(view(clear=False)) == state(view(0.99, clear=False)) == "unknown"


def test_one_good_view_outweighs_many_poor_ones():
    assert state(view(0.95), *[view(quality=0.3)] * 9) == "missing_cap"


def test_views_from_the_far_side_do_not_vote_a_fault_away():
    assert state(view(0.95), view(0.9), *[view()] * 9) == "missing_cap"


def test_a_close_up_of_one_end_does_not_silence_the_whole_view():
    assert state(view(0.95, 0.4), view(0.9, 0.4), view(quality=1, whole=False)) == "missing_cap"


def test_one_glint_raises_no_fault_and_is_not_called_intact():
    assert state(view(flashover=0.99), view(), view()) == "unknown"


def test_a_glint_cannot_carry_the_mean_over_a_low_threshold():
    assert judge([view(0.99), view()], {"missing_cap": 0.3}, {"missing_cap": 0.2}).state == "unknown"


def test_a_near_miss_is_not_called_intact():
    assert (state(view(0.6)), state(view(0.4)), state(view(0.6), view(0.1))) == (
        "unknown",
        "intact",
        "intact",
    )


def test_the_gravest_fault_is_the_state_and_all_are_listed():
    verdict = judge([view(0.85, flashover=0.99)], THRESHOLDS, DOUBTS)
    assert (verdict.state, verdict.score, list(verdict.faults)) == (
        "missing_cap",
        0.85,
        ["missing_cap", "flashover"],
    )


share = st.floats(0, 1)


@given(st.lists(st.builds(view, share, share, share, st.booleans(), st.booleans()), max_size=30))
def test_the_few_views_that_are_kept_give_the_same_verdict(views):
    kept = worth_keeping(views)
    assert len(kept) <= 8
    assert judge(kept, THRESHOLDS, DOUBTS) == judge(views, THRESHOLDS, DOUBTS)
