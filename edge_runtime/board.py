"""What a Jetson says of itself: its release, power mode, watts and temperature."""

import re
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

_RELEASE_FILE, _MODEL_FILE = Path("/etc/nv_tegra_release"), Path("/proc/device-tree/model")
# The first L4T release of each, newest first.
_JETPACKS = {
    (39, 0): "7.2+",
    (38, 0): "7.0/7.1",
    (36, 4): "6.1/6.2",
    (36, 0): "6.0",
    (34, 0): "5",
    (0, 0): "4",
}
_INTERVAL_MS = 250
_PATIENCE_S = 2.0
_LONGEST_LINE = 4096
# A rail is NAME now/mean[/peak], in milliwatts. JetPack 4 writes no unit; RAM and SWAP end in MB.
_RAIL = re.compile(r"(?<!\S)([A-Z]\w*) (-?\d{1,9})(?:mW)?(?:/-?\d+(?:mW)?){1,2}(?!\S)")
_SENSOR = re.compile(r"(?<!\S)(\w+)@(-?\d{1,3}(?:\.\d+)?)C")
_TOTALS = ("VDD_IN", "VIN", "POM_5V_IN")  # each includes every other rail
_WITHIN_ANOTHER = "VDDQ_VDD2_1V8AO"  # AGX Orin's VIN_SYS_5V0 includes it
_ASLEEP_C = -256


class Jetson(Struct, frozen=True):
    model: str
    l4t: str
    jetpack: str
    power_mode: str | None


class Power(Struct, frozen=True):
    power_mode: str | None
    watts: float  # the whole module's, as a mean over the run
    temperature_c: float | None  # the highest seen
    frames_per_joule: float


class Sample(Struct, frozen=True):
    watts: float | None
    temperature_c: float | None  # of the hottest sensor


def is_jetson() -> bool:
    return _release() is not None


def _release() -> re.Match[str] | None:
    return re.search(r"R(\d+) .*?REVISION: (\d+)((?:\.\d+)*)", _read(_RELEASE_FILE))


def jetson() -> Jetson | None:
    release = _release()
    if release is None:
        return None
    jetpack = next(name for first, name in _JETPACKS.items() if (int(release[1]), int(release[2])) >= first)
    model = _read(_MODEL_FILE).strip("\0\n ") or "Jetson"  # containers hide the device tree
    return Jetson(model, f"{release[1]}.{release[2]}{release[3]}", jetpack, _power_mode())


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _power_mode() -> str | None:
    try:
        done = subprocess.run(["nvpmodel", "-q"], capture_output=True, errors="replace", timeout=_PATIENCE_S)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(r"NV Power Mode: *(\S.*)", done.stdout)
    return found[1].strip() if found else None


def parse_tegrastats(line: str) -> Sample:
    # An idle rail can read below zero.
    rails = {name: max(int(now), 0) for name, now in _RAIL.findall(line) if name != _WITHIN_ANOTHER}
    total = next((rails[name] for name in _TOTALS if name in rails), sum(rails.values()))
    # Xavier's PMIC sensor always says 100C.
    sensors = [float(value) for name, value in _SENSOR.findall(line) if name.upper() != "PMIC"]
    return Sample(total / 1000 or None, max((c for c in sensors if c > _ASLEEP_C), default=None))


class PowerMeter:
    """Follows tegrastats from `start` to `close`. Off a Jetson, or without that program, it does nothing."""

    def __init__(self) -> None:
        self._board: Jetson | None = None
        self._running: tuple[subprocess.Popen[str], threading.Thread] | None = None
        self._total = (0.0, 0)  # watts summed, and samples: one value, so that threads see both or neither
        self._hottest_c: float | None = None

    def start(self) -> None:
        if self._running or not (board := jetson()):
            return
        self._board = board
        with suppress(OSError):
            # If this process is killed, tegrastats ends at its next line, on the broken pipe.
            process = subprocess.Popen(
                ["tegrastats", "--interval", str(_INTERVAL_MS)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                errors="replace",
            )
            reader = threading.Thread(
                target=self._follow, args=(process.stdout,), name="edge-power", daemon=True
            )
            reader.start()
            self._running = process, reader

    def close(self) -> None:
        if self._running:
            (process, reader), self._running = self._running, None
            process.kill()
            process.wait()
            reader.join(_PATIENCE_S)

    def reading(self, frames: int, seconds: float) -> Power | None:
        """So far, or in all once closed. None until the first sample has come."""
        summed, samples = self._total
        if self._board is None or not samples or seconds <= 0:
            return None
        watts = summed / samples
        return Power(
            self._board.power_mode, round(watts, 2), self._hottest_c, round(frames / (watts * seconds), 3)
        )

    def _follow(self, output: IO[str]) -> None:
        with output:
            while line := output.readline(_LONGEST_LINE):
                sample = parse_tegrastats(line)
                if sample.temperature_c is not None:
                    known = sample.temperature_c if self._hottest_c is None else self._hottest_c
                    self._hottest_c = round(max(sample.temperature_c, known), 1)
                if sample.watts is not None:
                    self._total = self._total[0] + sample.watts, self._total[1] + 1
