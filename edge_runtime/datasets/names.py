"""Class names as people spell them."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from edge_runtime.datasets.text import read_yaml
from edge_runtime.errors import DataError
from edge_runtime.states import INSULATOR, STATES

RENAMES = "rename.yaml"


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


_OURS = {
    _letters(name) + plural: name
    for name in (INSULATOR, "damper", "ring", "spacer", *STATES)
    for plural in ("", "s")
}


class ClassNames:
    """Any spelling of a shipped class gives that class. Other names are kept, in lower case."""

    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self._renames: dict[str, str] = {}
        for file in (folder / RENAMES for folder in folders if (folder / RENAMES).is_file()):
            pairs = read_yaml(file) or {}
            if not isinstance(pairs, dict) or not all(new and isinstance(new, str) for new in pairs.values()):
                raise DataError(
                    f"{file} is not a list of renames. Write lines such as `defect: missing_cap`."
                )
            self._renames |= {_letters(old): new for old, new in pairs.items()}

    def __call__(self, name: str) -> str:
        name = self._renames.get(_letters(name), name)
        return _OURS.get(_letters(name), unicodedata.normalize("NFC", name.strip().lower()))
