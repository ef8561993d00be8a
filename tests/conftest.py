import importlib
import os

import pytest
from typer.testing import CliRunner

import gibbsym as gs
from gibbsym.app.cli.main import app
from gibbsym.errors import Mismatch

# The tests run in two processes, whose small matrices gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "peer" in item.fixturenames:
            item.add_marker("peers")


@pytest.fixture
def peer(request):
    """Import QuTiP or Qiskit. A test without it is skipped, unless `-m peers` has asked for it."""
    is_required = "peers" in request.config.getoption("markexpr")
    return importlib.import_module if is_required else pytest.importorskip


@pytest.fixture(autouse=True)
def no_result_fails_its_own_check(request, monkeypatch):
    """The checks are a net under the methods, so a test in which one fires has found a fault."""
    fired = []

    def record(error, message):
        fired.append(message)
        gs.PrecisionError.__init__(error, message)

    monkeypatch.setattr(Mismatch, "__init__", record)
    yield
    assert bool(fired) == bool(request.node.get_closest_marker("mismatch")), fired


@pytest.fixture
def read(tmp_path):
    """Read a sample from the text of a file."""

    def read(text, name="data.csv", **options):
        (path := tmp_path / name).write_bytes(text.encode())
        return gs.read_sample(path, **options)

    return read


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command in the test's folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
