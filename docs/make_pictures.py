"""Redraw docs/pictures from the product itself: all of them, or those that are named.

    xvfb-run -a -s "-screen 0 1600x1000x24" python docs/make_pictures.py [NAME...]

It needs the `test` extra. The film is pydicom-data's sample. The other inputs are drawn patterns and
phantoms, because the labelled images may not be redistributed. Every result is the models' own.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))
from driver import application, open_window  # it tunes the process before NumPy is imported

# isort: split
import nibabel
import numpy as np
import pydicom
from PIL import Image as Pillow
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QDialog, QWidget

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import read_image
from core.session.lab import figures, patterns, presets
from core.session.lab.chain import Chain
from core.session.lab.runner import ChainRunner
from core.tasks import task_named
from tests import volumes
from tests.support import save_slide
from viewer.main_window import MainWindow

type Shots = Iterator[tuple[str, QWidget | Path]]
"""Each picture's name, with the widget or the file that shows it."""

PICTURES = Path(__file__).parent / "pictures"
METHODS = {
    "tuberculosis": "chest-tb",
    "covid": "chest-covid",
    "skin": "skin-lesion",
    "brain": "brain-tumor",
    "endometrium": "endometrium",
}
REST_SECONDS = 0.5
"""Longer than any of the window's timers waits before it starts more work."""


def settle(window: MainWindow) -> None:
    """Run the window until it has had nothing to do for a moment."""
    busy = time.monotonic()
    while time.monotonic() < busy + REST_SECONDS:
        application.processEvents()
        time.sleep(0.01)
        if not (window.navigator.settled and window.session.workers.idle):
            busy = time.monotonic()


def start(*paths: str | Path, task: str = "") -> MainWindow:
    """A window on some files, whose reader is not named after this computer's account."""
    window = open_window(list(map(str, paths)), task_named(task) if task else None)
    window.room.form.read_as("Reader A", False)
    settle(window)
    return window


def command(window: MainWindow, words: str) -> None:
    """Give the menu command that begins with some words."""
    next(each for each in window.shell.menus.actions if each.text().startswith(words)).trigger()
    settle(window)


def press(parent: QWidget, words: str) -> None:
    """Click the visible button that begins with some words."""
    buttons = (each for each in parent.findChildren(QAbstractButton) if each.isVisible())
    next(each for each in buttons if each.text().startswith(words)).click()


def choose(window: MainWindow, button: str, words: str) -> None:
    """Pick an entry from one of the lab's menus."""
    menu = window.lab.workspace.menus.buttons[button].menu()
    menu.aboutToShow.emit()
    next(each for each in menu.actions() if each.text().startswith(words)).trigger()
    settle(window)


def dialog(window: MainWindow, size: tuple[int, int] | None = None) -> QDialog:
    """The dialog that was opened last. One that is still empty needs less than its own size."""
    last = [each for each in window.findChildren(QDialog) if each.isVisible()][-1]
    last.resize(*size or last.size().toTuple())
    settle(window)
    return last


def drag(window: MainWindow, *points: tuple[float, float]) -> None:
    """Drag across the large pane, through points given as shares of the image's width and height."""
    canvas = window.grid.shown[0].canvas
    first, *_, last = places = [canvas.to_widget(np.array(each)).toPoint() for each in points]
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=first)
    for place in places[1:]:
        QTest.mouseMove(canvas, place)
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=last)


def film_copy(folder: Path, person: int, day: str) -> Path:
    """The sample film as a study of a numbered person."""
    film = pydicom.dcmread(patterns.sample_film())
    film.PatientName, film.PatientID, film.StudyDate = f"Sample {person}", f"S{person}", day
    film.InstitutionName, film.AccessionNumber = "Sample clinic", f"S{person}-{day}"
    for key in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        setattr(film, key, pydicom.uid.generate_uid(entropy_srcs=[key, str(person), day]))
    film.save_as(path := folder / f"sample-{person}-{day}.dcm")
    return path


