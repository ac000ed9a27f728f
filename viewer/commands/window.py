"""`consilium`: open the window. The first file starts loading before Qt does."""

from argparse import Namespace
from os.path import isfile
from pathlib import Path

from core.cases.exchange import is_case_file
from core.desk import Desk
from core.errors import UsageError
from core.images import find_images
from core.images.series import Series, Source
from core.models.runtime import load_runtime
from viewer.commands.common import chosen_store, chosen_task
from viewer.system import check_desktop


def run(options: Namespace) -> int:
    """Show the window until it is closed or its screenshot is saved."""
    paths = [*options.paths, *([_sample()] if options.sample else [])]
    if options.screenshot:
        _make_way(options.screenshot, paths)
    desk = Desk(chosen_store(options), chosen_task(options), options.all_models or not options.screenshot)
    desk.journal.blind = options.blind or any(map(is_case_file, paths))
    try:
        if (first := next(find_images(paths), None)) is not None:
            desk.open(Series((Source(first),)))
            desk.anticipate(Source(first))
        else:
            load_runtime()  # loading it later would freeze the window for a moment
        check_desktop(headless_allowed=options.screenshot is not None)
        from viewer.window.application import show

        return show(desk, paths, options.screenshot)
    finally:
        desk.close()


def _make_way(screenshot: Path, paths: list[str]) -> None:
    if screenshot.exists() and any(screenshot.samefile(file) for file in find_images(paths) if isfile(file)):
        raise UsageError(f"{screenshot} is one of the images to open, and will not be replaced")
    screenshot.parent.mkdir(parents=True, exist_ok=True)


def _sample() -> str:
    from core.lab.patterns import sample_film

    if (film := sample_film()) is None:
        raise UsageError("the sample film is not installed; run `pip install pydicom-data`")
    return film
