import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from edge_runtime.privacy import disable_telemetry
from tests import drawn

disable_telemetry()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_RUNTIME_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "samples").is_dir():
        pytest.skip("needs the real photos and samples in ../shared, which are not part of the project")
    return folder


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    """One second over the drawn tower, with the index in front."""
    pytest.importorskip("av", reason="needs PyAV")
    frames = [drawn.tower(2 * index) for index in range(30)]
    path = tmp_path_factory.mktemp("flight") / "flight.mp4"
    return drawn.write_video(path, frames, options={"movflags": "faststart"})


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return drawn.write_set(tmp_path_factory.mktemp("data") / "drawn")


def installed(name):
    return str(Path(sys.executable).with_name(name))


@pytest.fixture
def command(tmp_path):
    """Runs an installed command in an empty folder."""

    def run(name, *arguments):
        line = [installed(name), *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    return run
