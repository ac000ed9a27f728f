"""The menus, their keys and the tool bar."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QComboBox, QMenu, QSizePolicy, QSlider, QWidget

from core.tasks import all_tasks
from viewer.window import theme
from viewer.window.dialogs import show_shortcuts
from viewer.window.panes import COLUMNS

if TYPE_CHECKING:
    from viewer.window.main_window import MainWindow

_ZOOM_STEP = 1.25


class Controls:
    """Builds them on a window, and keeps those that the window needs again."""

    def __init__(self, window: "MainWindow") -> None:
        self._window, self._actions = window, list[QAction]()
        state, worklist, add = window.state, window.worklist, self._add
        files, self.view_menu, help_menu = (QMenu(name, window) for name in ("&File", "&View", "&Help"))
        for menu in (files, self.view_menu, help_menu):
            window.menuBar().addMenu(menu)
        opening = [
            add(files, "Open images…", window.choose_files, "Ctrl+O"),
            add(files, "Open folder…", window.choose_folder, "Ctrl+Shift+O"),
        ]
        files.addSeparator()
        add(files, "Next image", partial(worklist.step, 1), "Down")
        add(files, "Previous image", partial(worklist.step, -1), "Up")
        add(files, "First image", partial(worklist.go_to, 0), "Home")
        add(files, "Last image", lambda: worklist.go_to(len(worklist.paths)), "End")
        files.addSeparator()
        add(files, "Quit", window.close, "Ctrl+Q")

        view = self.view_menu
        add(view, "Zoom in", partial(state.zoom_by, _ZOOM_STEP), "+", "Ctrl++", "Ctrl+=")
        add(view, "Zoom out", partial(state.zoom_by, 1 / _ZOOM_STEP), "-", "Ctrl+-")
        viewing = [
            add(view, "Fit", state.fit, "=", "Ctrl+Return"),
            add(view, "Invert", state.invert, "I"),
            add(view, "Reset", window.reset, "Esc"),
        ]
        add(view, "Hide or show overlays", state.toggle_overlays, "Space")
        self.region = add(view, "Measure a region", lambda: None, "M")
        self.region.setCheckable(True)
        self.region.toggled.connect(partial(setattr, state, "drawing"))
        presets = view.addMenu("The file's windows")
        self.presets = [
            add(presets, f"Window {n + 1} of the file", partial(state.use_preset, n), str(n + 1))
            for n in range(4)
        ]
        view.addSeparator()
        layouts = QActionGroup(window)
        for count in COLUMNS:
            action = layouts.addAction(
                add(
                    view,
                    f"{count} pane{'s' * (count > 1)}",
                    partial(window.grid.arrange, count),
                    f"Ctrl+{count}",
                )
            )
            action.setIconText(str(count))
            action.setCheckable(True)
            action.setChecked(True)
        add(help_menu, "Mouse and keys", lambda: show_shortcuts(window, self._actions), "F1", "?")

        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setValue(round(100 * state.opacity))
        self.opacity.setFixedWidth(100)
        self.opacity.valueChanged.connect(state.set_opacity)
        self.task = QComboBox()
        self.task.addItem("Recognise the image")
        self.task.addItems([task.title for task in all_tasks()])
        choices = (None, *all_tasks())
        self.task.setCurrentIndex(choices.index(window.desk.task))
        self.task.activated.connect(lambda index: window.desk.choose_task(choices[index]))
        self._tool_bar(opening, [*viewing, self.region], layouts.actions())

    def pop_up(self, position: QPoint) -> None:
        """Show the View menu at a place on the screen."""
        self.view_menu.popup(position)

    def _add(self, menu: QMenu, text: str, act: Callable[[], object], *keys: str) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.setToolTip(f"{text} ({keys[0]})")
        action.triggered.connect(lambda: act())
        self._actions.append(action)
        return action

    def _tool_bar(self, opening: list[QAction], viewing: list[QAction], layouts: list[QAction]) -> None:
        bar = self._window.addToolBar("Tools")
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        for actions in (opening, viewing):
            bar.addActions(actions)
            bar.addSeparator()
        bar.addWidget(theme.label("Panes", "quiet"))
        bar.addActions(layouts)
        bar.addSeparator()
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for widget in (
            theme.label("Overlays", "quiet"),
            self.opacity,
            gap,
            theme.label("Task", "quiet"),
            self.task,
        ):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            bar.addWidget(widget)
