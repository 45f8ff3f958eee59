"""The text of label files."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec
import yaml

from edge_runtime.datasets.entries import Flaw
from edge_runtime.errors import DataError

_T = TypeVar("_T")
_LARGEST_MB = {".json": 512, ".txt": 64, ".xml": 4}  # any other lists names, in 1 MB


def holds(path: Path, pattern: bytes) -> bool:
    """Tells a format. A file that is too large is refused only if it proves to be labels."""
    return bool(re.search(pattern, _start(path)))


def read_bytes(path: Path) -> bytes:
    if path.is_file() and path.stat().st_size > (limit := _limit(path)):
        raise Flaw(path, f"is over {limit >> 20} MB", "Split it, or remove it")
    return _start(path)


def _start(path: Path) -> bytes:
    if not path.is_file():
        raise Flaw(path, "is a broken link, a pipe or a device", "Put the file itself there, or remove it")
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, _limit(path)))


def _limit(path: Path) -> int:
    return _LARGEST_MB.get(path.suffix.lower(), 1) << 20


def read_text(path: Path) -> str:
    content = read_bytes(path)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    try:
        # LabelImg on Chinese Windows. This is the common part of GBK: the whole would accept Latin-1 too.
        return content.decode("gb2312")
    except UnicodeDecodeError as error:
        raise Flaw(path, "is not UTF-8 text", "Save it as UTF-8") from error


def read_json(path: Path, kind: type[_T], format_name: str) -> _T:
    try:
        return msgspec.json.decode(read_text(path), type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Flaw(path, f"is not a {format_name} file ({error})", "Export it again") from error


def read_yaml(path: Path) -> object:
    """Every value stays a string, so that a class may be called `no` or `1.10`."""
    try:
        return yaml.load(read_text(path), yaml.BaseLoader)
    except Flaw as flaw:
        raise DataError(f"{flaw}. {flaw.remedy}.") from flaw
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(f"{path} is not valid YAML. Correct it: {' '.join(str(error).split())}") from error
