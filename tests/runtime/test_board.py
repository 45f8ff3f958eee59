import os
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime import board
from edge_runtime.board import Jetson, Power, PowerMeter, Sample, jetson, parse_tegrastats

START = "01-02-2027 10:00:00 RAM 2000/7620MB (lfb 8x2MB) SWAP 10/3810MB (cached 1MB) CPU [5%@729,off] "
NANO = START + "GR3D_FREQ 60%@[621] gpu@50.5C tj@52.25C VDD_IN 10000mW/9000mW VDD_SOC 2000mW/2000mW"
LINES = {
    NANO: Sample(10, 52.25),
    START + "GR3D_FREQ 0% cv0@-256C cpu@40C VDD_GPU_SOC 1500mW/1500mW VDD_CPU_CV -400mW/-400mW "
    "VIN_SYS_5V0 2500mW/2500mW VDDQ_VDD2_1V8AO 400mW/400mW": Sample(4, 40),
    START + "GR3D_FREQ 9%@[1300,1300] gpu@47.5C/49C VDD_GPU_SOC 5000mW/1mW/9000mW "
    "VDD_CPU_CV 3000mW/1mW/9000mW VIN_SYS_5V0 5500mW/1mW/9000mW": Sample(13.5, 47.5),
    "RAM 9000/125772MB EMC_FREQ 0%@2750 GR3D_FREQ @[314,314,314] gpu@38C VDD_GPU 2000mW/2000mW "
    "VIN_SYS_5V0 5000mW/5000mW VIN 20000mW/20000mW": Sample(20, 38),
    "RAM 900/15692MB (lfb 3x2MB) GR3D_FREQ 0% AO@30C GPU@31.5C PMIC@100C GPU 400/400 CPU 600/600 "
    "SOC 3000/3000 CV 0/0 VDDRQ 300/300 SYS5V 3200/3200": Sample(7.5, 31.5),
    START + "gpu@-256C cpu@-12.5C": Sample(None, -12.5),
    "Error: run as root": Sample(None, None),
}


@pytest.mark.parametrize("line", LINES)
def test_each_boards_line_is_read(line):
    assert parse_tegrastats(line + "\n") == LINES[line]


@given(st.permutations(["VDD_IN", "VDD_SOC", "VDD_CPU_GPU_CV"]), st.integers(1, 99999), st.integers(2, 3))
def test_the_input_rail_is_the_total_wherever_it_stands(rails, milliwatts, values):
    parts = [f"{rail} {milliwatts if rail == 'VDD_IN' else 7}mW" + "/5mW" * (values - 1) for rail in rails]
    assert parse_tegrastats(START + " ".join(parts)).watts == milliwatts / 1000


@given(st.sampled_from(list(LINES)), st.integers(0, 250), st.text(max_size=9))
def test_a_damaged_line_gives_a_possible_sample(line, at, noise):
    sample = parse_tegrastats(line[:at] + noise + line[at + 3 :])
    assert sample.watts is None or sample.watts > 0
    assert sample.temperature_c is None or -256 < sample.temperature_c < 1000


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Makes this machine look like an Orin Nano, and gives a way to put programs on it."""
    for name, text in {
        "_RELEASE_FILE": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n",
        "_MODEL_FILE": "NVIDIA Jetson Orin Nano Developer Kit\0",
    }.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setattr(board, name, tmp_path / name)
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


def test_a_jetson_describes_itself(program):
    program("nvpmodel", "echo 'NV Fan Mode:quiet'; echo 'NV Power Mode: MAXN_SUPER'; echo 2")
    assert jetson() == Jetson("NVIDIA Jetson Orin Nano Developer Kit", "36.4.3", "6.1/6.2", "MAXN_SUPER")


def test_the_meter_averages_and_leaves_nothing_running(program, tmp_path):
    hotter = NANO.replace("10000mW", "20000mW").replace("52.25", "61")
    program("nvpmodel", "echo 'NV Power Mode: 15W'")
    program("tegrastats", f"echo $$ >{tmp_path}/pid; echo '{hotter}'; echo '{NANO}'; exec /bin/sleep 600")
    meter, expected = PowerMeter(), Power("15W", 15, 61, 2)
    meter.start()
    for _ in range(3000):
        if meter.reading(300, 10) == expected:
            break
        time.sleep(0.01)
    meter.close()
    meter.close()
    assert (meter.reading(300, 10), meter.reading(0, 0)) == (expected, None)
    assert "edge-power" not in [thread.name for thread in threading.enumerate()]
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize("fault", ["no Jetson", "no program", "it fails"])
def test_without_samples_there_is_no_reading_and_no_error(program, tmp_path, fault):
    if fault == "no Jetson":
        program("tegrastats", f"echo '{NANO}'; echo >{tmp_path}/ran")
        board._RELEASE_FILE.unlink()
    if fault == "it fails":
        program("tegrastats", r"printf '\377\n'; exit 1")
    meter = PowerMeter()
    meter.start()
    meter.close()
    assert meter.reading(1, 1) is None and not (tmp_path / "ran").exists()
