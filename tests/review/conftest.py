import pytest

from tests.review.runs import LEFT, RIGHT, SPARE, found, photo, write_run


@pytest.fixture
def card(tmp_path):
    return [photo(tmp_path / "card" / f"{name}.jpg", seed) for seed, name in enumerate("abc")]


@pytest.fixture
def assets():
    """Nothing was found in c.jpg."""
    return [
        found(1, RIGHT),
        found(2, LEFT, "missing_cap"),
        found(3, SPARE, "damper"),
        found(4, LEFT, "broken", source="b.jpg"),
        found(5, RIGHT, "unknown", source="b.jpg"),
    ]


@pytest.fixture
def run(tmp_path, card, assets):
    return write_run(tmp_path / "runs" / "first", card, assets)
