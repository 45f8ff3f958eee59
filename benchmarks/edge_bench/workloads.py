"""edge-run on inputs of other sizes, codecs and contents, each beside bare decoding."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from edge_bench import drawn
from edge_bench.inputs import HD, LARGE_PHOTO, SMALL_PHOTO, UHD, Footage, Inputs
from edge_bench.results import DECODE, DECODER, DEFAULT, EVERY_FRAME, OURS
from edge_bench.rounds import Case
from edge_bench.settings import Settings
from edge_bench.timing import EDGE_RUN, time_decoding, time_run
from edge_runtime.errors import EdgeError

ALL = "all"
LARGE_PHOTOS = "48mp"
_SMALL_PHOTOS_A_SECOND = 25  # of --seconds


@dataclass(frozen=True)
class Workload:
    footage: Callable[[Inputs], Footage]
    options: tuple[str, ...] = ()
    tenth: str | None = None  # the workload that is a tenth of this one
    program: str = EDGE_RUN


WORKLOADS = {
    "720p": Workload(lambda inputs: inputs.video(HD)),
    "1080p": Workload(Inputs.video),
    "4k": Workload(lambda inputs: inputs.video(UHD)),
    "1080p-hevc": Workload(lambda inputs: inputs.video(codec="hevc10")),
    "4k-hevc": Workload(lambda inputs: inputs.video(UHD, "hevc10")),
    "empty": Workload(lambda inputs: inputs.video(grid=drawn.EMPTY)),
    "crowded": Workload(lambda inputs: inputs.video(grid=drawn.CROWDED)),
    "every-frame": Workload(Inputs.video, (EVERY_FRAME,)),
    "save-video": Workload(Inputs.video, ("--save-video",)),
    "arrays": Workload(Inputs.scene, program="edge_bench.arrays"),
    "1080p-x10": Workload(lambda inputs: inputs.video(times=10), tenth="1080p"),
    LARGE_PHOTOS: Workload(lambda inputs: inputs.photos(LARGE_PHOTO, inputs.seconds)),
    "folder": Workload(lambda inputs: inputs.photos(SMALL_PHOTO, _SMALL_PHOTOS_A_SECOND * inputs.seconds)),
    "folder-x10": Workload(
        lambda inputs: inputs.photos(SMALL_PHOTO, 10 * _SMALL_PHOTOS_A_SECOND * inputs.seconds),
        tenth="folder",
    ),
}


def chosen(names: Iterable[str]) -> list[str]:
    """In the table's order, with the tenths that they are compared with."""
    wanted = {name.strip().lower() for name in names}
    if unknown := wanted - {ALL, *WORKLOADS}:
        raise EdgeError(
            f"There is no workload named {min(unknown)!r}. Choose from: {', '.join([ALL, *WORKLOADS])}."
        )
    tenths = {WORKLOADS[name].tenth for name in wanted - {ALL}}
    return [name for name in WORKLOADS if ALL in wanted or name in wanted or name in tenths]


def cases(settings: Settings, name: str) -> Iterator[Case]:
    workload = WORKLOADS[name]
    footage = workload.footage(settings.inputs)
    if workload.program == EDGE_RUN:
        yield decoding_case(settings, name, footage)
    yield Case(
        OURS,
        " ".join(workload.options) or DEFAULT,
        name,
        lambda: time_run(settings, footage, workload.options, workload.program)[0],
    )


def decoding_case(settings: Settings, source: str, footage: Footage) -> Case:
    """It goes first, and so brings the files into memory for the others."""
    return Case(DECODER, DECODE, source, partial(time_decoding, settings, footage))
