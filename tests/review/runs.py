"""Run folders written by hand, so that a test says exactly what the machine found."""

import secrets

import msgspec

from edge_runtime.handover.decisions import Answer
from edge_runtime.handover.names import crop_name, frame_name
from edge_runtime.handover.standing import standings
from edge_runtime.handover.stored import read_run
from edge_runtime.records import Asset, Defect, FrameResult, Input, Latency, Sighting, Summary
from edge_runtime.review.desk import Desk, Ruling
from edge_runtime.sinks.evidence import prove, save
from edge_runtime.sources.copies import fingerprint
from edge_runtime.sources.photos import read_photo
from tests import drawn

SIZE = (480, 270)
LEFT, RIGHT, SPARE = (40.0, 40.0, 240.0, 80.0), (300.0, 60.0, 340.0, 240.0), (60.0, 180.0, 220.0, 215.0)
GAP, FAR_GAP = (100.0, 45.0, 125.0, 75.0), (200.0, 45.0, 225.0, 75.0)
INTACT, NO_OBJECT = Answer("insulator", "intact"), Answer(None)


def photo(path, seed=0):
    image = drawn.ground(*SIZE, seed)
    drawn.draw_string(image, (40, 60), (240, 60), 36, 3)
    drawn.draw_string(image, (320, 60), (320, 240), 36)
    return drawn.write_photo(path, image)


def found(number, box=LEFT, state="intact", gap=GAP, source="a.jpg", frame=0):
    """`state` may also be the label of a fitting."""
    if state in ("damper", "ring"):
        return Asset(number, state, 0.8, None, None, [], [], source, frame, frame / 30, box)
    defects = [] if state in ("intact", "unknown") else [Defect(gap, state, 0.9)]
    faults = [defect.kind for defect in defects]
    return Asset(number, "insulator", 0.8, state, 0.9, defects, faults, source, frame, frame / 30, box)


def faulty(kind, gap=GAP):
    return Answer("insulator", kind, [kind], [Defect(gap, kind, 1.0)] if gap else [])


def sighted(asset, box=None, defects=None):
    defects = asset.defects if defects is None else defects
    return Sighting(box or asset.box, asset.label, 0.8, asset.asset, asset.state, 0.9, defects)


def write_run(folder, files, assets, tracks=None):
    """`tracks` gives a video's sightings frame by frame. Photos get their evidence."""
    folder.mkdir(parents=True)
    inputs = [Input(path.name, str(path), fingerprint(path), tracks is None) for path in files]
    frames = [
        FrameResult(path.name, frame, round(frame / 30, 4), *SIZE, True, None, objects)
        for path in files
        for frame, objects in enumerate(tracks or [[sighted(a) for a in assets if a.source == path.name]])
    ]
    for asset in assets if tracks is None else ():
        picture = read_photo(next(path for path in files if path.name == asset.source))
        save(folder, prove(asset, picture), crop_name(asset.asset), frame_name(asset.asset))
    speed = (1.0, 0.0, 1.0, None, Latency(1, 1), {})
    summary = Summary(1, True, len(frames), 1, 0, *speed, "openvino", "CPU", "fp32", SIZE, 0.3, {}, {}, [])
    encoder = msgspec.json.Encoder()
    (folder / "summary.json").write_bytes(encoder.encode(summary))
    (folder / "inputs.json").write_bytes(encoder.encode(inputs))
    (folder / "assets.jsonl").write_bytes(encoder.encode_lines(assets))
    (folder / "detections.jsonl").write_bytes(encoder.encode_lines(frames))
    return folder


def ruling(asset, answer=None, comment=""):
    """Confirms, unless given another answer. An asset numbered 0 is one that the machine missed."""
    answer = answer or Answer(asset.label, asset.state, asset.faults, asset.defects)
    machine = asset if asset.asset else None
    return Ruling(secrets.token_hex(8), machine, asset.source, asset.frame, asset.box, answer, comment)


def rule(folder, asset, answer=None):
    return Desk(folder).decide(ruling(asset, answer), "tester")


def stood(folder):
    run = read_run(folder)
    return standings(folder, run.assets, run.inputs)


def verdicts(folder):
    return [(standing.asset.state, standing.status) for standing in stood(folder)]
