import os
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PARTS = runpy.run_path(str(ROOT / "jetson/requirements.py"))
REQUIRES = [
    "opencv-python-headless<4.12,>=4.8",
    "av>=17; python_version >= '3'",
    "cuda-bindings>=12.8; extra == 'tensorrt'",
    "tensorrt-rtx; extra == 'tensorrt'",
    "pymavlink; extra == 'mavlink'",
    "torch; extra == 'train'",
]
# Stands for the system's Python and the environment's, and notes what each is asked.
PYTHON = """
case "$*" in
    -c*) exit "${NO_TENSORRT:-0}" ;;
    "-m venv"*) venv="${*: -1}"; mkdir -p "$venv/bin"; cp "$0" "$venv/bin/python" ;;
    *--only-binary*) exit "${OFFLINE:-0}" ;;
    *--ignore-installed*) cp "$(command -v doctor)" "$(dirname "$0")/edge-doctor" ;;
esac
"""
STUBS = {
    "python3": PYTHON,
    "doctor": 'exit "${SICK:-0}"',
    "dpkg-query": '[[ "${*: -1}" == python3-gi ]] || printf installed',
    "sudo": '"$@"',
    "apt-get": "",
}


@pytest.mark.parametrize(("numpy", "limit"), [("1.21.5", ["numpy<2"]), ("2.1", [])])
def test_pip_is_not_asked_for_jetpacks_own_or_for_another_numpy(numpy, limit):
    assert list(PARTS["base"](REQUIRES, Version(numpy))) == [
        *limit,
        "av>=17",
        "cuda-bindings>=12.8",
        "pymavlink",
    ]


@pytest.mark.parametrize(
    ("present", "kept"), [("4.8.0", True), ("4.13", True), ("4.6", False), (None, False)]
)
def test_the_systems_opencv_is_kept_if_it_is_new_enough(present, kept):
    assert list(PARTS["opencv"](REQUIRES, present and Version(present))) == ([] if kept else REQUIRES[:1])


@pytest.fixture
def install(tmp_path):
    home, log, release_file = tmp_path / "a pilot", tmp_path / "log", tmp_path / "release"
    for name, script in STUBS.items():
        (tmp_path / name).write_text(f'#!/usr/bin/env bash\necho "${{0##*/}} $*" >>{log}\n{script}\n')
        (tmp_path / name).chmod(0o755)

    def run(release, **settings):
        log.write_text("")
        if release:
            release_file.write_text("# R{} (release), REVISION: {}, GCID: 1\n".format(*release.split(".", 1)))
        settings |= {"HOME": home, "PYTHON": tmp_path / "python3", "L4T_RELEASE_FILE": release_file}
        settings["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
        done = subprocess.run([ROOT / "jetson/install.sh"], env=settings, capture_output=True, text=True)
        return done, log.read_text().splitlines(), home / ".local"

    return run


@pytest.mark.parametrize(
    ("release", "settings", "message"),
    [
        (None, {}, "not a Jetson"),
        ("35.4.1", {}, "Flash JetPack 6.1"),
        ("36.3.0", {}, "Flash JetPack 6.1"),
        ("36.4.0", {"NO_TENSORRT": "1"}, "sudo apt install nvidia-jetpack"),
    ],
)
def test_an_unfit_system_is_refused_before_anything_changes(install, release, settings, message):
    done, calls, prefix = install(release, **settings)
    assert (done.returncode, message in done.stderr, prefix.exists()) == (1, True, False)
    assert not any(call.startswith("apt-get") for call in calls)


@pytest.mark.parametrize(("release", "limited"), [("36.4.3", True), ("38.2.0", False)])
def test_an_install_adds_what_is_missing_and_ends_with_the_doctors_verdict(install, release, limited):
    done, calls, prefix = install(release, SICK="1")
    assert (done.returncode, calls[-1].strip()) == (1, "edge-doctor")
    assert "apt-get install --yes --no-install-recommends python3-gi" in calls
    assert any("jetpack6.txt" in call for call in calls) == limited
    assert (
        f'ExecStart="{prefix}/bin/edge-run"' in (prefix / "share/systemd/user/edge-run@.service").read_text()
    )


def test_the_live_settings_are_private_and_outlast_an_upgrade(install):
    settings = install("36.4.0")[2].parent / ".config/edge-runtime/live.env"
    assert settings.stat().st_mode & 0o777 == 0o600
    settings.write_text("EDGE_RUN_CAMERA=csi://0")
    assert install("36.4.0")[0].returncode == 0 and settings.read_text() == "EDGE_RUN_CAMERA=csi://0"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_installed_units(install):
    prefix = install("36.4.0")[2]
    (prefix / "bin/edge-doctor").rename(prefix / "bin/edge-run")
    units = [prefix / "share/systemd/user" / name for name in ("edge-live.service", "edge-run@.service")]
    line = ["systemd-analyze", "verify", "--recursive-errors=no", *units]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_failed_upgrade_keeps_the_working_install(install):
    assert install("36.4.0")[0].returncode == 0
    done, _, prefix = install("36.4.0", OFFLINE="1")
    assert done.returncode == 1 and (prefix / "share/edge-runtime/venv/bin/edge-doctor").exists()
    assert install("36.4.0")[0].returncode == 0


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck, from Debian or conda-forge")
def test_the_shell_scripts_pass_shellcheck():
    scripts = [ROOT / name for name in ("jetson/install.sh", ".ci/run", ".ci/aarch64-wheels")]
    done = subprocess.run(["shellcheck", *scripts], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
