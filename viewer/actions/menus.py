"""The menus, their keys and the tool bar."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QComboBox, QMenu, QSizePolicy, QSlider, QToolButton, QWidget

from core.tasks import all_tasks, learned_tasks
from viewer.canvas.drawing import TOOLS
from viewer.canvas.panes import COLUMNS, step_choice
from viewer.canvas.view_state import CLOCKWISE, MIRROR, UPSIDE_DOWN
from viewer.dialogs import learning
from viewer.dialogs.agreement import show_agreement
from viewer.dialogs.common import show_shortcuts
from viewer.widgets import theme

if TYPE_CHECKING:
    from viewer.main_window import MainWindow

_ZOOM_STEP = 1.25
_PRESET_KEYS = 9


class Controls:
    """Builds them on a window, and keeps those that the window needs again."""

    def __init__(self, window: MainWindow) -> None:
        self._window, self.actions, self._in_bar = window, list[QAction](), list[QAction]()
        files, go, self.view_menu, self.tool_menu, cases, help_menu = menus = [
            QMenu(name, window) for name in ("&File", "&Go", "&View", "&Tools", "&Case", "&Help")
        ]
        for menu in menus:
            window.menuBar().addMenu(menu)
        self._file_menu(files)
        self._go_menu(go)
        self._view_menu(self.view_menu)
        self._tool_menu(self.tool_menu)
        self._case_menu(cases)
        self._add(help_menu, "Mouse and keys", lambda: show_shortcuts(window, self.actions), "F1", "?")
        self._tool_bar()

    def pop_up(self, position: QPoint) -> None:
        """Show the View menu at a place on the screen."""
        self.view_menu.popup(position)

    def name_presets(self, names: list[str]) -> None:
        """Offer the open file's windows."""
        for number, action in enumerate(self._presets):
            action.setVisible(number < len(names))
            action.setText(names[number].replace("&", "&&") if number < len(names) else "")

    def _file_menu(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        self._in_bar += [
            add("Open…", window.choose_files, "Ctrl+O"),
            add("Open folder…", window.choose_folder, "Ctrl+Shift+O"),
        ]
        self.recent = QMenu("Recent", menu)
        self.recent.aboutToShow.connect(self._list_recent)
        menu.addMenu(self.recent)
        menu.addSeparator()
        add("Export the report…", window.export_actions.export_report, "Ctrl+E")
        add("Export the list as a table…", window.export_actions.export_table, "Ctrl+Shift+E")
        add("Export the case for a colleague…", window.export_actions.export_case, "Ctrl+Shift+S")
        menu.addSeparator()
        add("Learn from my cases…", lambda: learning.LearnDialog(window).show(), "Ctrl+L")
        add("Import a learned task…", partial(learning.import_task, window), "Ctrl+Shift+I")
        add("Export the learned task…", partial(learning.export_task, window), "Ctrl+Shift+L")
        menu.addSeparator()
        add("Quit", window.close, "Ctrl+Q")

    def _case_menu(self, menu: QMenu) -> None:
        window, add, session = self._window, partial(self._add, menu), self._window.session
        add("My reading", window.start_reading, "F5")
        self.blind = add(
            "Read blind",
            lambda: session.read_as(session.recorder.reader, not session.recorder.blind),
            "Ctrl+B",
        )
        self.blind.setCheckable(True)
        add("Agreement…", partial(show_agreement, window, session.recorder), "Ctrl+K")
        menu.addSeparator()
        add("Group the selected images into a case…", window.worklist.group, "Ctrl+G")
        add("Take them out of their case", window.worklist.ungroup, "Ctrl+Shift+G")
        add("Pause or resume scoring", window.worklist.pause_or_resume, "Ctrl+P")
        menu.addSeparator()
        add("Delete the case…", window.export_actions.delete_case, "Ctrl+Del")

    def list_tasks(self) -> None:
        """Offer the built-in and the learned tasks, with the session's chosen."""
        self._tasks = list(dict.fromkeys((None, *all_tasks(), *learned_tasks(), self._window.session.task)))
        self.task.clear()
        self.task.addItems([task.title if task else "Recognise the image" for task in self._tasks])
        self.task.setCurrentIndex(self._tasks.index(self._window.session.task))

    def _list_recent(self) -> None:
        window = self._window
        self.recent.clear()
        for number, path in enumerate(window.settings.recent if window.settings else [], 1):
            title = f"Recent {number}" if window.state.anonymous else path.replace("&", "&&")
            self.recent.addAction(title, partial(window.open_paths, [path]))
        self.recent.addSeparator()
        if window.settings is not None:
            self.recent.addAction("Forget these", partial(window.settings.remember, []))

    def _go_menu(self, menu: QMenu) -> None:
        window, add, go = self._window, partial(self._add, menu), self._window.navigator
        add("Next image", partial(go.step, 1), "Down")
        add("Previous image", partial(go.step, -1), "Up")
        add("First image", partial(go.to_end, False), "Home")
        add("Last image", partial(go.to_end, True), "End")
        add("Next series", partial(go.step_series, 1), "PgDown")
        add("Previous series", partial(go.step_series, -1), "PgUp")
        add("Play or stop the series", window.toggle_cine, "P")
        menu.addSeparator()
        add("Next task", lambda: step_choice(self.task, 1), "Ctrl+T")
        menu.addSeparator()
        add("Keep as the prior, or close it", window.toggle_prior, "K")
        add("Link the prior's pan and zoom", window.comparison.linked.toggle, "Shift+K")
        menu.addSeparator()
        for number, name in enumerate(("Opinion", "Measurements", "Tags")):
            add(name, partial(window.show_tab, number), f"F{number + 2}")

    def _view_menu(self, menu: QMenu) -> None:
        window, add, state = self._window, partial(self._add, menu), self._window.state
        add("Zoom in", partial(state.zoom_by, _ZOOM_STEP), "+", "Ctrl++", "Ctrl+=")
        add("Zoom out", partial(state.zoom_by, 1 / _ZOOM_STEP), "-", "Ctrl+-")
        self._in_bar += [
            add("Fit", state.fit, "=", "Ctrl+Return"),
            add("Invert", state.invert, "I"),
            add("Reset", window.escape, "Esc"),
        ]
        for name, turn, key in (
            ("Rotate right", CLOCKWISE, "R"),
            ("Rotate left", -CLOCKWISE, "L"),
            ("Flip left to right", MIRROR, "H"),
            ("Flip top to bottom", UPSIDE_DOWN, "V"),
        ):
            add(name, partial(state.turn, turn), key)
        menu.addSeparator()
        self._presets = [add("", partial(state.use_preset, n), str(n + 1)) for n in range(_PRESET_KEYS)]
        del self.actions[-_PRESET_KEYS:]
        menu.addSeparator()
        add("Next view", partial(window.grid.step_view, 1), ".")
        add("Previous view", partial(window.grid.step_view, -1), ",")
        for name, by, key in (("Stronger overlays", 10, ">"), ("Fainter overlays", -10, "<")):
            add(name, partial(self._change_opacity, by), key)
        add("Hide or show overlays", state.toggle_overlays, "Space")
        self.anonymous = add("Hide identity", window.toggle_identity, "N")
        self.anonymous.setCheckable(True)
        self.lab = add("Lab", window.toggle_lab, "F6")
        self.lab.setCheckable(True)
        self._in_bar += [self.anonymous, self.lab]
        menu.addSeparator()
        self.layouts = {
            n: add(f"{n} pane{'s' * (n > 1)}", partial(window.grid.arrange, n), f"Ctrl+{n}") for n in COLUMNS
        }
        self._one_of(list(self.layouts.values()), self.layouts[window.grid.count])
        window.grid.arranged.connect(lambda count: self.layouts[count].setChecked(True))

    def _tool_menu(self, menu: QMenu) -> None:
        tools, add = self._window.tools, partial(self._add, menu)
        self.tools = {
            tool: add(name, partial(tools.choose, tool), key) for tool, (name, key, _) in TOOLS.items()
        }
        self._one_of(list(self.tools.values()), self.tools[""])
        menu.addSeparator()
        add("Smaller brush", partial(tools.resize_brush, 1 / 1.4), "[")
        add("Larger brush", partial(tools.resize_brush, 1.4), "]")
        add("Calibrate by the newest length…", tools.calibrate, "Shift+D")
        add("Delete the mark under the mouse, or the newest", tools.delete, "Del", "Backspace")
        add("Undo", partial(tools.step, -1), "Ctrl+Z")
        add("Redo", partial(tools.step, 1), "Ctrl+Shift+Z", "Ctrl+Y")

    def _change_opacity(self, by: int) -> None:
        self.opacity.setValue(self.opacity.value() + by)

    def _one_of(self, actions: list[QAction], chosen: QAction) -> None:
        group = QActionGroup(self._window)
        for action in actions:
            group.addAction(action).setCheckable(True)
        chosen.setChecked(True)

    def _add(self, menu: QMenu, text: str, act: Callable[[], object], *keys: str) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.setToolTip(f"{text} ({keys[0]})")
        action.triggered.connect(lambda: act())
        self.actions.append(action)
        return action

    def _tool_bar(self) -> None:
        window = self._window
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setValue(round(100 * window.state.opacity))
        self.opacity.setFixedWidth(80)
        self.opacity.valueChanged.connect(window.state.set_opacity)
        self.task = QComboBox()
        self.list_tasks()
        self.task.activated.connect(lambda index: window.choose_task(self._tasks[index]))
        self.tool_button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.tool_button.setMenu(self.tool_menu)
        self.tool_button.setText(self.tools[""].text())
        self.tool_button.setFixedWidth(160)
        self.tool_button.setObjectName("picker")

        self.bar = bar = window.addToolBar("Tools")
        gap = QWidget()
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for count, action in self.layouts.items():
            action.setIconText(str(count))
        quiet = partial(theme.label, role="quiet")
        parts: list[QAction | QWidget] = [
            *self._in_bar,
            quiet("Tool"),
            self.tool_button,
            quiet("Panes"),
            *self.layouts.values(),
            quiet("Overlays"),
            self.opacity,
            gap,
            quiet("Task"),
            self.task,
        ]
        for part in parts:
            if isinstance(part, QAction):
                bar.addAction(part)
            else:
                part.setFocusPolicy(Qt.FocusPolicy.NoFocus)
                bar.addWidget(part)