def first_look(_: Path) -> Shots:
    """The sample film, and a measurement on it."""
    yield "window", (window := start(patterns.sample_film()))
    command(window, "Cardiothoracic ratio")
    drag(window, (0.39, 0.67), (0.75, 0.67))
    drag(window, (0.09, 0.71), (0.9, 0.71))
    command(window, "Measure")
    yield "measure", window.centralWidget()


def reading(folder: Path) -> Shots:
    """A short list, an earlier study and a report."""
    films = [film_copy(folder, person, "20260302") for person in (1, 2, 3, 4)]
    window = start(*films, film_copy(folder, 1, "20250303"))
    command(window, "My reading")
    yield "worklist", window
    command(window, "Set an earlier study")
    window.resize(window.width(), 600)
    settle(window)
    yield "prior", window.images
    command(window, "Write the report")
    editor = dialog(window)
    editor.sections["impression"].text.setPlainText("Your impression appears here as you type it.")
    settle(window)
    yield "report", editor


def forms(_: Path) -> Shots:
    """Dialogs before they are run, since they need an archive or labelled images."""
    window = start()
    for name, words in (("calibration", "Set this site's threshold"), ("learn", "Learn from my cases")):
        command(window, words)
        yield name, (form := dialog(window, (820, 480)))
        form.close()
    command(window, "Search an archive")
    press(search := dialog(window, (920, 240)), "Add…")
    editor = dialog(window)
    for field, text in {"name": "Main", "title": "PACS", "host": "pacs.example.org", "port": "104"}.items():
        editor.fields[field].setText(text)
    yield "archive", editor
    press(editor, "Save")  # only Test and Search make a connection
    while editor.setup.busy:
        settle(window)
    search.fields["Name"].setText("sample")
    settle(window)
    yield "archive-search", search


def planes(folder: Path) -> Shots:
    """A phantom head. The model outlines nothing in it, so its lesions are opened as a mask."""
    window = start(volumes.save_series(folder / "phantom", PatientName="Sample 1", PatientID="S1"))
    command(window, "Three planes")
    drawn = nibabel.load(volumes.save_nifti(folder / "phantom.nii.gz"))
    lesions = (drawn.get_fdata() == volumes.LESION).astype(np.uint8)
    nibabel.Nifti1Image(lesions, drawn.affine).to_filename(mask := folder / "mask.nii.gz")
    window.volumes.viewer.open_mask(str(mask))
    settle(window)
    command(window, "Largest lesion")
    yield "planes", window.shell.pages.widget


def slide(folder: Path) -> Shots:
    """A slide that is tiled from the drawn field."""
    field = np.asarray(Pillow.open(patterns.picture_for(task_named("endometrium"))))
    picture = np.pad(np.tile(field, (2, 2, 1)), ((200, 200), (200, 200), (0, 0)), constant_values=245)
    window = start(save_slide(folder / "drawn-slide.tiff", picture, 1.4))
    window.resize(1000, 560)  # the map is tinted only from afar
    press(window, "Yes: score")
    settle(window)
    yield "slide", window.centralWidget()


def nuclei(folder: Path) -> Shots:
    """Part of the drawn field, enlarged so that the outlines can be seen."""
    field = Pillow.open(patterns.picture_for(task_named("endometrium")))
    field.crop((0, 0, 360, 270)).resize((640, 480)).save(path := folder / "drawn-field.png")
    window = start(path)
    command(window, "One pane")
    command(window, "Count nuclei")
    objective = window.pathology.nuclei_panel.objective
    objective.activated.emit(objective.count() - 1)
    settle(window)
    yield "nuclei", window.centralWidget()


def lesion(_: Path) -> Shots:
    """The drawn lesion's measures."""
    window = start(patterns.picture_for(task_named("skin-lesion")), task="skin-lesion")
    if window.opinions.force.isVisible():
        press(window, "Score it anyway")
        settle(window)
    window.grid.show_views(("segmentation", "lesion-asymmetry", "lesion-border", "lesion-colours"))
    command(window, "Measure")
    yield "lesion", window.centralWidget()


