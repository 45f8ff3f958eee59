import shutil

import numpy as np
import pytest

from edge_runtime.errors import SourceError
from edge_runtime.review.desk import Desk
from tests import drawn
from tests.review.runs import SIZE, faulty, photo, rule, stood


def numbered(count, first=0):
    return [np.full((32, 48, 3), 4 * (first + index), np.uint8) for index in range(count)]


def with_key_frames(path, images, times):
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"g": "8", "bf": "2", "sc_threshold": "0"})
        stream.height, stream.width = images[0].shape[:2]
        for image, tick in zip(images, times, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "joined.ts", "v.h264", "turned.mp4"])
def test_any_frame_is_the_one_that_the_run_saw(tmp_path, name):
    pytest.importorskip("av", reason="needs PyAV")
    from edge_runtime.review.seeking import Reel
    from edge_runtime.sources.video import Video

    path, uneven = tmp_path / name, [42 + index + 60 * (index > 20) for index in range(50)]
    if name == "joined.ts":
        parts = [numbered(15), numbered(35, 15)]
        path.write_bytes(b"".join(with_key_frames(path, p, range(len(p))).read_bytes() for p in parts))
    elif name == "turned.mp4":
        drawn.write_video(path, numbered(50), matrix=(0, 1, -1, 0))
    else:
        with_key_frames(path, numbered(50), uneven)
    video, reel = Video(path, name), Reel(path)
    frames = list(video.frames())
    for index in (30, 31, 29, 3, 49, 16, 0, 21, 20):
        seen, again = frames[index].picture, reel.picture(round(frames[index].time_s, 4))
        assert np.array_equal(again.scaled(again.size), seen.scaled(seen.size))
    with pytest.raises(SourceError, match="no frame at"):
        reel.picture(99.0)
    video.close()
    reel.close()


def test_a_moved_source_is_known_by_its_content(tmp_path, run, card):
    (tmp_path / "archive" / "deep").mkdir(parents=True)
    card[0].rename(tmp_path / "archive" / "deep" / "renamed.JPG")
    photo(card[0], seed=9)
    with pytest.raises(SourceError, match=r"a\.jpg is no longer at .* --source"):
        Desk(run).picture("a.jpg", 0)
    assert Desk(run, [tmp_path / "archive"]).picture("a.jpg", 0).size == SIZE


def test_an_older_run_is_reviewed_and_finds_its_source_by_name(run, card, assets):
    (run / "inputs.json").unlink()
    rule(run, assets[0])
    assert stood(run)[0].status == "confirmed"
    with pytest.raises(SourceError, match="--source"):
        Desk(run).picture("a.jpg", 0)
    assert Desk(run, [card[0].parent]).picture("a.jpg", 0).size == SIZE


def test_without_the_source_a_relabelled_defect_keeps_its_crop(run, card, assets):
    shutil.rmtree(card[0].parent)
    rule(run, assets[1], faulty("broken"))
    assert (run / stood(run)[1].evidence).read_bytes() == (run / "evidence" / "00002.jpg").read_bytes()
