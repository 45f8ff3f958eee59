import shutil
import socket
import subprocess
import threading
from contextlib import closing, suppress

import av
import numpy as np
import pytest

from edge_runtime.errors import OutputError
from edge_runtime.ground import encoders
from edge_runtime.ground import stream as streams
from edge_runtime.ground.newest import Newest
from edge_runtime.ground.stream import Stream
from edge_runtime.sinks.painter import TICK, Painter
from edge_runtime.sources.decoders import HardwareError
from tests.ground.parts import SKY, OnGpu, flat, near, step, until

SDP = "v=0\nc=IN IP4 127.0.0.1\nm=video {} RTP/AVP 96\na=rtpmap:96 H264/90000\n"
START = b"\0\0\1"


@pytest.fixture
def station():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.setblocking(False)
        yield receiver


def url_of(station):
    return f"udp://127.0.0.1:{station.getsockname()[1]}"


def packets_at(station):
    packets = []
    with suppress(BlockingIOError):
        while True:
            packets.append(station.recv(9999))
    return packets


def sent(stream, station, picture, frames):
    """The packets of so many frames or more; the marker bit ends each."""
    packets = []

    def enough():
        stream.write(step(picture))
        packets.extend(packets_at(station))
        return sum(packet[1] >> 7 for packet in packets) >= frames

    until(enough)
    return packets


def shown(packets):
    """Decodes RFC 6184's single, gathered and cut units."""
    coded = b""
    for payload in (packet[12:] for packet in packets):
        if payload[0] & 31 == 28:
            coded += (START + bytes([payload[0] & 224 | payload[1] & 31])) * (payload[1] >> 7) + payload[2:]
        elif payload[0] & 31 == 24:
            while payload := payload[1:]:
                length = int.from_bytes(payload[:2], "big")
                coded, payload = coded + START + payload[2 : 2 + length], payload[1 + length :]
        else:
            coded += START + payload
    codec = av.CodecContext.create("h264", "r")
    return [frame for packet in codec.parse(coded) for frame in codec.decode(packet)]


def noise(size, seed=0):
    picture = flat(size)
    picture.planes[0][:] = np.random.default_rng(seed).integers(0, 255, picture.planes[0].shape)
    return picture


def test_one_session_of_small_packets_follows_the_frames_size(station):
    with closing(Stream(url_of(station))) as stream:
        packets = sent(stream, station, noise((320, 182)), 2) + sent(stream, station, flat((1920, 1080)), 5)
        assert stream.encoder == "software"
    assert {packet[1] & 127 for packet in packets} == {96} and 1000 < max(map(len, packets)) <= 1200
    assert len({packet[8:12] for packet in packets}) == 1
    assert {step % 65536 for step in np.diff([int.from_bytes(p[2:4], "big") for p in packets])} == {1}
    first, *_, last = shown(packets)
    assert (first.width, first.height, last.width, last.height) == (320, 182, 1280, 720)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_a_receiver_that_starts_late_shows_the_boxes(station, tmp_path):
    port = station.getsockname()[1]
    (tmp_path / "a.sdp").write_text(SDP.format(port))
    listening = "-v error -protocol_whitelist file,udp,rtp -localaddr 127.0.0.1 -probesize 32 -threads 1"
    line = ["ffmpeg", *listening.split(), "-i", "a.sdp", "-frames:v", "1", "-pix_fmt", "rgb24", "a.rgb"]
    with closing(Stream(f"rtp://127.0.0.1:{port}")) as stream:
        sent(stream, station, flat(), 20)
        station.close()
        with subprocess.Popen(line, cwd=tmp_path, stdin=subprocess.DEVNULL) as receiver:
            try:
                until(lambda: stream.write(step()) or receiver.poll() is not None)
            finally:
                receiver.kill()
    image = np.fromfile(tmp_path / "a.rgb", np.uint8).reshape(96, 160, 3)
    assert near(image[88:, :24], SKY) and near(image[81, 90], (255, 45, 45), 70)


def test_noise_stays_within_the_bit_rate_and_each_second_starts_afresh():
    painter = Painter((320, 180), flat())
    encoder, coded = encoders.Software(painter), []
    for index in range(61):
        painter.paint(noise(painter.size, index), [], painter.size)
        [(_, picture)] = encoder.encode(round(index / 30 / TICK))
        coded.append(picture)
    assert 8 * sum(map(len, coded)) < 2.3 * encoders.BITS_PER_S
    assert [index for index, picture in enumerate(coded) if START + b"\x67" in picture] == [0, 30, 60]


def test_a_stuck_encoder_holds_up_neither_inference_nor_the_end(station, monkeypatch):
    entered, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(streams, "_PATIENCE_S", 0.01)
    monkeypatch.setattr(encoders.Software, "encode", lambda *_: entered.set() or (freed.wait(30) and []))
    with closing(Stream(url_of(station))) as stream:
        stream.write(step())
        assert entered.wait(30)
        picture = OnGpu(flat())
        for _ in range(99):
            stream.write(step(picture))
    assert not picture.fetched and stream._thread.is_alive()
    freed.set()


def test_a_frame_on_the_gpu_is_fetched_small_for_a_viewer_that_waits():
    newest, picture, shots = Newest((64, 64)), OnGpu(flat()), []
    threading.Thread(target=lambda: shots.append(newest.take(0, 30))).start()
    until(lambda: newest.offer(step(picture)) or shots)
    assert set(picture.fetched) == {(64, 38)} and shots[0].frame_size == (160, 96)


def test_a_board_without_an_encoder_uses_software_and_says_so(station, monkeypatch, caplog):
    monkeypatch.setattr(streams, "is_jetson", lambda: True)
    monkeypatch.setattr(encoders, "ELEMENTS", "absent_element")
    with closing(Stream(url_of(station))) as stream:
        assert shown(sent(stream, station, flat(), 3))
    assert stream.encoder == "software" and "encoded in software" in caplog.text


def test_the_boards_path_on_real_gstreamer_and_its_failure_in_flight(station, monkeypatch):
    monkeypatch.setattr(streams, "is_jetson", lambda: True)
    monkeypatch.setattr(encoders, "ELEMENTS", "valve name=tap ! x264enc tune=zerolatency speed-preset=1")
    monkeypatch.setattr(encoders, "_PATIENCE_NS", 500_000_000)
    try:
        encoders.try_hardware()
    except HardwareError:
        pytest.skip("needs PyGObject, and GStreamer with x264enc")
    with closing(Stream(url_of(station))) as stream:
        image = shown(sent(stream, station, flat((164, 98)), 3))[0].to_ndarray(format="rgb24")
        assert stream.encoder == "nvv4l2h264enc" and near(image[88:, :24], SKY)
        stream._coder[1]._pipeline.get_by_name("tap").set_property("drop", True)
        sent(stream, station, flat((164, 98)), 4)
        assert stream.encoder == "software"


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1:5600", "udp://127.0.0.1", "rtsp://a:1", "udp://:5600", "a.mp4"]
)
def test_a_wrong_address_is_refused_with_an_example(url):
    with pytest.raises(OutputError, match=r"as in udp://"):
        Stream(url)
