"""Small run folders, written by hand."""

import csv
import json

import cv2
import msgspec
import numpy as np

from edge_runtime.frame import BGR_TO_RGB, Picture
from edge_runtime.handover import Settings
from edge_runtime.handover.decisions import FORMAT, Decision, append_decisions
from edge_runtime.handover.names import crop_box, crop_name, frame_name
from edge_runtime.position import Position
from edge_runtime.records import Asset, Defect, FrameResult, Sighting
from edge_runtime.states import FAULTS
from edge_runtime.towers import Tower, Towers

SIZE, BOX, FAULT_BOX = (320, 180), (61.0, 50.0, 250.0, 110.0), (150.0, 60.0, 180.0, 100.0)
SUMMARY = {  # as release 0.1.0 wrote it
    **{"format": 1, "complete": True, "frames": 9, "frames_detected": 3, "frames_dropped": 0, "seconds": 0.1},
    **{"startup_seconds": 0.5, "fps": 90.0, "detector_fps": 61.5, "latency_ms": {"p50": 9.0, "p95": 20.0}},
    **{
        "stages_ms": {},
        "backend": "openvino",
        "device": "CPU",
        "precision": "fp32",
        "input_size": [608, 352],
    },
    **{
        "confidence": 0.5,
        "models": {"detector": {"name": "compact", "sha256": "0" * 64, "precision": "fp32"}},
    },
    **{"assets": {}, "problems": []},
}


def north(metres):
    return Position(round(47 + metres / 111_171, 7), 8.0, 30.0)


def line_of(*names, span_m=300):
    return [Tower(name, north(index * span_m).lat, 8.0) for index, name in enumerate(names)]


def asset(number, state, metres=None, source="flight.mp4", frame=None, faults=None):
    faults = faults or [state] * (state in FAULTS)
    defects, frame = [Defect(FAULT_BOX, kind, 0.8) for kind in faults], number if frame is None else frame
    view = source, frame, round(frame / 30, 4), BOX, None if metres is None else north(metres)
    return Asset(
        number, "insulator" if state else "damper", 0.9, state, state and 0.8, defects, faults, *view
    )


def frame_of(found):
    seen = Sighting(
        found.box, found.label, found.score, found.asset, found.state, found.state_score, found.defects
    )
    return FrameResult(found.source, found.frame, found.time_s, *SIZE, True, found.position, [seen])


def write_run(folder, assets, towers=(), passed=(), summary=None):
    """The fault is a blue patch on grey. `passed` are places that were flown over afterwards."""
    (folder / "evidence").mkdir(parents=True)
    image = np.full((*SIZE[::-1], 3), 128, np.uint8)
    x0, y0, x1, y1 = map(int, FAULT_BOX)
    image[y0:y1, x0:x1] = 255, 0, 0
    for found in assets:
        crop = Picture([image], BGR_TO_RGB).crop(crop_box(found.box))
        cv2.imwrite(str(folder / crop_name(found.asset)), crop[..., ::-1])
        if found.faults:
            cv2.imwrite(str(folder / frame_name(found.asset)), image)
    empty = [FrameResult("later.mp4", n, n / 30, *SIZE, True, north(m), []) for n, m in enumerate(passed)]
    encoder = msgspec.json.Encoder()
    (folder / "assets.jsonl").write_bytes(encoder.encode_lines(assets))
    (folder / "detections.jsonl").write_bytes(encoder.encode_lines([*map(frame_of, assets), *empty]))
    (folder / "summary.json").write_text(json.dumps(SUMMARY | (summary or {})))
    Settings(Towers(towers) if towers else None, Settings.read().severity).save(folder)
    return folder


def decide(folder, action, seen, answer, reviewer="inspector", comment=""):
    key = f"{seen.frame:016x}"
    decision = Decision(
        FORMAT, key, "2026-05-04T10:20:30Z", reviewer, action, None, seen, answer, [], comment
    )
    append_decisions(folder, [decision])


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
