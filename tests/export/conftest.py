from importlib import import_module
from importlib.util import find_spec

import pytest
import typer

# These tests need the train extra.
collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]
pytest.register_assert_rewrite("tests.export.published")


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """On tensors this small, more threads only spin, and take the core of the other worker."""
    import_module("torch").set_num_threads(1)


@pytest.fixture
def invoke(tmp_path, monkeypatch, caplog):
    """Runs edge-train or edge-export, and gives its log. A new process would take seconds to import torch."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "edge_export")

    def run(name, *arguments):
        app = typer.Typer()
        app.command()(getattr(import_module(f"edge_export.cli.{name}"), name))
        caplog.clear()
        app([str(argument) for argument in arguments], standalone_mode=False)
        return caplog.text

    return run
