"""Times Ultralytics YOLO26n, detecting only, with random weights. Runs in the peer's own environment.

    python peer.py FOLDER FORMAT VIDEO FRAMES

It imports nothing of this project, and nothing of this project imports it. The last line printed is JSON.
"""

import json
import os
import sys
import time
from pathlib import Path

_SIZE = (384, 640)
_EXPORTS = {"torch": "yolo26n.pt", "onnx": "yolo26n.onnx", "openvino": "yolo26n_openvino_model"}


def main(folder: str, kind: str, video: str, frames: str) -> None:
    os.chdir(folder)
    os.environ.update(
        YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=folder, ORT_DISABLE_TELEMETRY="1"
    )
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import numpy as np
    import ultralytics

    ultralytics.settings.update({"sync": False})
    if not Path(_EXPORTS["torch"]).exists():
        ultralytics.YOLO("yolo26n.yaml").save(_EXPORTS["torch"])
    if not Path(_EXPORTS[kind]).exists():
        ultralytics.YOLO(_EXPORTS["torch"]).export(format=kind, imgsz=_SIZE)
    model = ultralytics.YOLO(_EXPORTS[kind], task="detect")
    for _ in range(3):
        model.predict(np.zeros((1080, 1920, 3), np.uint8), imgsz=_SIZE, verbose=False)
    start, done = time.perf_counter(), 0
    for _ in model.predict(video, imgsz=_SIZE, stream=True, verbose=False):
        done += 1
        if done == int(frames):
            break
    print(json.dumps({"fps": done / (time.perf_counter() - start), "version": ultralytics.__version__}))


if __name__ == "__main__":
    main(*sys.argv[1:])
