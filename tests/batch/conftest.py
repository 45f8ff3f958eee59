import json

import pytest

from edge_runtime import inspect
from tests import drawn


@pytest.fixture(scope="session")
def card(tmp_path_factory):
    """Three short videos with subtitles, and one that cannot be read."""
    folder = tmp_path_factory.mktemp("card")
    for number in (1, 2, 4):
        frames = [drawn.tower(8 * number + 2 * index) for index in range(4)]
        drawn.write_video(folder / f"{number}.mp4", frames)
        fix = f"[latitude: 48.00{3 * number:02d}] [longitude: 11.5] [rel_alt: 30]"
        (folder / f"{number}.SRT").write_text(f"1\n00:00:00,000 --> 00:00:01,000\n{fix}\n")
    (folder / "3.mp4").write_text("no video")
    return folder


@pytest.fixture(scope="session")
def whole(card, tmp_path_factory):
    """The card's run, uninterrupted."""
    out = tmp_path_factory.mktemp("whole") / "run"
    list(inspect(card, out=out))
    return out


def results_in(folder):
    summary = json.loads((folder / "summary.json").read_text())
    return {
        "summary": [summary[key] for key in ("complete", "frames", "frames_detected", "assets", "problems")],
        **{name: (folder / name).read_text() for name in ("detections.jsonl", "assets.csv")},
        **{path.name: path.read_bytes() for path in (folder / "evidence").iterdir()},
    }
