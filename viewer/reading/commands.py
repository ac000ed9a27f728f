"""The reading room's commands, and its place in the window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractButton, QApplication, QMenu, QWidget

from core.session.reading.form.sheet import sheet
from core.session.reading.room import ReadingRoom
from viewer.dialogs.agreement import show_agreement
from viewer.dialogs.common import confirm
from viewer.reading.cases import CaseCommands
from viewer.reading.dialogs import show_trend
from viewer.reading.form import FINDING_KEYS, ReadingPanel
from viewer.reading.held_keys import HeldKeys
from viewer.reading.sidebar import Sidebar
from viewer.shell import Shell


class ReadingCommands(QObject):
    """Makes the sidebar and the form. The keys that record work only while `images` is on screen."""

    _outdated = Signal()

    def __init__(self, shell: Shell, room: ReadingRoom, images: QWidget) -> None:
        super().__init__(shell.parent)
        self._shell, self._room, self._images, self._was_blind = shell, room, images, False
        self._sheet = partial(sheet, room.session, room.worklist, room.form)
        self.sidebar, self.panel = Sidebar(room), ReadingPanel(room.form, self._sheet)
        shell.panels.add(self.panel, "My reading")
        self._add_recording()
        self.cases = CaseCommands(shell, room)
        self._add_list()
        for signal in (self.panel.left, self.sidebar.worklist.left, self.sidebar.worklist.chosen):
            signal.connect(self._focus_images)
        self.panel.finish.clicked.connect(lambda: self.finish())
        self.sidebar.history.over_time.clicked.connect(self._show_trend)
        room.session.events.recorded.connect(self._follow_blinding)
        for change in (
            room.navigator.moved,
            room.session.privacy.changed,
            room.session.recorder.reader_changed,
        ):
            change.connect(self._close_trends)
        if isinstance(application := QApplication.instance(), QApplication):
            application.focusChanged.connect(self._follow_focus)

    def finish(self, first: Callable[[], None] = lambda: None) -> None:
        """Record "normal" for what is unanswered and go on, asking first about images that were not shown."""
        form, image = self._room.form, self._room.session.current
        if not self._may_record():
            return
        if unseen := form.unseen:
            these = "1 image of this study has" if unseen == 1 else f"{unseen} images of this study have"
            question = f"{these} not been shown. Record that there is no finding on them?"
            if not confirm(self._shell.parent, question) or self._room.session.current is not image:
                return
        first()
        form.finish()

    def _may_record(self) -> bool:
        """Whether a key may record now. If not, the reader is told why."""
        if self._shell.experimenting or not self._images.isVisible():
            cover = "lab (F6)" if self._shell.experimenting else "three planes (Shift+V)"
            self._room.session.notices.hint(f"Nothing was recorded. Close the {cover} first.")
            return False
        return True

    def _add_recording(self) -> None:
        room, add = self._room, partial(self._shell.menus.add, "Case")
        add("My reading", partial(self._shell.panels.show, self.panel), "F5")
        self._finish = add(
            "Normal, or nothing else; then the next unread", self.finish, "Return", "Enter", repeat=False
        )
        for number, key in enumerate(FINDING_KEYS):
            record = partial(self._record_finding, number)
            for keys, act in ((key, record), (f"Shift+{key}", partial(self._record_and_finish, number))):
                QShortcut(QKeySequence(keys), self._shell.parent, act, autoRepeat=False)
        for text, keys in (
            ("Record a finding, as numbered under My reading", "F7"),
            ("Record that finding and nothing else; then the next unread", "Shift+F7"),
        ):
            (listed := QAction(f"{text} (and so on to F12)", self)).setShortcut(QKeySequence(keys))
            self._shell.menus.actions.append(listed)  # for the list of keys alone
        add("Withdraw my latest reading", room.form.withdraw, "U", repeat=False)
        findings = range(Qt.Key.Key_F7, Qt.Key.Key_F12 + 1)
        HeldKeys(self._shell.parent, {Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_U, *findings})
        self._blind = add("Read blind", self._toggle_blind, "Ctrl+B", checkable=True)
        add(
            "Agreement…", lambda: room.tables.agreement(partial(show_agreement, self._shell.parent)), "Ctrl+K"
        )
        self._shell.menus.separate("Case")

    def _add_list(self) -> None:
        room, add, table = self._room, partial(self._shell.menus.add, "Go"), self.sidebar.worklist.table
        add("Next unread study", room.navigator.next_unread, "J")
        add("Set an earlier study beside this one", room.history.compare_next, "Y", repeat=False)
        add("This patient over time…", self._show_trend, "Ctrl+H")
        add("Search the list", self._search, "Ctrl+F")
        add("Show every column of the list, or go back", self.sidebar.widen, "Ctrl+M", repeat=False)
        add("Select the whole list", table.selectAll, "Ctrl+A")
        add("Pause or resume scoring", self.sidebar.worklist.pause_or_resume, "Ctrl+P")
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(self._pop_up)

    def _finding(self, number: int, untick: bool) -> Callable[[], None] | None:
        choices = (each for question in self._sheet().questions for each in question.choices)
        choice = next((each for each in choices if each.number == number), None)
        if not self._may_record():
            return None
        if choice is None:
            self._room.session.notices.hint("Nothing was recorded: that key has no finding here.")
            return None
        return partial(self._room.form.choose, choice.task, choice.code, untick)

    def _record_finding(self, number: int) -> None:
        if record := self._finding(number, untick=True):
            record()

    def _record_and_finish(self, number: int) -> None:
        if record := self._finding(number, untick=False):
            self.finish(record)

    def _toggle_blind(self) -> None:
        recorder = self._room.session.recorder
        self._room.form.read_as(recorder.reader, not recorder.blind)

    def _follow_blinding(self) -> None:
        blind = self._room.session.recorder.blind
        if blind and not self._was_blind:
            self._shell.panels.show(self.panel)
        self._was_blind = blind
        self._blind.setChecked(blind)

    def _follow_focus(self, _: QWidget | None, focused: QWidget | None) -> None:
        """Return belongs to a text box or a button while that has the keyboard."""
        typing = focused is not None and focused.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)
        self._finish.setEnabled(not (typing or isinstance(focused, QAbstractButton)))

    def _focus_images(self) -> None:
        self._images.setFocus()

    def _search(self) -> None:
        self.sidebar.worklist.search.setFocus()
        self.sidebar.worklist.search.selectAll()

    def _show_trend(self) -> None:
        self._room.trends.ask(
            lambda trend: self._outdated.connect(show_trend(self._shell.parent, trend).close)
        )

    def _close_trends(self) -> None:
        self._outdated.emit()

    def _pop_up(self, position: QPoint) -> None:
        menu = QMenu(self.sidebar)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions(self.cases.for_selection)
        menu.popup(self.sidebar.worklist.table.viewport().mapToGlobal(position))
