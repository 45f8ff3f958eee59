"""Pictures and videos made on the spot, so that most tests need no real data."""

import functools
import json
from fractions import Fraction

import cv2
import numpy as np


def ground(width, height, seed=0):
    """Fields with enough texture to follow the camera by."""
    rng = np.random.default_rng(seed)
    total = np.zeros((height, width), np.float32)
    for cell, amount in ((160, 22), (40, 14), (10, 7)):
        coarse = rng.normal(0, amount, (height // cell + 2, width // cell + 2)).astype(np.float32)
        total += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return (total[..., None] + [105, 125, 80]).clip(0, 200).astype(np.uint8)


def draw_string(image, start, end, width, missing=None):
    """A cap-and-pin string, seen from the side. Gives the centre of the disc that was left out."""
    start, end = np.array(start, float), np.array(end, float)
    run = end - start
    angle, discs = np.degrees(np.arctan2(run[1], run[0])), int(np.hypot(*run) / (0.5 * width))

    def ellipse(centre, along, across, colour):
        cv2.ellipse(image, (tuple(centre), (along * width, across * width), angle), colour, -1, cv2.LINE_AA)

    cv2.line(
        image,
        (start - run).astype(int),
        (end + run).astype(int),
        (70, 70, 75),
        max(width // 16, 1),
        cv2.LINE_AA,
    )
    step = run / discs
    for disc in range(discs):
        centre = start + step * (disc + 0.5)
        ellipse(centre - 0.4 * step, 0.46, 0.34, (135, 138, 140))
        ellipse(centre - 0.4 * step, 0.4, 0.14, (185, 188, 190))
        if disc != missing:
            ellipse(centre + 0.08 * step, 0.26, 1.0, (20, 70, 68))
            ellipse(centre, 0.22, 0.97, (70, 165, 155))
            ellipse(centre - 0.08 * step, 0.07, 0.75, (190, 235, 228))
    return None if missing is None else start + step * (missing + 0.5)


FAULTY, SOUND = ((130, 110), (560, 230), 50), ((740, 120), (790, 440), 46)


def tower(shift=0):
    """RGB, with one string that has lost a cap and one that is intact, moved right by up to 64 px."""
    return _wide_tower()[:, 64 - shift : 1024 - shift].copy()


@functools.cache
def _wide_tower():
    image = ground(1024, 540)
    for (start, end, width), missing in ((FAULTY, 7), (SOUND, None)):
        draw_string(image, np.add(start, [64, 0]), np.add(end, [64, 0]), width, missing)
    return image


def write_video(path, images, codec="libx264", pix_fmt="yuv420p", colours=("itu601", "MPEG"), **settings):
    """`settings`: `times` in seconds, a display `matrix`, `audio` in seconds, and the muxer's `options`."""
    import av  # the GPU tests run without it

    with av.open(str(path), "w", options=settings.get("options", {})) as container:
        audio = container.add_stream("mp2", rate=48000) if settings.get("audio") else None
        tags = {
            "colorspace": {"itu601": "smpte170m", "itu709": "bt709"}[colours[0]],
            "color_range": colours[1].lower(),
        }
        quality = {"crf": "14", "preset": "ultrafast", "x265-params": "log-level=none"}
        stream = container.add_stream(codec, rate=30, options=quality | tags)
        (stream.height, stream.width), stream.pix_fmt = images[0].shape[:2], pix_fmt
        times = settings.get("times", np.arange(len(images)) / 30)
        tick = stream.codec_context.time_base = Fraction(1, 30)
        for index, (image, time_s) in enumerate(zip(images, times, strict=True)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame = frame.reformat(format=pix_fmt, dst_colorspace=colours[0], dst_color_range=colours[1])
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))
            if audio and index == 0:
                sound = av.AudioFrame.from_ndarray(
                    np.zeros((1, 96000 * settings["audio"]), np.int16), "s16", "stereo"
                )
                sound.sample_rate, sound.pts = 48000, 0
                container.mux(audio.encode(sound))
        container.mux(stream.encode(None))
    if "matrix" in settings:
        _set_matrix(path, *settings["matrix"])
    return path


def _set_matrix(path, a, b, c, d):
    content = bytearray(path.read_bytes())
    at = content.rindex(b"tkhd") + 44
    content[at : at + 20] = (np.array([a, b, 0, c, d]) << 16).astype(">i4").tobytes()
    path.write_bytes(content)


def write_photo(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image[..., ::-1])[1].tobytes())
    return path


def write_set(folder, photos=3):
    """A labelled set with train.json and val.json."""
    images, annotations = [], []
    for index in range(photos):
        image = ground(960, 540, index)
        for (start, end, width), missing in ((FAULTY, 4 + index), (SOUND, None)):
            gap = draw_string(image, start, end, width, missing)
            run = np.subtract(end, start)
            reach = np.abs(run[::-1]) / np.hypot(*run) * width / 2
            box = [*(np.minimum(start, end) - reach), *(np.abs(run) + 2 * reach)]
            attributes = {
                "axis": [[*start, width], [*end, width]],
                "state": "missing_cap" if missing else "intact",
            }
            annotations.append({"image_id": index, "category_id": 1, "bbox": box, "attributes": attributes})
            if missing:
                annotations.append({"image_id": index, "category_id": 2, "bbox": [*(gap - 22), 44, 44]})
        write_photo(folder / "images" / f"{index}.jpg", image)
        images.append({"id": index, "file_name": f"{index}.jpg", "width": 960, "height": 540})
    categories = [{"id": 1, "name": "insulator"}, {"id": 2, "name": "missing_cap"}]
    for split in ("train", "val"):
        coco = {"images": images, "categories": categories, "annotations": annotations}
        (folder / f"{split}.json").write_text(json.dumps(coco))
    return folder
