"""Text files saved from a spreadsheet, as rows of cells. Errors here leave the file's name to the caller."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_runtime.errors import TableError

LARGEST_BYTES = 64 << 20
TOO_LARGE = f"it holds over {LARGEST_BYTES >> 20} MB. Export only the part that is needed."
_LARGEST_SMALL_BYTES = 8 << 20
ZIP = b"PK\x03\x04"
_MOST_LINES = 1_100_000  # Excel may write out all of a sheet's empty rows
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_SAVE_AS = 'Save it as "CSV UTF-8".'
_COORDINATES_BELOW = re.compile(r"[\r\n].*(?:\d[.,]\d+ ?[,;\t|] ?-?\d+[.,]\d|[,;\t|]-?\d+° ?\d)")
Row = tuple[int, list[str]]  # with its line number


def read_rows(path: str | os.PathLike[str]) -> list[Row]:
    """A small table's rows that are not empty, split at the separator that most lines have."""
    with opened(path) as content:
        if len(content) > _LARGEST_SMALL_BYTES:
            raise TableError(f"it holds over {_LARGEST_SMALL_BYTES >> 20} MB. Keep only the rows that count.")
        text = as_text(content)
        lines = text.splitlines()
        return list(rows(text, max(separators(text), key=lambda mark: sum(mark in line for line in lines))))


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """A file's content. A TableError that is raised while it is in use gains the file's name."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(LARGEST_BYTES + 1)
        if len(content) > LARGEST_BYTES:
            raise TableError(TOO_LARGE)
        if not content:
            raise TableError("it is empty. Save it again.")
        yield content
    except OSError as error:
        raise TableError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except TableError as error:
        raise TableError(f"{path}: {error}") from None


def as_text(content: bytes) -> str:
    if content.startswith((ZIP, _OLD_WORKBOOK)):
        raise TableError(f"it is a workbook or an archive, not text. {_SAVE_AS}")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TableError(f"line {line} is not Unicode, so its letters cannot be told. {_SAVE_AS}") from None


def separators(text: str) -> str:
    stated = re.match(r'"?sep=([^"\r\n])', text)
    return stated[1] if stated else "\t;,|"


def rows(text: str, separator: str) -> Iterator[Row]:
    if max(text.count("\n"), text.count("\r")) > _MOST_LINES:
        raise TableError(f"it has over {_MOST_LINES:,} lines. Export only the part that is needed.")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any(_COORDINATES_BELOW.search(cell[:300]) for cell in cells):
                raise csv.Error("a quote is not closed, and swallows the rows below")
            cells = [cell.strip() for cell in cells] if any(cells) else []
            if any(cells) and not (line == 1 and cells[0].startswith("sep=")):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"line {line} cannot be read ({error}). Check its quotes.") from None
