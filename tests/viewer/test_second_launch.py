import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.support import handover
from tests.support import save_picture
from tests.viewer.driving import RAMP, settle
from viewer.cli.commands.window import _window_is_open
from viewer.cli.main import main
from viewer.second_launch import SecondLaunch


@pytest.fixture
def launch(qtbot):
    def run(function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            outcome = pool.submit(function, *arguments)
            qtbot.waitUntil(outcome.done, timeout=30_000)
        return outcome.result()

    return run


def test_a_second_launch_opens_its_file_in_the_first_window(opened, launch, qtbot, tmp_path, monkeypatch):
    window = opened()
    listener = SecondLaunch(window, window.open_paths, lambda: True)
    save_picture(tmp_path / "ré sumé.png", RAMP)
    monkeypatch.chdir(tmp_path)
    assert launch(main, ["ré sumé.png"]) == 0
    settle(qtbot, window)
    assert window.session.current.path == str(tmp_path / "ré sumé.png")
    listener.stop()
    assert (_window_is_open(), os.listdir(handover.folder())) == (False, [])


def test_a_busy_window_leaves_the_files_to_the_second_launch(opened, launch, monkeypatch):
    monkeypatch.setattr(handover, "_PATIENCE_SECONDS", 0.2)
    window, offered = opened(), []
    listener = SecondLaunch(window, offered.append, lambda: False)
    assert not launch(handover.hand_over, ["a.png"])
    assert (offered, list(handover.collect())) == ([], [])
    listener.stop()


def test_another_desktop_of_the_same_user_gets_its_own_window(opened, monkeypatch):
    listener = SecondLaunch(opened(), print, lambda: True)
    monkeypatch.setenv("DISPLAY", ":977")
    assert not _window_is_open()
    listener.stop()


def test_nobody_waits_for_a_window_that_was_killed():
    handover.folder().mkdir(parents=True)
    code = "import os, sys, PySide6.QtCore as Q; (own := Q.QLockFile(sys.argv[1])).lock(); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, lock := handover.folder() / handover.LOCK], check=True)
    assert (lock.exists(), _window_is_open()) == (True, False)
