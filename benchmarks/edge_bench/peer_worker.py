"""Times Ultralytics and torchvision in their own environment: `python -I peer_worker.py FOLDER`.

It answers each JSON line on its input with one on its output. It imports nothing of this project, and nothing
of this project imports it. docs/benchmark.md gives the reason for each setting.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import Any

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_ANSWERS = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # the libraries print
os.chdir(sys.argv[1])
os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_CONFIG_DIR=sys.argv[1],
    YOLO_VERBOSE="false",
    ORT_DISABLE_TELEMETRY="1",
    OMP_NUM_THREADS=str(_CORES),
)
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import cv2  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
import torchvision  # noqa: E402
import ultralytics  # noqa: E402
from ultralytics.data import load_inference_source  # noqa: E402
from ultralytics.engine.exporter import Exporter  # noqa: E402

Request = dict[str, Any]
Size = tuple[int, int]  # width, height
_INT8 = "openvino int8"
_EXPORTS = {
    "torch": "model.pt",
    "onnx": "model.onnx",
    "openvino": "model_openvino_model",
    _INT8: "model_int8_openvino_model",
    "engine": "model.engine",
}
_GPU = torch.cuda.is_available()
_OPTIONS = {"verbose": False} | ({"half": True} if _GPU else {})
_CLASSES = 4
_CALIBRATION_PICTURES = 16
_CLASSIFIER, _CROP = "yolo26n-cls", (160, 160)
_EARLY_LOOKS, _EARLY_S, _LATER_S = 3, 0.3, 1.5


def _settle(network: Any, size: Size) -> None:
    """Fits random batch norms to an input. Otherwise activations shrink to denormals, on which CPUs crawl."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.nn.functional.interpolate(torch.rand(2, 3, 40, 40), size[::-1]))
    network.eval()


def _random_weights(name: str, size: Size, path: Path) -> None:
    torch.manual_seed(0)
    model = ultralytics.YOLO(f"{name}.yaml")
    network = type(model.model)(f"{name}.yaml", nc=_CLASSES, verbose=False)
    network.args, network.task = model.model.args, model.task
    _settle(network, size)
    # The scores keep their low start, so that no box reaches NMS. The arithmetic stays the same.
    for branch in getattr(network.model[-1], "cv3", ()):
        branch[-1].weight.data *= 1e-3
    model.model = network
    model.save(path)


def _export(weights: Path, backend: str, size: Size, source: str) -> None:
    options: dict[str, Any] = _OPTIONS if backend == "engine" else {}
    if backend == _INT8:
        # Ultralytics' own loader wants a labelled data set, and downloads a font for it.
        batches = islice(load_inference_source(source), _CALIBRATION_PICTURES)
        pictures = [cv2.cvtColor(cv2.resize(images[0], size), cv2.COLOR_BGR2RGB) for _, images, _ in batches]
        samples = [torch.from_numpy(picture).permute(2, 0, 1) for picture in pictures]
        Exporter.get_int8_calibration_dataloader = lambda *_: samples
        options = {"quantize": 8}
    ultralytics.YOLO(weights).export(format=backend.split()[0], imgsz=size[::-1], **options)


@cache
def _model(name: str, backend: str, size: Size, role: str, source: str) -> Any:
    """`name` is an architecture, or a .pt file. Each role has its own copy, with its own callbacks."""
    given = name.endswith(".pt")
    key = hashlib.sha256(Path(name).read_bytes()).hexdigest()[:16] if given else name
    folder = Path(f"{ultralytics.__version__}-{key}-{size[0]}x{size[1]}-{backend}")
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=".", prefix=".partial-") as scratch:
            weights = Path(scratch, "export", _EXPORTS["torch"]).absolute()
            weights.parent.mkdir()
            shutil.copy(name, weights) if given else _random_weights(name, size, weights)
            if backend != "torch":
                _export(weights, backend, size, source)
            weights.parent.rename(folder)
    model = ultralytics.YOLO(folder / _EXPORTS[backend], task="classify" if name == _CLASSIFIER else "detect")
    model.predict(np.zeros((size[1], size[0], 3), np.uint8), imgsz=size[::-1], **_OPTIONS)
    return model


def _loaded(request: Request) -> tuple[Any, dict[str, Any]]:
    size = (request["size"][0], request["size"][1])
    model = _model(request["model"], request["backend"], size, request["job"], request["source"])
    return model, _OPTIONS | {"imgsz": size[::-1]}


def _precision(request: Request) -> str:
    if request["backend"] == _INT8:
        return "int8"
    if request["backend"] == "openvino":  # which chooses bf16 by itself where the CPU has it
        compiled = _loaded(request)[0].predictor.model.backend.ov_compiled_model
        kind = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        return str({"f32": "fp32", "f16": "fp16"}.get(kind, kind))
    return "fp16" if _GPU and request["backend"] != "onnx" else "fp32"


# A job loads its models, and gives what then yields the number of objects in each frame or photo.


def detect(request: Request) -> Iterator[int]:
    model, options = _loaded(request)
    return (len(result) for result in model.predict(request["source"], stream=True, **options))


