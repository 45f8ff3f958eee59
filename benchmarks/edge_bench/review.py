"""Times edge-review on made runs, half reviewed: python -m edge_bench.review [ASSETS ...]"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from edge_bench.handover import made_run
from edge_runtime.handover.decisions import FORMAT, Answer, Decision, append_decisions
from edge_runtime.handover.stored import read_assets
from edge_runtime.review.desk import Desk
from edge_runtime.review.site import serving

_KEYS = 30
_CONFIRM = """async () => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "c", bubbles: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const painted = performance.now() - start;
    const saved = document.getElementById("saved");
    while (saved.textContent !== "All saved") await new Promise((done) => setTimeout(done));
    return [painted, performance.now() - start];
}"""


def half_reviewed(folder: Path) -> Path:
    decisions = []
    for asset in read_assets(folder)[::2]:
        answer = Answer(asset.label, asset.state, asset.faults, asset.defects)
        decisions.append(
            Decision(FORMAT, f"{asset.asset:016x}", "", "", "confirm", None, asset, answer, [], "")
        )
    append_decisions(folder, decisions)
    return folder


def timings_ms(folder: Path, chromium: str) -> tuple[float, float, float]:
    """From reading the run to the first finding; and the medians from a key to its paint, and to the disk."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page, start = browser.new_page(), time.perf_counter()
        with serving(Desk(folder), "benchmark") as server:
            page.goto(server.url)
            page.wait_for_selector(".row")
            opened = 1000 * (time.perf_counter() - start)
            painted, saved = zip(*(page.evaluate(_CONFIRM) for _ in range(_KEYS)), strict=True)
    return opened, statistics.median(painted), statistics.median(saved)


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("This benchmark needs Chromium.")
    for assets in map(int, sys.argv[1:] or ("500", "5000")):
        with tempfile.TemporaryDirectory() as scratch:
            opened, painted, saved = timings_ms(
                half_reviewed(made_run(Path(scratch) / "run", assets)), chromium
            )
        print(
            f"{assets:6} assets: opens {opened:.0f} ms, next finding {painted:.0f} ms, saved {saved:.0f} ms"
        )


if __name__ == "__main__":
    main()