def teaching(_: Path) -> Shots:
    """The lab, a lesson of two pages, and a sweep."""
    window = start(patterns.sample_film())
    command(window, "Lab")
    lab = window.lab.workspace
    yield "lab", window.centralWidget()
    lab.lesson_panel.buttons["Add page"].click()
    choose(window, "Compare", "Canny and CEED-Canny")
    choose(window, "Compare", "Wipe")
    yield "wipe", window.shell.pages.widget
    lab.lesson_panel.buttons["Add page"].click()
    window.shell.panels.show(lab.lesson_panel)
    size = window.size()
    window.resize(size.width(), 560)
    settle(window)
    yield "lesson", window.shell.panels.tabs
    window.resize(size)

    choose(window, "Compare", "Side by side")
    window.shell.panels.show(lab.page)
    lab.panes.show_chain(*Chain.of("original").with_step("noise", "original"))
    settle(window)
    lab.page.sweep.click()
    settle(window)
    yield "sweep", window.centralWidget()
    choose(window, "Compare", "Accuracy on a labelled folder")
    yield "accuracy", (form := dialog(window, (820, 480)))
    form.close()


def tour(_: Path) -> Shots:
    """Presenting a paper's method."""
    window = start(patterns.sample_film())
    command(window, "Lab")
    choose(window, "Tour", task_named("chest-tb").title)
    window.setGeometry(window.screen().geometry())  # a bare X server does not honour "full screen"
    for _step in range(4):  # as far as CLAHE
        press(window, "Next →")
    settle(window)
    yield "tour", window


def method(name: str, folder: Path) -> Shots:
    """A paper's steps as the lab exports them."""
    task = task_named(METHODS[name])
    runner = ChainRunner(Inference(read_image(patterns.picture_for(task)), ModelStore()))
    figures.write_figure(folder / "figure.png", runner, presets.of_paper(task))
    yield name, folder / "figure.png"


SCENES: dict[Callable[[Path], Shots], tuple[str, ...]] = {
    first_look: ("window", "measure"),
    reading: ("worklist", "prior", "report"),
    forms: ("calibration", "learn", "archive", "archive-search"),
    planes: ("planes",),
    slide: ("slide",),
    nuclei: ("nuclei",),
    lesion: ("lesion",),
    teaching: ("lab", "wipe", "lesson", "sweep", "accuracy"),
    tour: ("tour",),
    **{partial(method, name): (name,) for name in METHODS},
}


def keep(name: str, shown: QWidget | Path, folder: Path) -> None:
    """Store a picture at a size that suits a page."""
    if isinstance(shown, QWidget):
        shown.grab().save(str(shown := folder / "widget.png"))
    picture = Pillow.open(shown).convert("RGB")
    picture.thumbnail((1560, 1400))
    picture.save(PICTURES / f"{name}.jpg", quality=80, optimize=True)
    print(name, flush=True)


def play(scene: Callable[[Path], Shots], wanted: set[str]) -> None:
    """Run a scene in an empty per-user folder, as far as its last wanted picture."""
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["CONSILIUM_HOME"], folder = os.path.join(temporary, "home"), Path(temporary)
        shots = scene(folder)
        while wanted:
            name, shown = next(shots)
            if name in wanted:
                keep(name, shown, folder)
                wanted = wanted - {name}
        for window in application.topLevelWidgets():
            window.hide()  # a hidden window closes without asking about its lesson
            window.close()


def main() -> None:
    """Redraw the pictures that the command line names."""
    names = [name for each in SCENES.values() for name in each]
    parser = argparse.ArgumentParser(description="Redraw the pictures of the guides.")
    parser.add_argument("names", nargs="*", choices=names, help="the default is all of them")
    chosen = set(parser.parse_args().names or names)
    for scene, own in SCENES.items():
        if wanted := chosen.intersection(own):
            play(scene, wanted)


if __name__ == "__main__":
    main()
