"""Drive the real window through random actions.

Usage: python -m tests.viewer.soak [ACTIONS] [SEED] [MORE FILES...]
"""

import gc
import json
import os
import random
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from core.inference.pipeline import Inference
from core.inference.runtime import load_runtime
from core.inference.store import ModelStore
from core.io import read_image
from core.network import client
from core.network.peers import parse_address, saved_archives, write_archives
from core.processing.methods import geometry
from core.session.controller import Session
from core.session.lab import patterns, presets
from core.storage.keys import Key as ImageKey
from core.tasks import all_tasks, task_named
from tests.core.network import servers
from tests.core.session.running import small_film
from tests.support import pydicom_file, save_picture, save_slices, save_slide
from tests.viewer.driving import Button, Key, Modifier, wheel
from tests.volumes import save_nifti
from viewer.application import prepare
from viewer.cli.system import tune_process
from viewer.main_window import MainWindow

KEYS = [
    *[Key.Key_Down, Key.Key_Up, Key.Key_PageDown] * 3,
    *(getattr(Key, f"Key_{name}") for name in [*"IRHNKWDQEFBXGMZJUYS", "F2", "F3", "F4", "F6"]),
    *(Key.Key_Space, Key.Key_Escape, Key.Key_Delete, Key.Key_Period),
]
SHIFTED = [Key.Key_V, Key.Key_V, Key.Key_N, Key.Key_M, Key.Key_S, Key.Key_G, Key.Key_K]


def megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def make_files(folder):
    film = pydicom_file("RG1_UNCR.dcm")
    for number in range(4):
        save_picture(folder / f"film{number}.png", small_film()[9 * number :])
    for task in all_tasks()[::2]:
        save_picture(
            folder / f"{task.name}.jpg", geometry.fit(read_image(patterns.picture_for(task)).display, 500)
        )
    save_slices(folder / "series", range(4))
    (folder / "cut.dcm").write_bytes(Path(film).read_bytes()[:90_000])
    (folder / "empty.png").touch()
    volume = save_nifti(folder.with_name("head_flair.nii.gz"))
    tissue = read_image(patterns.picture_for(task_named("endometrium"))).display
    slide = save_slide(folder.with_name("slide.tif"), np.tile(tissue, (4, 3, 1)), microns=1.0)
    return [folder, folder, volume, volume, slide, film, folder / "cut.dcm", folder / "missing.png"]


