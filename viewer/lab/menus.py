"""The lab's row of buttons, each with a menu that is filled as it opens."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QToolButton, QWidget

from core.rendering.catalogue import views_of
from core.session.exports import Exports
from core.session.lab import pairs, patterns, presets
from core.session.lab.chain import OPERATIONS, Chain
from core.session.lab.runner import ChainRunner
from core.session.notices import Notices
from core.support.errors import ConsiliumError
from core.tasks import all_tasks
from core.tasks.declaration import Task
from viewer.canvas.canvas import BLENDS
from viewer.dialogs.common import ask_for_file, confirm
from viewer.lab.panel_picker import PanelPicker
from viewer.lab.panes import LabPanes
from viewer.shell import Shell
from viewer.widgets import icons, theme

_TITLE_PIXELS = 130
_ICONS = {"On/off": "power", "Earlier": "arrow-left", "Later": "arrow-right", "Reset": "rotate-ccw"}


class LabMenus(QWidget):
    """Every command of the lab."""

    def __init__(
        self,
        shell: Shell,
        panes: LabPanes,
        tour: Callable[[Task], None],
        try_on_folder: Callable[[], None],
        notices: Notices,
        exports: Exports,
    ) -> None:
        super().__init__()
        self._shell, self._panes, self._lab, self._tour = shell, panes, panes.lab, tour
        self._notices, self._writer, self._try_on_folder = notices, exports, try_on_folder
        self._lab.stages_changed.connect(self._refresh)
        self.buttons = {
            "Steps of": self._menu(self._chains),
            "Add a step": self._menu(self._operations),
            "On/off": self._button(self._switch, "Switch the chosen step off or on; an added one is removed"),
            "Earlier": self._button(partial(self._move, False), "Do the chosen step earlier"),
            "Later": self._button(partial(self._move, True), "Do the chosen step later"),
            "Reset": self._button(
                lambda: panes.show_chain(Chain.of(self._lab.chain.view, self._lab.chain.task)),
                "Undo every change",
            ),
            "Presets": self._menu(self._presets),
            "Compare": self._menu(self._comparisons),
            "Tour": self._menu(self._tours),
            "Export": self._menu(self._exports),
        }
        for name, button in self.buttons.items():
            button.setText(name)
            if name in _ICONS:
                button.setIcon(icons.icon(_ICONS[name]))
        layout = theme.row(*self.buttons.values())
        layout.setSpacing(2)
        layout.setStretch(0, 0)
        layout.insertStretch(6, 1)
        self.setLayout(layout)

    def _refresh(self) -> None:
        """Name the chain, and offer only what can be done to the chosen step."""
        chain, name = self._lab.chain, self._lab.selected
        title = "My own chain" if chain.view == "original" else views_of(chain.task)[chain.view].title
        shortened = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, _TITLE_PIXELS)
        self.buttons["Steps of"].setText(shortened.replace("&", "&&"))
        free = "/" not in name and not chain.is_fixed(name)
        self.buttons["On/off"].setEnabled(free)
        for arrow, later in (("Earlier", False), ("Later", True)):
            self.buttons[arrow].setEnabled(free and chain.moved(name, later) is not chain)

    def _button(self, act: Callable[[], object], tip: str) -> QToolButton:
        button = theme.tool_button("", tip)
        button.clicked.connect(lambda: act())
        return button

    def _menu(self, fill: Callable[[QMenu], None]) -> QToolButton:
        button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setObjectName("opener")
        button.setMenu(menu := QMenu(button))

        def refill() -> None:
            for child in menu.findChildren(QMenu):
                child.deleteLater()
            menu.clear()
            fill(menu)

        menu.aboutToShow.connect(refill)
        return button

    def _add(self, menu: QMenu, text: str, act: Callable[[], object], enabled: bool = True) -> None:
        def attempt() -> None:
            try:
                act()
            except (ConsiliumError, OSError) as error:
                self._notices.failed(error)

        menu.addAction(text.replace("&", "&&"), attempt).setEnabled(enabled)

    def _chains(self, menu: QMenu) -> None:
        general, own = views_of(None), self._lab.viewport.analyzer.task
        for task in dict.fromkeys((None, *all_tasks(), own)):
            part = menu if task is None else QMenu(task.title, menu)
            for name, step in views_of(task).items():
                if task is None or (name not in general and step.inputs):
                    title = "My own chain" if name == "original" else step.title
                    self._add(part, title, partial(self._choose, name, task))
            if task is None:
                menu.addSeparator()
            else:
                menu.addMenu(part)

    def _choose(self, view: str, task: Task | None) -> None:
        self._panes.show_chain(Chain.of(view, task))

    def _operations(self, menu: QMenu) -> None:
        def add(operation: str) -> None:
            self._panes.show_chain(
                *self._lab.chain.with_step(operation, self._lab.selected.partition("/")[0])
            )

        for name, step in OPERATIONS.items():
            self._add(menu, "Canny's edges" if step.inside else step.title, partial(add, name))

    def _switch(self) -> None:
        self._panes.show_chain(self._lab.chain.switched(self._lab.selected), self._lab.selected)

    def _move(self, later: bool) -> None:
        self._panes.show_chain(self._lab.chain.moved(self._lab.selected, later), self._lab.selected)

    def _presets(self, menu: QMenu) -> None:
        def load(name: str) -> None:
            self._panes.show_chain(presets.load(name))

        def save() -> None:
            name, accepted = QInputDialog.getText(self, "Save as a preset", "The preset's name:")
            taken = name.strip().casefold() in map(str.casefold, presets.names())
            if accepted and (not taken or confirm(self, "Replace the preset of this name?")):
                presets.save(name.strip(), self._lab.chain)

        for name in presets.names():
            self._add(menu, name, partial(load, name))
        menu.addSeparator()
        self._add(menu, "Save as…", save)

    def _comparisons(self, menu: QMenu) -> None:
        grid, opened = self._panes.grid, self._lab.viewport.image
        for blend, words in BLENDS.items():
            self._add(menu, words, partial(grid.compare, blend))
            menu.actions()[-1].setCheckable(True)
            menu.actions()[-1].setChecked(grid.blend == blend)
        menu.addSeparator()
        for title, views in pairs.ready_made(opened.steps() if opened else {}).items():
            self._add(menu, title, partial(self._panes.compare, views))
        menu.addSeparator()
        self._add(menu, "Load a reference mask…", self._load_reference, self._lab.trial is not None)
        self._add(menu, "Accuracy on a labelled folder…", self._try_on_folder)

    def _load_reference(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "A mask: white inside, black outside")[0]:
            self._lab.load_reference(path, self._notices.failed)

    def _tours(self, menu: QMenu) -> None:
        for task in all_tasks():
            if task.paper is not None:
                authors = task.paper.citation.partition(",")[0]
                self._add(menu, f"{task.title} ({authors})", partial(self._tour, task))
        menu.addSeparator()
        self._add(menu, "Open a test pattern", lambda: self._shell.opening.emit([patterns.picture_for(None)]))

    def _exports(self, menu: QMenu) -> None:
        ready = self._lab.trial is not None and self._lab.trial.shown is not None
        self._add(menu, "Figure as PNG…", partial(self._export_figure, "figure.png"), ready)
        self._add(menu, "Figure as PDF…", partial(self._export_figure, "figure.pdf"), ready)
        swept = self._lab.swept
        words = (
            f"Sweep of {self._lab.chain[swept[0]].step.title}: {swept[1].title.lower()}, as an animation…"
            if swept
            else "Sweep as an animation…"
        )
        self._add(menu, words, self._export_animation, ready and swept is not None)

    def _export_figure(self, name: str) -> None:
        from core.session.lab.figures import write_figure  # the typesetter takes a moment to load

        if (trial := self._lab.trial) is None:
            return
        chain, runner = self._lab.chain, ChainRunner(trial.exact.inference)
        titles = {stage.id: stage.step.title for stage in trial.stages if chain[stage.link].on}
        picker = PanelPicker(self, titles, trial.distinct_stages())
        chosen = picker.chosen if picker.exec() else []
        picker.deleteLater()
        if chosen:
            self._export(name, lambda path: write_figure(path, runner, chain, chosen))

    def _export_animation(self) -> None:
        from core.session.lab.figures import write_animation

        if (trial := self._lab.trial) is not None and (swept := self._lab.swept) is not None:
            chain, runner = self._lab.chain, ChainRunner(trial.exact.inference)
            shown = chain.showing(swept[0], self._lab.selected)
            self._export("sweep.gif", lambda path: write_animation(path, runner, chain, *swept, shown))

    def _export(self, name: str, write: Callable[[Path], None]) -> None:
        def work(path: Path) -> list[Path]:
            write(path)
            return [path]

        if path := ask_for_file(self, "Export", name, f"*{Path(name).suffix}"):
            self._writer.run(partial(work, path))
