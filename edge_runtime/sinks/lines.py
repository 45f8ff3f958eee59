"""detections.jsonl"""

from pathlib import Path

import msgspec

from edge_runtime.sinks.sink import Step


class DetectionLines:
    def __init__(self, folder: Path) -> None:
        # Made only if absent, which also keeps two runs from sharing a folder.
        self._file = (folder / "detections.jsonl").open("xb")

    def write(self, step: Step) -> None:
        self._file.write(msgspec.json.encode(step.result) + b"\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()
