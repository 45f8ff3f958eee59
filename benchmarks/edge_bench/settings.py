"""What every part of the benchmark is told."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_bench.inputs import Footage, Inputs
from edge_runtime.engines.selection import AUTO, CANDIDATES, has_gpu


@dataclass(frozen=True)
class Settings:
    work: Path
    seconds: int
    rounds: int
    backend: str = AUTO
    precision: str = AUTO
    video: Footage | None = None  # the user's, in place of the drawn flight

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.work, self.seconds)

    @property
    def flight(self) -> Footage:
        return self.video or self.inputs.video()

    @property
    def flight_name(self) -> str:
        return self.video.path.name if self.video else "1080p"

    @property
    def backends(self) -> list[str]:
        installed = [name for name, candidate in CANDIDATES.items() if candidate.installed]
        return installed if self.backend == AUTO else [self.backend]

    @property
    def on_gpu(self) -> bool:
        return any(CANDIDATES[name].on_gpu for name in self.backends) and has_gpu()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A run's folder, on a real disk: the system's temporary folder may be in memory."""
        self.work.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.work, prefix=".run-") as folder:
            yield Path(folder, "run")
