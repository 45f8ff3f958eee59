"""requirements.py WHEEL base|opencv: prints that part of the wheel's needs, less what JetPack meets."""

import re
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

_EXTRAS = ("tensorrt", "mavlink")
_JETPACKS_OWN = ("tensorrt", "nvidia-")


def wanted(requirements: Iterable[str]) -> Iterator[Requirement]:
    for requirement in map(Requirement, requirements):
        marker, requirement.marker = requirement.marker, None
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in _EXTRAS):
            yield requirement


def base(requirements: Iterable[str], numpy: Version | None) -> Iterator[str]:
    """All but OpenCV, on a system with this numpy."""
    if numpy and numpy.major == 1:
        yield "numpy<2"  # what is built against numpy 1 cannot load numpy 2
    yield from (str(r) for r in wanted(requirements) if not r.name.startswith(("opencv", *_JETPACKS_OWN)))


def opencv(requirements: Iterable[str], present: Version | None) -> Iterator[str]:
    """Nothing if the system's will do. The requirement's ceiling only limits the size of pip's wheel."""
    for requirement in (r for r in wanted(requirements) if r.name.startswith("opencv")):
        floors = [Version(limit.version) for limit in requirement.specifier if limit.operator == ">="]
        if not present or any(present < floor for floor in floors):
            found = f"OpenCV {present} is too old" if present else "Python cannot import OpenCV"
            print(f"The system's {found}, so edge-runtime gets a copy of its own.", file=sys.stderr)
            yield str(requirement)


def version_of(module: str) -> Version | None:
    """Asked of the module itself, as NVIDIA's OpenCV is unknown to pip."""
    line = [sys.executable, "-c", f"import {module}; print({module}.__version__)"]
    found = re.match(r"\d+(\.\d+)*", subprocess.run(line, capture_output=True, text=True).stdout)
    return Version(found[0]) if found else None


def main(wheel: Path, part: str) -> None:
    [metadata] = (folder for folder in zipfile.Path(wheel).iterdir() if folder.name.endswith(".dist-info"))
    requirements = PathDistribution(metadata).requires or []
    choose, module = {"base": (base, "numpy"), "opencv": (opencv, "cv2")}[part]
    print("\n".join(choose(requirements, version_of(module))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
