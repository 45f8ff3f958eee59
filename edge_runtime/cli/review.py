"""edge-review"""

import getpass
import signal
import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from edge_runtime.cli.shell import console, launch, say
from edge_runtime.handover.carry import carry_reviews
from edge_runtime.handover.publishing import publish
from edge_runtime.handover.stored import read_summary
from edge_runtime.review.dataset import export_data
from edge_runtime.review.desk import Desk
from edge_runtime.review.site import serving

_ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def review(
    run: Annotated[Path, Argument(help="A folder that edge-run wrote.")],
    reviewer: Annotated[
        str | None, Option(help="The name saved with each decision.", show_default="your login name")
    ] = None,
    source: Annotated[
        list[Path] | None, Option(help="Where the photos or videos are, if they have moved. May be repeated.")
    ] = None,
    earlier: Annotated[
        list[Path] | None,
        Option("--from", metavar="RUN", help="Take over another run's decisions about the same files."),
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="DATA", help="Open no page: write the decisions as a set for edge-train.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. With 0, any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, besides printing its address.")] = True,
) -> None:
    """Confirm, reject or relabel a run's findings in the browser, and add missed ones."""
    read_summary(run)
    if earlier:
        carry_reviews(run, earlier)
        publish(run)
    desk = Desk(run, source or ())
    if export:
        _export(desk, export)
    else:
        _serve(desk, (reviewer or "").strip() or _login_name(), port, browser)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError) as error:  # in a container, whose user may have no name
        raise BadParameter("this user has no login name, so give yours.", param_hint="--reviewer") from error


def _serve(desk: Desk, reviewer: str, port: int, browser: bool) -> None:
    ended = threading.Event()
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: ended.set())
    with serving(desk, reviewer, port) as server:
        server.announce("Review", browser)
        say(f"Each decision is saved at once, as {reviewer}. Press Ctrl-C here when you have finished.")
        while not ended.wait(0.5):  # on Windows, only a timed wait notices Ctrl-C
            pass
    desk.refresh()
    left = [standing for standing in desk.standings if standing.status in ("", "reopened")]
    console.print(
        f"{len(desk.standings) - len(left)} of {len(desk.standings)} findings are reviewed; "
        f"{sum(bool(standing.asset.faults) for standing in left)} defect(s) are not. Results: {desk.folder}",
        soft_wrap=True,
    )


def _export(desk: Desk, data: Path) -> None:
    done = export_data(desk, data)
    photos, labels = (
        ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "none"
        for counts in (done.photos, done.labels)
    )
    console.print(f"Pictures: {photos}\nBoxes: {labels}\nRejections: {done.negatives}", soft_wrap=True)
    console.print(f"Data set: {data}", soft_wrap=True)


def main() -> None:
    launch(review)