class Soak:
    def __init__(self, window, folder, seed, more=()):
        self.window, self.out, self.random = window, folder / "out", random.Random(seed)
        self.paths = [*make_files(folder / "in"), *more]
        self.stalls, self.checked = [], 0
        self.actions = {
            self.open: 2, self.key: 40, self.drag: 22, self.wheel: 6, self.undo: 6, self.task: 1,
            self.blind: 1, self.read: 3, self.export: 1, self.cancel: 2, self.sort: 2,
            self.experiment: 12, self.verify: 2, self.panel: 5, self.teach: 2, self.fetch: 1,
        }  # fmt: skip

    def run(self, count):
        for _ in range(count):
            (action,) = self.random.choices(list(self.actions), self.actions.values())
            if action == self.verify:
                action()
                continue
            self.timed(action.__name__, action)
            self.pump(self.random.choice((0, 0.005, 0.04)))

    def timed(self, name, work):
        start = time.perf_counter()
        work()
        self.stalls.append((1000 * (time.perf_counter() - start), name))

    def pump(self, seconds, until=lambda: True):
        end = time.perf_counter() + seconds
        self.timed("events", lambda: QTest.qWait(0))
        while time.perf_counter() < end or not until():
            assert time.perf_counter() < end + 120, "the window never settled"
            time.sleep(0.002)
            self.timed("events", lambda: QTest.qWait(0))

    def canvas(self):
        if (page := self.window.volumes.page) is not None and page.isVisible() and page.planes:
            return self.random.choice(page.planes)
        return self.random.choice([pane for pane in self.window.grid.panes if not pane.isHidden()]).canvas

    def open(self):
        self.window.open_paths([str(self.random.choice(self.paths))])

    def key(self):
        QTest.keyClick(self.window, self.random.choice(KEYS))

    def panel(self):
        QTest.keyClick(self.window, self.random.choice(SHIFTED), Modifier.ShiftModifier)

    def teach(self):
        if (room := self.window.lab.workspace) is not None and room.isVisible():
            room.lesson_panel.buttons[self.random.choice(("Add page", "Add page", "Remove", "Up"))].click()
            if self.random.random() < 0.3:
                room.present()

    def fetch(self):
        """Search the archive, or retrieve what was found."""
        if saved_archives() and not (dialog := self.window.archives.dialog).browser.busy:
            if dialog.matches.topLevelItemCount() and self.random.random() < 0.7:
                QTest.keyClick(dialog.matches, Key.Key_Return)
            else:
                dialog.fields["Patient id"].setText("soak")
                dialog.search.click()

    def drag(self):
        canvas, button = self.canvas(), self.random.choice([Button.LeftButton] * 3 + [Button.MiddleButton])
        points = [
            QPoint(*(self.random.randrange(max(side, 1)) for side in canvas.size().toTuple()))
            for _ in range(3)
        ]
        QTest.mousePress(canvas, button, Modifier.NoModifier, points[0])
        for point in points[1:]:
            QTest.mouseMove(canvas, point)
        QTest.mouseRelease(canvas, button, Modifier.NoModifier, points[-1])

    def wheel(self):
        wheel(self.canvas(), self.random.choice((-3, -1, 1, 3)))

    def undo(self):
        QTest.keyClick(
            self.window, self.random.choice((Key.Key_Z, Key.Key_Z, Key.Key_Y)), Modifier.ControlModifier
        )

    def task(self):
        self.window.session.choose_task(self.random.choice([None] * 8 + list(all_tasks())))

    def blind(self):
        self.window.session.read_as(self.random.choice("AB"), self.random.random() < 0.3)

    def read(self):
        form, panel = self.window.room.form, self.window.reading.panel
        self.window.shell.panels.show(panel)
        buttons = [each for card in panel.cards for each in card.buttons.values()]
        self.random.choice([form.finish, form.withdraw, *(each.click for each in buttons)])()
        panel.note.insertPlainText("x")

    def export(self):
        if not self.window.session.exports.running:
            self.window.room.tables.export_register(self.out / "register.csv")

    def cancel(self):
        self.window.reading.sidebar.worklist.pause.click()

    def sort(self):
        worklist = self.window.reading.sidebar.worklist
        box = self.random.choice((worklist.order, worklist.only))
        box.setCurrentIndex(index := self.random.choice((0, self.random.randrange(box.count()))))
        box.activated.emit(index)

    def experiment(self):
        if (room := self.window.lab.workspace) is None or room.isHidden():
            return
        if self.random.random() < 0.1:
            room.panes.show_chain(
                presets.of_paper(self.random.choice([each for each in all_tasks() if each.paper]))
            )
        elif self.random.random() < 0.2 and room.filmstrip.ids:
            room.panes.select(self.random.choice(room.filmstrip.ids))
            room.menus.buttons[self.random.choice(("On/off", "Earlier", "Later"))].click()
        elif room.sliders.dials:
            self.random.choice(list(room.sliders.dials.values())).slider.setValue(self.random.randrange(600))

    def verify_a_film(self):
        """A short run may never happen to look at an opinion."""
        self.window.lab.leave()
        self.window.session.read_as("A", blind=False)
        self.window.session.choose_task(None)
        self.window.open_paths([str(self.paths[0] / "film0.png")])
        self.pump(0.1, lambda: self.window.navigator.settled and self.window.session.workers.idle)
        self.verify()

    def verify(self):
        """Whatever is on screen belongs to the open file."""
        self.pump(0, lambda: self.window.navigator.settled)
        if (image := self.window.session.current) is None or image.image is None:
            return
        fresh = Inference(read_image(*image.source), self.window.session.store)
        assert image.key == ImageKey.of(fresh.image)
        assert all(pane.canvas.opened in (image, None) for pane in self.window.grid.panes)
        assert set(self.window.opinions.cards) == {
            task for task, each in image.opinions.items() if each.leading
        }
        assert set(image.opinions) == (set() if image.blinded else set(image.asked))
        for task, card in self.window.opinions.cards.items():
            assert card.opinion.probabilities == fresh.opinion(task).probabilities
            self.checked += 1


@contextmanager
def archive(folder):
    """An Orthanc on loopback with one study, if it is installed."""
    if not shutil.which("Orthanc", path="/usr/sbin:/usr/bin"):
        yield
        return
    with servers.orthanc(folder / "orthanc") as server:
        write_archives({"Main": (peer := parse_address(server.dimse))})
        list(client.send(peer, servers.save_study(folder / "study", 3, PatientID="soak")))
        yield


def main(count=5000, seed=0, *more):
    errors = []
    tune_process(window=True)
    load_runtime()  # as the command does for an empty window
    prepare()
    sys.excepthook = lambda *fault: errors.append(repr(fault[1])) or sys.__excepthook__(*fault)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        os.environ["CONSILIUM_HOME"] = scratch
        stack.enter_context(archive(Path(scratch)))
        window = MainWindow(Session(ModelStore()))
        window.show()
        QTest.qWaitForWindowActive(window)
        soak, memory, threads = Soak(window, Path(scratch), int(seed), more), [], []
        soak.open()
        for _ in range(5):
            soak.run(int(count) // 5)
            window.open_paths([str(soak.paths[0])])
            soak.pump(0.3, lambda: window.navigator.settled and window.session.workers.idle)
            memory.append(round(megabytes()))
            threads.append(len(os.listdir("/proc/self/task")))
        soak.verify_a_film()
        window.lab.workspace and window.lab.workspace.lesson.open(None)  # or closing would ask about it
        window.close()
        errors += [path.read_text() for path in Path(scratch).glob("errors.log")]
    stalls = sorted(soak.stalls, reverse=True)
    return {
        "errors": errors,
        "opinions checked": soak.checked,
        "megabytes": memory,
        "threads": threads,
        "turns of the event loop": len(stalls),
        "over 50 ms": sum(took > 50 for took, _ in stalls),
        "longest": [(round(took), name) for took, name in stalls[:8]],
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
