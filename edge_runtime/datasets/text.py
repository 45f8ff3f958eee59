"""The text of label files."""

from pathlib import Path
from typing import TypeVar

import msgspec
import yaml

from edge_runtime.datasets.entries import Flaw
from edge_runtime.errors import DataError

_T = TypeVar("_T")


def read_text(path: Path) -> str:
    content = path.read_bytes()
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
    except msgspec.DecodeError as error:
        raise Flaw(path, f"is not a {format_name} file ({error})", "Export it again") from error


def read_yaml(path: Path) -> object:
    """Every value stays a string, so that a class may be called `no` or `1.10`."""
    try:
        return yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, Flaw) as error:
        raise DataError(
            f"{path} is not valid UTF-8 YAML. Correct it: {' '.join(str(error).split())}"
        ) from error