def track(request: Request) -> Iterator[int]:
    """ByteTrack, and a classifier on each string's crop: three early looks, then one now and then."""
    model, options = _loaded(request)
    classifier = _model(_CLASSIFIER, request["backend"], _CROP, "classify", request["source"])
    stride, replayed = request["stride"], request["boxes"]
    strings = [0] if replayed else [n for n, name in model.names.items() if "insulator" in name.lower()]
    # Random weights find nothing, so the tracker is handed what edge-run found in the same frames.
    boxes = iter([torch.tensor(frame).reshape(-1, 6) for frame in (replayed or [])[stride - 1 :: stride]])

    def hand_over(predictor: Any) -> None:
        predictor.results[0].update(boxes=next(boxes))

    def frames() -> Iterator[int]:
        looks: dict[int, list[float]] = defaultdict(list)
        callbacks = model.callbacks["on_predict_postprocess_end"]
        callbacks[:] = [hand_over] * bool(replayed) + [
            c for c in callbacks if getattr(c, "__name__", "") != "hand_over"
        ]
        results = model.track(
            request["source"], stream=True, tracker="bytetrack.yaml", vid_stride=stride, **options
        )
        for index, result in enumerate(results):
            time_s = index * stride / request["fps"]
            for *box, number, _, label in result.boxes.data.tolist() if result.boxes.is_track else []:
                past, (x0, y0, x1, y1) = looks[number], map(int, box)
                due = not past or time_s - past[-1] >= (_EARLY_S if len(past) < _EARLY_LOOKS else _LATER_S)
                if due and (label in strings or not strings) and x1 > x0 and y1 > y0:
                    past.append(time_s)
                    crop = cv2.resize(result.orig_img[y0:y1, x0:x1], _CROP)
                    classifier.predict(crop, imgsz=_CROP, **_OPTIONS)
            yield from [len(result)] * stride

    return frames()


def tiles(request: Request) -> Iterator[int]:
    """The next photo is decoded and scaled while this one's tiles are detected. Nothing is merged."""
    model, options = _loaded(request)
    (width, height), paths = request["size"], sorted(Path(request["source"]).iterdir())[: request["frames"]]

    def cut(path: Path) -> list[Any]:
        photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
        assert photo is not None
        levels = [(cv2.resize(photo, level["size"]), level["tiles"]) for level in request["levels"]]
        return [image[y : y + height, x : x + width] for image, origins in levels for x, y in origins]

    def photos() -> Iterator[int]:
        with ThreadPoolExecutor(1) as reader:
            for pieces in reader.map(cut, paths):
                yield sum(len(model.predict(piece, **options)[0]) for piece in pieces)

    return photos()


@cache
def _reference_model(name: str, size: Size) -> Any:
    """No score passes 1, so random weights do not flood the last suppression."""
    torch.manual_seed(0)
    shared = {"weights": None, "weights_backbone": None, "num_classes": _CLASSES + 1}
    if name == "ssd300":
        model = torchvision.models.detection.ssd300_vgg16(score_thresh=1.0, **shared)
    else:
        model = torchvision.models.detection.fasterrcnn_resnet50_fpn(
            min_size=min(size),
            max_size=max(size),
            rpn_post_nms_top_n_test=300,
            box_score_thresh=1.0,
            **shared,
        )
        _settle(model.backbone, (256, 256))
    return model.eval().to("cuda" if _GPU else "cpu")


def reference(request: Request) -> Iterator[int]:
    model = _reference_model(request["model"], tuple(request["size"]))

    def frames() -> Iterator[int]:
        video = cv2.VideoCapture(request["source"])
        while (frame := video.read()[1]) is not None:
            small = cv2.cvtColor(cv2.resize(frame, request["size"]), cv2.COLOR_BGR2RGB)
            with torch.inference_mode(), torch.autocast("cuda", enabled=_GPU):
                [found] = model(
                    [torch.from_numpy(small).to("cuda" if _GPU else "cpu").permute(2, 0, 1) / 255]
                )
            yield len(found["boxes"].cpu())

    return frames()


_JOBS: dict[str, Callable[[Request], Any]] = {job.__name__: job for job in (detect, track, tiles, reference)}


def _answer(request: Request) -> dict[str, Any]:
    if request["job"] == "about":
        versions = {item.name.lower(): item.version for item in distributions()}
        return {"versions": versions, "gpu": torch.cuda.get_device_name() if _GPU else None}
    with closing(_JOBS[request["job"]](request)) as counts:
        # Ultralytics keeps torch off one core. Beside another back end, torch's idle threads would spin.
        torch.set_num_threads(_CORES if request["backend"] == "torch" else 1)
        start, objects = time.perf_counter(), []
        for count in islice(counts, request["frames"]):
            objects.append(count)
            if time.perf_counter() - start > (request["patience_s"] or float("inf")):
                break
        taken = {"frames": len(objects), "seconds": time.perf_counter() - start, "objects": np.mean(objects)}
    return taken | {"precision": _precision(request)}


def main() -> None:
    ultralytics.settings.update({"sync": False})
    for line in sys.stdin:
        try:
            answer = _answer(json.loads(line))
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=_ANSWERS, flush=True)


if __name__ == "__main__":
    main()
