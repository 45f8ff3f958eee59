"""What every command shares: the console, one-line errors and exit statuses."""

import logging
import sys
from collections.abc import Callable

import typer
from rich.console import Console

from edge_runtime.errors import EdgeError

FAILED = 1
INCOMPLETE = 3

# Without markup, a file named "[red]flight.mp4" is printed as it is.
console = Console(markup=False, highlight=False, emoji=False)
notices = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(message: str, style: str | None = None) -> None:
    notices.print(message, style=style, soft_wrap=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else None)


def launch(command: Callable[..., None], needs_arguments: bool = True) -> None:
    for package in ("edge_runtime", "edge_export", "edge_bench"):
        logger = logging.getLogger(package)
        logger.handlers = [_Notices()]
        logger.setLevel(logging.INFO)
        logger.propagate = False
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(no_args_is_help=needs_arguments)(command)
    try:
        app()
    except (EdgeError, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(FAILED)
    except MemoryError:
        say("Error: out of memory. Close other programs, or give a smaller input.", "red")
        sys.exit(FAILED)
