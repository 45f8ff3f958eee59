"""The kernel against OpenCV. On pictures with real detail they differ by under 1 level on average."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_runtime.canvas import Canvas, WholeCanvas
from edge_runtime.cuda.kernel import Channel, compile_kernel
from edge_runtime.cuda.picture import Bus
from edge_runtime.cuda.replay import Replay
from edge_runtime.errors import BackendError
from edge_runtime.frame import BGR_TO_RGB, Picture
from tests import drawn
from tests.cuda.echo import Echo

WINDOW = (200, 120)
FROM_YUV = np.array([[1.164, 0, 1.596, -222.9], [1.164, -0.392, -0.813, 135.6], [1.164, 2.017, 0, -276.8]])


def picture_of(kind, size=(960, 540)):
    rgb = cv2.resize(drawn.tower(), size)
    if kind == "bgr":
        return Picture([rgb[..., ::-1].copy()], BGR_TO_RGB)
    y, u, v = np.moveaxis(cv2.transform(rgb, np.linalg.inv(np.r_[FROM_YUV, [[0, 0, 0, 1]]])[:3]), 2, 0)
    chroma = size if kind == "444" else (-(-size[0] // 2), -(-size[1] // 2))
    planes = [y, *(cv2.resize(plane, chroma, interpolation=cv2.INTER_AREA) for plane in (u, v))]
    if kind == "10-bit":
        return Picture([plane.astype(np.uint16) * 4 for plane in planes], FROM_YUV, 10)
    return Picture([np.pad(plane, [(0, 0), (0, 13)])[:, :-13] for plane in planes], FROM_YUV)  # padded rows


def drawn_on_gpu(picture, canvas, origin):
    replay, uploaded = Replay(Echo(WINDOW), WINDOW), Bus().upload(picture)
    try:
        assert replay.captured
        return replay.finish(replay.start(uploaded, canvas, origin))[0]["copy"]
    finally:
        replay.close()


def assert_close(image, expected, mean=1.0, most=6):
    errors = np.abs(image.astype(int) - expected)
    assert errors.mean() < mean and np.percentile(errors, 99) <= most


@pytest.mark.parametrize("kind", ["bgr", "420", "444", "10-bit"])
@pytest.mark.parametrize(
    ("size", "transposed", "origin"),
    [
        ((176, 99), False, (0, 0)),
        ((99, 176), True, (0, 0)),
        ((640, 360), False, (90, 60)),
        ((1200, 675), False, (1050, 600)),
    ],
)
def test_letterboxes_and_tiles_equal_the_cpus(gpu, kind, size, transposed, origin):
    canvas = WholeCanvas(picture := picture_of(kind), size, transposed)
    assert_close(drawn_on_gpu(picture, canvas, origin), canvas.window(origin, WINDOW))


@pytest.mark.parametrize("seed", range(8))
def test_straightened_crops_equal_the_cpus_at_any_angle_scale_and_frame_size(gpu, seed):
    rng = np.random.default_rng(seed)
    picture = picture_of(["bgr", "420"][seed % 2], tuple(rng.integers((700, 400), (1300, 700)).tolist()))
    turn = np.exp(rng.uniform(-1.2, 1.2) + 1j * rng.uniform(0, 7))
    linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    centre = np.multiply(picture.size, [0.3, 0.3])
    canvas = Canvas(picture, np.c_[linear, centre - linear @ np.divide(WINDOW, 2)], WINDOW)
    assert_close(drawn_on_gpu(picture, canvas, (0, 0)), canvas.image, most=16)


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (701, 2)])
def test_slivers_are_drawn_without_reading_outside_them(gpu, size):
    picture = Picture([np.full((size[1], size[0], 3), 200, np.uint8)], BGR_TO_RGB)
    assert (Bus().upload(picture).scaled((9, 5)) == 200).all()


@pytest.mark.parametrize("turns", [(t, x, y) for t in (0, 1) for x in (0, 1) for y in (0, 1)])
def test_device_memory_is_read_upright_in_place(gpu, turns):
    image = drawn.tower()[100:160, 150:240].copy()
    array, fill = gpu.buffer(image.shape)
    fill(image)
    first = array.__cuda_array_interface__["data"][0]
    channels = [Channel(first + component, 3, 270, 90, 60).turned(*turns) for component in range(3)]
    upright = Bus().adopt(channels, np.eye(3, 4), 8, array, None).on_host().planes[0]
    expected = image.transpose(1, 0, 2) if turns[0] else image
    assert (upright == expected[:: -1 if turns[2] else 1, :: -1 if turns[1] else 1]).all()


@pytest.mark.parametrize("architecture", ["sm_87", "sm_90", "sm_110"])
def test_the_kernel_compiles_for_orin_hopper_and_thor(architecture):
    assert compile_kernel(architecture).startswith(b"\x7fELF")


def test_a_gpu_that_nvrtc_does_not_know_is_named():
    with pytest.raises(BackendError, match=r"cannot compile for sm_10 \(.*gpu-architecture"):
        compile_kernel("sm_10")


@pytest.mark.parametrize(
    ("planar", "surface"), [("yuv420p", "nv12"), ("yuv420p10le", "p010le"), ("yuv444p", "yuv444p")]
)
def test_nvdecs_surfaces_are_read_like_softwares_planes(fake, planar, surface):
    av = pytest.importorskip("av", reason="needs PyAV")
    from edge_runtime.sources.decoders import Nvdec
    from edge_runtime.sources.planes import Orientation, to_picture

    frame = av.VideoFrame.from_ndarray(drawn.tower()[:, :950].copy(), "rgb24").reformat(format=planar)
    held, turn = frame.reformat(format=surface), Orientation(transpose=True, flip_x=True)
    tags = {name: getattr(frame, name) for name in ("format", "colorspace", "color_range")}
    decoded = SimpleNamespace(sw_format=held.format, planes=held.planes, **tags)
    picture = Nvdec(SimpleNamespace(codec_context=SimpleNamespace()))._picture(decoded, turn)
    assert fake.driver.waited_for == [1]  # the stream that FFmpeg fills surfaces on
    assert_close(picture.scaled((270, 475)), to_picture(frame, turn).scaled((270, 475)))
