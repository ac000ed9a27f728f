import os
import shutil
import subprocess
import sys

import pytest

from core.io import read_image
from viewer.cli.system import explain_missing

COMMAND = [sys.executable, "-m", "viewer"]


@pytest.mark.skipif(not (shutil.which("xvfb-run") and shutil.which("strace")), reason="needs Xvfb and strace")
def test_whole_run_under_x_opens_no_network_socket(tmp_path):
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket", "-o", tmp_path / "trace"]
    arguments = ["--sample", "--screenshot", tmp_path / "window.png"]
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    subprocess.run(["xvfb-run", "-a", *trace, *COMMAND, *arguments], check=True, env=environment, timeout=300)
    calls = (tmp_path / "trace").read_text()
    assert "AF_UNIX" in calls  # the display, which shows that the trace works
    assert "AF_INET" not in calls
    assert read_image(tmp_path / "window.png").display.mean() > 40


def test_screenshot_of_an_unreadable_file_exits_1_with_the_cause(tmp_path):
    (tmp_path / "a.png").touch()
    run = subprocess.run(
        [*COMMAND, tmp_path / "a.png", "--screenshot", tmp_path / "out.png"],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (run.returncode, "the file is empty" in run.stderr, (tmp_path / "out.png").exists()) == (
        1,
        True,
        True,
    )


def test_closing_in_mid_inference_exits_0(chest):
    code = """
import sys
from viewer.cli.main import main
from viewer.main_window import MainWindow
name = MainWindow._name_window
def close_once_models_start(window):
    name(window)
    if window.isVisible() and window.session.current.tasks:
        print(window.session.workers.idle)
        window.close()
MainWindow._name_window = close_once_models_start
sys.exit(main(sys.argv[1:]))
"""
    run = subprocess.run([sys.executable, "-c", code, chest], capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout, "Traceback" in run.stderr) == (0, "False\n", False)


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("libxcb-cursor.so.0", "libxcb-cursor0"),
        ("libEGL.so.1", "libegl1"),
        ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
    ],
)
def test_missing_library_is_named_with_its_package(library, package):
    advice = explain_missing(f"{library}: cannot open shared object file: No such file or directory")
    assert library in advice
    assert advice.endswith(f"apt install {package}")


def test_the_other_opencv_build_is_named(cli, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM_PLUGIN_PATH", "site-packages/cv2/qt/plugins")
    status, _, errors = cli()
    assert (status, "opencv-python-headless" in errors) == (1, True)


def test_heavy_libraries_stay_off_the_path_to_the_first_picture():
    heavy = {"pyqtgraph", "pydicom", "pynetdicom", "requests", "typst", "torch", "sklearn", "scipy"}
    code = "import sys, viewer.application; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert heavy & set(run.stdout.split()) == set()
