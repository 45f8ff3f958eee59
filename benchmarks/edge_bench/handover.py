"""Times `publish` and the report's page on made runs: python -m edge_bench.handover [ASSETS ...]"""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge_runtime.frame import BGR_TO_RGB, Picture
from edge_runtime.handover import Settings, publish
from edge_runtime.handover.names import crop_box, crop_name, frame_name
from edge_runtime.position import Position
from edge_runtime.records import FORMAT, Asset, Defect, FrameResult, Latency, Sighting, Summary
from edge_runtime.states import FAULTS, INSULATOR, INTACT, UNKNOWN
from edge_runtime.towers import Tower, Towers

_SIZE = (1920, 1080)
_BOX, _FAULT_BOX = (500.0, 400.0, 1300.0, 640.0), (840.0, 470.0, 930.0, 570.0)
_ASSETS_PER_TOWER, _FRAMES_PER_ASSET = 10, 20
_SHARES = dict.fromkeys(FAULTS, 0.1 / len(FAULTS)) | {UNKNOWN: 0.1, INTACT: 0.8}
_REPEATS = 5


def made_run(folder: Path, assets: int) -> Path:
    """A flight along a winding line, in which a tenth of the strings have a defect."""
    (folder / "evidence").mkdir(parents=True)
    texture = np.random.default_rng(0).integers(0, 256, (_SIZE[1] // 12, _SIZE[0] // 12, 3), np.uint8)
    image = cv2.resize(texture, _SIZE, interpolation=cv2.INTER_CUBIC)  # it compresses like an aerial photo
    crop = Picture([image], BGR_TO_RGB).crop(crop_box(_BOX))
    crop_jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
    frame_jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
    found, encoder = list(_assets(assets)), msgspec.json.Encoder()
    for asset in found:
        (folder / crop_name(asset.asset)).write_bytes(crop_jpeg)
        if asset.faults:
            (folder / frame_name(asset.asset)).write_bytes(frame_jpeg)
    (folder / "assets.jsonl").write_bytes(encoder.encode_lines(found))
    (folder / "detections.jsonl").write_bytes(encoder.encode_lines(_frames(found)))
    timing = 0.0, 0.0, 0.0, None, Latency(0, 0), dict[str, float]()
    summary = Summary(FORMAT, True, 0, 0, 0, *timing, "none", "none", "fp32", (0, 0), 0.5, {}, {}, [])
    (folder / "summary.json").write_bytes(encoder.encode(summary))
    towers = [Tower(f"T{n + 1}", *_along(n, 0)) for n in range(assets // _ASSETS_PER_TOWER + 3)]
    Settings(Towers(towers), Settings.read().severity).save(folder)
    return folder


def _along(spans: float, aside_m: float) -> tuple[float, float]:
    return round(47 + 0.02 * float(np.sin(spans / 25)) + aside_m / 111_195, 7), round(8 + 0.004 * spans, 7)


def _position(frame: int) -> Position:
    """The aircraft lingers at each tower."""
    spans = frame / (_ASSETS_PER_TOWER * _FRAMES_PER_ASSET) - 0.5
    return Position(*_along(round(spans) + 16 * (spans - round(spans)) ** 5, 25), 35.0)


def _assets(count: int) -> Iterator[Asset]:
    states = np.random.default_rng(0).choice(list(_SHARES), count, p=list(_SHARES.values())).tolist()
    for index, state in enumerate(states):
        frame = index * _FRAMES_PER_ASSET + _FRAMES_PER_ASSET // 2
        defects = [Defect(_FAULT_BOX, state, 0.8)] if state in FAULTS else []
        view = "flight.mp4", frame, round(frame / 30, 4), _BOX, _position(frame)
        yield Asset(index + 1, INSULATOR, 0.9, state, 0.8, defects, [d.kind for d in defects], *view)


def _frames(assets: list[Asset]) -> Iterator[FrameResult]:
    for frame in range(len(assets) * _FRAMES_PER_ASSET):
        a = assets[frame // _FRAMES_PER_ASSET]
        seen = Sighting(a.box, a.label, a.score, a.asset, a.state, a.state_score, a.defects)
        yield FrameResult(a.source, frame, round(frame / 30, 4), *_SIZE, True, _position(frame), [seen])


def publish_ms(folder: Path) -> float:
    start = time.perf_counter()
    publish(folder)
    return 1000 * (time.perf_counter() - start)


def page_ms(report: Path, chromium: str) -> tuple[float, float]:
    """From asking for the page to its first paint with all sections built; and a search, to its paint."""
    from playwright.sync_api import sync_playwright

    painted = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    search = "const box = document.querySelector('[name=text]'); box.value = 'T1'; box.form.oninput()"
    loads, searches = [], []
    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page()
        for _ in range(_REPEATS):
            page.goto(report.as_uri())
            loads.append(page.evaluate(f"async () => {{ {painted}; return performance.now() }}"))
            timed = f"const start = performance.now(); {search}; {painted}; return performance.now() - start"
            searches.append(page.evaluate(f"async () => {{ {timed} }}"))
    return statistics.median(loads), statistics.median(searches)


def main() -> None:
    chromium = shutil.which("chromium")
    print(f"Medians of {_REPEATS}." + ("" if chromium else " Install Chromium to time the page as well."))
    for assets in map(int, sys.argv[1:] or ("50", "500", "5000")):
        with tempfile.TemporaryDirectory() as scratch:
            folder = made_run(Path(scratch) / "run", assets)
            took = statistics.median(publish_ms(folder) for _ in range(_REPEATS))
            report = folder / "report.html"
            line = (
                f"{assets:6} assets: publish {took:.0f} ms, report.html {report.stat().st_size / 1e6:.1f} MB"
            )
            if chromium:
                line += ", page load {:.0f} ms, search {:.0f} ms".format(*page_ms(report, chromium))
            print(line)


if __name__ == "__main__":
    main()
