"""What the program needs of the operating system."""

import atexit
import ctypes
import gc
import glob
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from core.support.errors import ConsiliumError

_IRREGULAR_PACKAGES = {"libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}
_ALLOCATOR = {-3: 1 << 20, -1: 4 << 20}  # M_MMAP_THRESHOLD, M_TRIM_THRESHOLD


def tune_process(window: bool) -> None:
    """Settings for the whole process, to be made before NumPy is imported."""
    # Work is spread over images and models, so threads inside NumPy would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many lasting objects and no garbage, so early collections would only cost time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # nor is anything worth collecting on the way out
    if window and sys.platform == "linux":
        # glibc must give large freed buffers back at once, or each thread keeps its own peak all day.
        for option, size in _ALLOCATOR.items():
            ctypes.CDLL(None).mallopt(option, size)


def expanded(paths: Sequence[str]) -> list[str]:
    """Paths with `*` and `?` matched, which the shells of Windows leave to the program."""
    return [found for path in paths for found in sorted(glob.glob(path.replace("[", "[[]"))) or [path]]


def check_desktop(headless_allowed: bool) -> None:
    """On Linux, name a missing display or library, as Qt only aborts. A screenshot needs no display."""
    if sys.platform != "linux":
        return
    environment = os.environ
    if (
        "cv2" in Path(environment.get("QT_QPA_PLATFORM_PLUGIN_PATH", "")).parts
    ):  # that build sets it on import
        raise ConsiliumError(
            "opencv-python brings a Qt of its own, which breaks ours; "
            "uninstall it and reinstall opencv-python-headless"
        )
    if not any(environment.get(name) for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")):
        if not headless_allowed:
            raise ConsiliumError("there is no display to open a window on; `consilium analyze` needs none")
        environment["QT_QPA_PLATFORM"] = "offscreen"
    platform = environment.get("QT_QPA_PLATFORM") or (
        "wayland" if environment.get("WAYLAND_DISPLAY") else "xcb"
    )
    package = importlib.util.find_spec("PySide6")
    qt = Path(package.origin if package and package.origin else "").parent / "Qt"
    for library in (qt / "lib" / "libQt6Gui.so.6", qt / "plugins" / "platforms" / f"libq{platform}.so"):
        try:
            if library.exists():
                ctypes.CDLL(str(library), os.RTLD_LAZY)
        except OSError as error:
            raise ConsiliumError(explain_missing(str(error))) from error


def explain_missing(loader_message: str) -> str:
    """Advice for a message of the dynamic loader, by Debian's rule for naming library packages."""
    if (found := re.search(r"(lib[\w.+-]+)\.so\.(\d+)(?=: cannot open)", loader_message)) is None:
        return f"Qt cannot start: {loader_message}"
    name, version = found[1].lower(), found[2]
    package = _IRREGULAR_PACKAGES.get(found[0], f"{name}{'-' * name[-1].isdigit()}{version}")
    return f"Qt needs the system library {found[0]}. On Debian or Ubuntu, run: sudo apt install {package}"
