"""The guided dialog that makes a new task, and the commands that pass one on."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QTextBrowser,
)

from core.support.errors import ConsiliumError, describe, sentence
from core.support.jobs import Priority, Stamp
from core.tasks import all_tasks, learned_tasks, task_named
from core.tasks.declaration import Task
from core.training.custom import library
from viewer.dialogs.common import ask_for_file, show_markdown
from viewer.widgets import theme

if TYPE_CHECKING:
    from core.training.custom.learn import Outcome
    from viewer.main_window import MainWindow

_ADVICE = (
    "Give at least 5 images for each label; 30 or more work far better. Put each patient's "
    "images in a folder "
    "of their own inside the label's, or add a 'patient' column beside 'file' and 'label' in the table. "
    "The task is then tested on patients that it has not seen."
)


class LearnDialog(QDialog):
    """Three questions, then the honest figures and the mistakes."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._stamp, self._count = window, Stamp(), (0, 0)
        self._task: Task | None = None
        self.setWindowTitle("Learn from my cases")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.name, self.like, self.data = (
            QLineEdit(placeholderText="such as endometrial-grade"),
            QComboBox(),
            QLineEdit(),
        )
        for task in all_tasks():
            self.like.addItem(
                f"{task.kind.title[:1].upper()}{task.kind.title[1:]}, as for {task.title.lower()}", task.name
            )
        case = window.session.case
        self.like.setCurrentIndex(
            max(self.like.findData(case.asked[0].name) if case and case.asked else 0, 0)
        )
        folder, table, readings = QPushButton("Folder…"), QPushButton("Table…"), QPushButton("My readings")
        folder.clicked.connect(
            lambda: self._take(QFileDialog.getExistingDirectory(self, "A folder for each label"))
        )
        table.clicked.connect(lambda: self._take(QFileDialog.getOpenFileName(self, "A labels table")[0]))
        readings.clicked.connect(partial(self._take, "readings"))
        self.start, self.use = QPushButton("Learn", default=True), QPushButton("Use this task")
        self.start.clicked.connect(self._learn)
        self.use.clicked.connect(self._use)
        self.progress, self.result_page = QProgressBar(), QTextBrowser(openLinks=False)
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._show_progress)
        self.finished.connect(self._stamp.cancel)
        buttons = theme.row(self.progress, self.start, self.use)
        buttons.insertStretch(1)
        self.setLayout(
            theme.column(
                *(theme.label("1. What is the new task called?"), self.name),
                *(theme.label("2. What kind of image does it read?"), self.like),
                *(
                    theme.label("3. Where are the labelled images?"),
                    theme.row(self.data, folder, table, readings),
                ),
                *(theme.label(_ADVICE, "small"), buttons, self.result_page),
                margin=14,
            )
        )
        self._busy(False)
        self.resize(820, 700)

    def _take(self, data: str) -> None:
        self.data.setText(data or self.data.text())

    def _learn(self) -> None:
        session, stamp = self._window.session, self._stamp
        wanted = (
            self.name.text().strip().replace(" ", "-"),
            self.data.text().strip(),
            task_named(self.like.currentData()),
        )
        if not all(wanted):
            self.result_page.setPlainText("Give a name, and say where the images are.")
            return

        def advanced(done: int, total: int) -> None:
            if stamp.cancelled:
                raise ConsiliumError("cancelled")
            self._count = (done, total)

        def work() -> Outcome:
            from core.training.custom.learn import learn  # scikit-learn takes a second to load

            return learn(*wanted, session.store, advanced=advanced)

        self._count = (0, 0)
        self._busy(True)
        self.result_page.setPlainText("Reading the images. Close this window to cancel.")
        session.workers.submit(stamp, Priority.RESULT, work, self._learned, self._failed)

    def _show_progress(self) -> None:
        done, total = self._count
        theme.set_progress(self.progress, done, total * (done < total))

    def _busy(self, busy: bool) -> None:
        self.start.setEnabled(not busy)
        self.use.setEnabled(not busy and self._task is not None)
        self.progress.setVisible(busy)
        if busy:
            self._timer.start()
        else:
            self._timer.stop()

    def _learned(self, outcome: Outcome) -> None:
        self._task = outcome.task
        self._busy(False)
        show_markdown(
            self.result_page,
            outcome.card + ("" if self._window.state.anonymous else outcome.details(literal=True)),
        )
        self._window.controls.list_tasks()

    def _failed(self, error: Exception) -> None:
        self._task = None
        self._busy(False)
        self.result_page.setPlainText(sentence(describe(error)))

    def _use(self) -> None:
        self._window.choose_task(self._task)
        self.accept()


def export_task(window: MainWindow) -> None:
    """Write the chosen learned task to a file."""
    if (task := window.session.task) is None or task not in learned_tasks():
        window.banner.say("Choose a learned task in the Task box first.")
    elif path := ask_for_file(
        window, "Export the task", task.name + library.SUFFIX, f"Task (*{library.SUFFIX})"
    ):
        window.session.exports.run(lambda: [library.export_task(task.name, path, overwrite=True)])


def import_task(window: MainWindow) -> None:
    """Install a task from a file, and choose it."""
    if path := QFileDialog.getOpenFileName(window, "Import a task", "", f"Task (*{library.SUFFIX})")[0]:

        def choose(name: str) -> None:
            window.session.store.forget(name)
            window.choose_task(task_named(name))

        work = partial(library.import_task, Path(path), overwrite=False)
        window.session.workers.submit(Stamp(), Priority.RESULT, work, choose, window.banner.failed)
