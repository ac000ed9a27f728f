"""The guided dialog that makes a new task."""

from collections import Counter
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QTabWidget,
    QTextBrowser,
    QWidget,
)

from core.io.folders import natural
from core.session.controller import Session
from core.support.errors import ConsiliumError, describe, sentence
from core.support.jobs import Priority, Stamp
from core.tasks import all_tasks, task_named
from core.training.custom.labelled_images import READINGS, REGIONS, read_labelled, table_in
from core.training.custom.learn import Outcome, Plan, learn, numbered_order
from core.training.labels import HEADINGS, read_headings
from viewer.dialogs.common import show_markdown
from viewer.dialogs.learning.labels import UNSAID, LabelList
from viewer.dialogs.learning.mistakes import MistakeList
from viewer.widgets import theme

_ADVICE = (
    "Give at least 5 images for each label; 30 or more work far better. Put each patient's images in a "
    "folder of their own inside the label's, or give the table a patient column. The task is then tested "
    "on patients that it has not seen."
)


class LearnDialog(QDialog):
    """Four questions, then the cross-validated figures and the mistakes."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._session, self._stamp, self._looking = session, Stamp(), Stamp()
        self._outcome: Outcome | None = None
        self._learned, self._looked_at = set[str](), ""
        self.setWindowTitle("Learn from my cases")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.finished.connect(self._stamp.cancel)
        self.name, self.like = QLineEdit(placeholderText="such as endometrial-grade"), QComboBox()
        self.data, self.columns = QLineEdit(), {role: QComboBox() for role in HEADINGS}
        self.labels = LabelList(movable=True)
        self.graded = QCheckBox("They are grades, the lowest first (drag to reorder)")
        self.scale = QDoubleSpinBox(maximum=20, decimals=3, singleStep=0.05, suffix=" µm a pixel")
        self.scale.setSpecialValueText("Scale not known")
        self.scale.setToolTip("The scale of your fields. Slides are then scored at the same scale.")
        self.start, self.use = QPushButton("Learn", default=True), QPushButton("Use this task")
        self.progress, self.result_page = QProgressBar(), QTextBrowser(openLinks=False)
        self.mistakes, self.results = MistakeList(session, self._stamp), QTabWidget(documentMode=True)
        self.results.addTab(self.result_page, "Figures")
        self.results.addTab(self.mistakes, "Mistakes")
        self._offer_kinds()
        self._lay_out()
        self.data.editingFinished.connect(self._look)
        self.start.clicked.connect(self._learn)
        self.use.clicked.connect(self._use)
        self._busy(False)

    def _offer_kinds(self) -> None:
        def follow() -> None:
            self.scale.setVisible(task_named(self.like.currentData()).kind.field is not None)
            self._count_labels()

        for task in all_tasks():
            kind = task.kind.title
            self.like.addItem(f"{kind[:1].upper()}{kind[1:]}, as for {task.title.lower()}", task.name)
        current = self._session.current
        home = current.tasks[0].kind.home if current and current.tasks else ""
        self.like.setCurrentIndex(max(self.like.findData(home), 0))
        self.scale.setHidden(task_named(self.like.currentData()).kind.field is None)
        self.like.currentIndexChanged.connect(follow)

    def _lay_out(self) -> None:
        sources = {
            "Folder…": partial(QFileDialog.getExistingDirectory, self, "A folder for each label"),
            "Table…": lambda: QFileDialog.getOpenFileName(self, "A labels table")[0],
            "My readings": lambda: READINGS,
            "My regions": lambda: REGIONS,
        }
        self.sources = {text: QPushButton(text, autoDefault=False) for text in sources}
        for text, ask in sources.items():
            self.sources[text].clicked.connect(lambda _=False, ask=ask: self._take(ask()))
        self.picker, roles = QWidget(visible=False), theme.row(stretch=-1)
        for role, box in self.columns.items():
            box.setAccessibleName(f"The {role} column")
            box.activated.connect(self._count_labels)
            roles.addLayout(
                theme.column(theme.label(f"{role.capitalize()} column", "small"), box, spacing=0), 1
            )
        self.picker.setLayout(roles)
        questions = QWidget(maximumWidth=400)
        questions.setLayout(
            theme.column(
                *(theme.label("1. What is the new task called?"), self.name),
                *(theme.label("2. What kind of image does it read?"), self.like, self.scale),
                *(theme.label("3. Where are the labelled images?"), self.data),
                *(theme.row(*self.sources.values(), stretch=-1), self.picker, theme.label(_ADVICE, "small")),
                *(theme.label("4. Which labels are serious?"), theme.label(UNSAID, "small"), self.labels),
                *(self.graded, self.progress, theme.row(self.start, self.use, stretch=-1)),
            )
        )
        self.setLayout(theme.row(questions, self.results, stretch=1, margin=12))
        self.resize(1180, 640)

    def _take(self, data: str) -> None:
        self.data.setText(data or self.data.text())
        self._look()

    def _look(self) -> None:
        """Offer a table's headings, with the likely ones picked."""
        if (data := self.data.text().strip()) == self._looked_at:
            return

        def read() -> tuple[list[str], dict[str, str]]:
            table = table_in(path) if (path := Path(data)).is_dir() else path
            return read_headings(table) if data and table and table.is_file() else ([], {})

        def offer(found: tuple[list[str], dict[str, str]]) -> None:
            self.picker.setVisible(bool(found[0]))
            for role, box in self.columns.items():
                box.addItems(["", *found[0]])
                box.setCurrentText(found[1].get(role, ""))
            self._count_labels()

        self._looked_at = data
        for box in self.columns.values():
            box.clear()
        self._session.workers.submit(self._afresh(), Priority.RESULT, read, offer, self._failed)

    def _count_labels(self) -> None:
        def offer(counts: Counter[str]) -> None:
            order = numbered_order(counts)
            self.labels.offer(
                {each: f"{each} ({counts[each]:,})" for each in order or sorted(counts, key=natural)}
            )
            self.graded.setChecked(bool(order))
            self.result_page.setPlainText(f"Found {counts.total():,} images with {len(counts)} labels.")

        plan, stamp = self._plan(), self._afresh()
        if plan.data:
            self._session.workers.submit(
                stamp,
                Priority.RESULT,
                lambda: Counter(each.label for each in read_labelled(plan.data, plan.like, plan.columns)),
                offer,
                self._failed,
            )

    def _afresh(self) -> Stamp:
        self._looking.cancel()
        self._looking = Stamp(self._stamp)
        return self._looking

    def _plan(self) -> Plan:
        name = self.name.text().strip().replace(" ", "-").lower()
        return Plan(
            *(name, self.data.text().strip(), task_named(self.like.currentData())),
            serious=self.labels.serious,
            order=self.labels.order if self.graded.isChecked() else (),
            columns={role: box.currentText() for role, box in self.columns.items() if box.currentText()},
            um_per_pixel=None if self.scale.isHidden() else self.scale.value() or None,
            overwrite=name in self._learned,
        )

    def _learn(self) -> None:
        plan, workers, stamp = self._plan(), self._session.workers, self._stamp
        if not (plan.name and plan.data):
            self.result_page.setPlainText("Give a name, and say where the images are.")
            return

        def advanced(done: int, total: int) -> None:
            if stamp.cancelled or workers.stopping:
                raise ConsiliumError("cancelled")
            workers.post(
                stamp, lambda _: theme.set_progress(self.progress, done, total * (done < total)), None
            )

        self._busy(True)
        self.results.setCurrentWidget(self.result_page)
        self.result_page.setPlainText("Reading the images. Close this window to cancel.")
        work = partial(learn, plan, self._session.store, advanced)
        workers.submit(stamp, Priority.RESULT, work, self._show, partial(self._failed, learning=True))

    def _busy(self, busy: bool) -> None:
        self.start.setEnabled(not busy)
        self.use.setEnabled(not busy and bool(self._outcome and self._outcome.kept))
        self.progress.setVisible(busy)
        self.results.setTabEnabled(1, not busy and self._outcome is not None)

    def _show(self, outcome: Outcome) -> None:
        session, self._outcome = self._session, outcome
        self._busy(False)
        self.start.setText("Learn again")
        show_markdown(self.result_page, outcome.card + session.privacy.mask(outcome.details(literal=True)))
        self.mistakes.show_outcome(outcome)
        self.results.setTabText(1, f"Mistakes ({len(outcome.mistakes):,})")
        if outcome.kept:
            self._learned.add(outcome.task.name)
            if session.task and session.task.name == outcome.task.name:
                session.choose_task(outcome.task)
            session.tasks_changed.emit()

    def _failed(self, error: Exception, learning: bool = False) -> None:
        if learning:
            self._busy(False)
        self.result_page.setPlainText(sentence(describe(error)))

    def _use(self) -> None:
        self._session.choose_task(task_named(self._outcome.task.name) if self._outcome else None)
        self.accept()
