"""`consilium`: open the window. The first file starts loading before Qt does."""

from argparse import Namespace
from itertools import filterfalse
from os.path import abspath, exists, isfile
from pathlib import Path

from core.inference.runtime import load_runtime
from core.io import find_images
from core.io.formats import is_lesson
from core.io.series import Series, Source
from core.session.controller import Session
from core.storage.case_file import is_case_file
from core.support import handover
from core.support.errors import UsageError
from viewer.cli.arguments import Add, Version, add_flags, add_images
from viewer.cli.inputs import chosen_store, chosen_task
from viewer.cli.system import check_desktop


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_images(add, "*")
    add("--screenshot", type=Path, metavar="FILE", help="save the window once the opinion is drawn, and exit")
    add_flags(
        add,
        sample="open a sample chest film",
        all_models="with --screenshot, wait for the members outside the ensemble too",
        blind="hide the models until you have recorded your own reading",
        new_window="open a window of its own, even if one is open",
    )
    add("--version", action=Version, nargs=0, help="print the version")


def run(options: Namespace) -> int:
    """Show the window until it is closed or its screenshot is saved."""
    paths = [*options.paths, *([_sample()] if options.sample else [])]
    if options.screenshot:
        _make_way(options.screenshot, paths)
    # An open window cannot take on another launch's settings, nor lend its own to a plain launch.
    plain = not (options.screenshot or options.blind or options.task or options.models or options.new_window)
    if plain and _window_is_open() and handover.hand_over(paths):
        return 0
    session = Session(
        chosen_store(options), chosen_task(options), options.all_models or not options.screenshot
    )
    session.recorder.blind = options.blind or any(map(is_case_file, paths))
    try:
        if (first := next(find_images(filterfalse(is_lesson, paths)), None)) is not None:
            session.open(Series((source := Source(abspath(first)),)))
            session.anticipate(source)
        else:
            load_runtime()  # loading it later would freeze the window for a moment
        check_desktop(headless_allowed=options.screenshot is not None)
        from viewer.application import show

        return show(session, paths, options.screenshot, listening=plain)
    finally:
        session.close()


def _window_is_open() -> bool:
    """A window that was killed leaves its lock behind, and nobody should wait for that one."""
    if not exists(path := handover.folder() / handover.LOCK):
        return False
    from PySide6.QtCore import QLockFile  # a first launch starts on its file before Qt

    (lock := QLockFile(str(path))).setStaleLockTime(0)
    if free := lock.tryLock(0):
        lock.unlock()
    return not free


def _make_way(screenshot: Path, paths: list[str]) -> None:
    if screenshot.exists() and any(screenshot.samefile(file) for file in find_images(paths) if isfile(file)):
        raise UsageError(f"{screenshot} is one of the images to open, and will not be replaced")
    screenshot.parent.mkdir(parents=True, exist_ok=True)


def _sample() -> str:
    from core.session.lab.patterns import sample_film

    if (film := sample_film()) is None:
        raise UsageError("the sample film is not installed; run `pip install pydicom-data`")
    return film
