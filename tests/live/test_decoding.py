"""Loss, damage and slowness, on packets that the tests hand over one by one."""

import time
from contextlib import closing

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_bench.rig import wait_for
from edge_runtime.live import decoding
from edge_runtime.live.h264 import FrameNumbers
from edge_runtime.sources.decoders import Software
from tests.live.conftest import KEY_EVERY, SMALL, moving, write_clip

CODINGS = {
    "h264": ("libx264", {}),
    "baseline in slices": ("libx264", {"profile": "baseline", "slices": "3"}),
    "b-frames": ("libx264", {"bf": "3", "b_strategy": "0", "g": "30"}),
    "interlaced, with matrices": ("libx264", {"x264-params": "interlaced=1:cqm=jvt"}),
    "intra refresh": ("libx264", {"x264-params": "intra-refresh=1:ref=1"}),
    "hevc": ("libx265", {}),
}


class Screen:
    def __init__(self):
        self.shown, self.dropped, self.reasons = {}, 0, []
        self.explain = self.reasons.append

    def show(self, arrival):
        self.shown[round(arrival.stamp_s * 30)] = arrival.picture.planes[0]

    def drop(self, frames):
        self.dropped += frames


@pytest.fixture(autouse=True)
def _never_late(monkeypatch):
    monkeypatch.setattr(decoding, "MOST_LATE_S", 1e9)


def coded(tmp_path, name):
    return write_clip(tmp_path / "clip.ts", moving(SMALL), *CODINGS[name])


def decode(path, change=lambda index, packet: packet, threaded=False, last=29):
    screen = Screen()
    with av.open(path) as container:
        stream = container.streams.video[0]
        packets = [packet for packet in container.demux(stream) if packet.size]
        with closing(decoding.Decoding(stream, screen, None, threaded, lossy=change is cut)) as decoder:
            for index, packet in enumerate(packets):
                packet.pts -= stream.start_time
                if (packet := change(index, packet)) is not None:
                    decoder.put(packet)
            wait_for(lambda: last in screen.shown, "the last frame", 20)
    return screen


def lost(index, packet):
    return None if index == 8 else packet


def cut(index, packet):
    if index != 12:
        return packet
    part = av.Packet(bytes(packet)[: packet.size * 3 // 4])
    part.pts, part.is_keyframe = packet.pts, packet.is_keyframe
    return part


def flagged(index, packet):
    """As FFmpeg gives MPEG-TS: the mark is on the frame before."""
    packet.is_corrupt = index == 11
    return cut(index, packet)


def joined_late(index, packet):
    return packet if index > 2 else None


@pytest.mark.parametrize("name", ["h264", "baseline in slices", "intra refresh", "hevc"])
def test_no_smeared_frame_is_shown(tmp_path, name):
    path = coded(tmp_path, name)
    whole = decode(path)
    assert (list(whole.shown), whole.dropped) == (list(range(30)), 0)
    for fault in (lost, flagged, joined_late, cut):
        shown = decode(path, fault).shown
        assert 30 - 3 * KEY_EVERY <= len(shown) < 30, fault
        wrong = [i for i in shown if np.abs(shown[i].astype(int) - whole.shown[i]).mean() > 0.5]
        assert wrong == [], fault


def test_damage_is_noticed_on_several_threads_too(tmp_path):
    shown = decode(coded(tmp_path, "h264"), cut, threaded=True, last=26).shown
    assert 0 in shown and not set(shown) & set(range(12, 18))


@pytest.mark.parametrize("name", [name for name in CODINGS if name != "hevc"])
def test_frame_numbers_follow_in_a_whole_stream_and_not_after_a_loss(tmp_path, name):
    with av.open(coded(tmp_path, name)) as container:
        frames = [bytes(packet) for packet in container.demux() if packet.size]
    assert all(map(FrameNumbers(b"").follows, frames * 2))
    assert not all(map(FrameNumbers(b"").follows, frames[:1] + frames[2:]))


@given(st.binary(max_size=40), st.binary(max_size=9))
def test_any_bytes_are_taken_for_a_first_frame(sps, frame):
    assert FrameNumbers(b"\0\0\1\x67" + sps).follows(b"\0\0\1\x41" + frame)


def test_a_slow_decoder_skips_to_the_newest_key_frame(tmp_path, monkeypatch):
    now, real = [0.0], Software.decode

    def slowly(self, packet):
        wait_for(lambda: handed_over, "the packets")
        now[0] += 0.06
        return real(self, packet)

    def note(index, packet):
        if index == 29:
            handed_over.append(True)
        return packet

    handed_over = []
    monkeypatch.setattr(decoding, "MOST_LATE_S", 0.6)
    monkeypatch.setattr(Software, "decode", slowly)
    monkeypatch.setattr(
        decoding, "time", type("Time", (), {"perf_counter": lambda: now[0], "thread_time": time.thread_time})
    )
    screen = decode(coded(tmp_path, "h264"), note)
    assert (list(screen.shown), screen.dropped) == ([0, 1, 2, *range(24, 30)], 21)
    assert screen.reasons[0] == "decoding is slower than the camera"
