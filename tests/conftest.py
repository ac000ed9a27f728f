import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import settings

from core.inference.store import SHIPPED, ModelStore
from tests.support import pydicom_file
from viewer.cli.main import main

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already fill the cores
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_home_and_no_stray_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("CONSILIUM_HOME", str(tmp_path / "home"))
    yield
    assert not [thread for thread in threading.enumerate() if thread.name == "worker"]


@pytest.fixture(autouse=True)
def workers_keep_their_priority(monkeypatch):
    """They give way to the window's thread, and so would also give way to the tests that run beside them."""
    monkeypatch.setattr(os, "nice", lambda increment: 0, raising=False)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("CONSILIUM_DATA"):
        pytest.skip("needs the labelled data: set CONSILIUM_DATA")
    return Path(os.environ["CONSILIUM_DATA"])


@pytest.fixture(scope="session")
def samples(data):
    if not (data.parent / "samples").is_dir():
        pytest.skip("needs the samples folder beside CONSILIUM_DATA")
    return data.parent / "samples"


@pytest.fixture(scope="session")
def film():
    return pydicom_file("RG1_UNCR.dcm")


@pytest.fixture(scope="session")
def store():
    return ModelStore()


@pytest.fixture
def models_copy(tmp_path):
    """The tuberculosis models, in a folder where a test may damage them."""
    for name in ("chest-tb", "shared"):
        shutil.copytree(SHIPPED / name, tmp_path / "models" / name)
    return tmp_path / "models"


@pytest.fixture
def cli(capsys):
    """Run a command; give its status, its output (parsed, with --json) and its errors."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        lines = "--json" in arguments and arguments[0] != "report"
        return status, [json.loads(line) for line in out.splitlines()] if lines else out, err

    return run
