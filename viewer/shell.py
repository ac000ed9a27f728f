"""Where a feature plugs into the window: the menus, the side panels and the central pages.

A feature's module has a function `install(shell, ...)` that takes the shell and the models that it
shows. `MainWindow` calls it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget, QTabWidget, QWidget

from core.support.jobs import Priority, Stamp, Workers
from viewer.widgets import icons, theme
from viewer.widgets.keys import CommandKeys

_MENUS = ("File", "Go", "View", "Tools", "Case", "Help")
_PANEL_WIDTH, _ROOMY = 300, 1300


class Menus:
    """The menu bar. `actions` are the commands that the list of keys shows."""

    def __init__(self, window: QMainWindow, workers: Workers) -> None:
        self._workers, self._loaded = workers, {""}
        self._menus = {name: QMenu(f"&{name}", window) for name in _MENUS}
        self.actions: list[QAction] = []
        for menu in self._menus.values():
            window.menuBar().addMenu(menu)

    def __getitem__(self, name: str) -> QMenu:
        """The menu of this name."""
        return self._menus[name]

    def add(
        self,
        menu: str,
        text: str,
        act: Callable[[], object],
        *keys: str,
        checkable: bool = False,
        repeat: bool = True,
        icon: str | None = None,
        needs: str = "",
    ) -> QAction:
        """Add a command to the end of a menu. Its tooltip names its first key.

        Parameters
        ----------
        repeat
            Whether a key that is held down gives the command again.
        icon
            The name of a Lucide icon, for the toolbar.
        needs
            A module that is slow to import. The first time, the command waits while a worker does that,
            so it must not be one that acts on whichever study is open.
        """
        action = self[menu].addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.setToolTip(f"{text.rstrip('…')} ({keys[0]})" if keys else text)
        action.setCheckable(checkable)
        action.setAutoRepeat(repeat)
        if icon is not None:
            action.setIcon(icons.icon(icon))
            action.setIconVisibleInMenu(False)
        action.triggered.connect(lambda: self._run(act, needs))
        self.actions.append(action)
        return action

    def _run(self, act: Callable[[], object], needs: str) -> None:
        def loaded(_: object) -> None:
            self._loaded.add(needs)
            act()

        if needs in self._loaded:
            act()
        else:
            self._workers.submit(Stamp(), Priority.PREFETCH, partial(import_module, needs), loaded)

    def separate(self, menu: str) -> None:
        """Begin another group of commands."""
        self[menu].addSeparator()

    def one_of(self, *actions: QAction) -> None:
        """Make some commands a choice, of which the first is made."""
        group = QActionGroup(self["View"])
        for action in actions:
            group.addAction(action).setCheckable(True)
        actions[0].setChecked(True)


class Panels:
    """The tabs beside the images."""

    def __init__(self, menus: Menus) -> None:
        self._menus, self.tabs = menus, QTabWidget(documentMode=True)
        self.tabs.setMinimumWidth(_PANEL_WIDTH)
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBar().setExpanding(False)
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)  # scrolling would hide the opinion's tab

    def add(self, panel: QWidget, title: str, key: str | None = None) -> None:
        """Add a tab, and with `key` a command that brings it to the front."""
        number = self.tabs.addTab(panel, title)
        if key is not None:
            self._menus.add("Go", title, partial(self.show, panel), key)
            self.tabs.setTabToolTip(number, f"{title} ({key})")

    def show(self, panel: QWidget) -> None:
        """Bring a tab to the front."""
        self.tabs.setCurrentWidget(panel)

    def remove(self, panel: QWidget) -> None:
        """Take a tab away, and show the first."""
        self.tabs.removeTab(self.tabs.indexOf(panel))
        self.tabs.setCurrentIndex(0)


class Pages:
    """The middle of the window, which shows the first page unless another is asked for."""

    def __init__(self) -> None:
        self._stack, self.widget = QStackedWidget(), QWidget()
        self._column = theme.column(self._stack, spacing=0)
        self._column.setStretch(0, 1)
        self.widget.setLayout(self._column)

    def add(self, page: QWidget) -> None:
        """Add a page."""
        self._stack.addWidget(page)

    def show(self, page: QWidget | None) -> None:
        """Show a page, or with None the images."""
        self._stack.setCurrentIndex(0 if page is None else self._stack.indexOf(page))

    def dock(self, strip: QWidget, above: bool = False) -> None:
        """Put a strip under the pages, or above them."""
        self._column.insertWidget(0 if above else -1, strip)


class Shell:
    """All that a feature may know of the window.

    Attributes
    ----------
    parent
        The owner of dialogs.
    opening
        Emit it with a list of paths to open them.
    toolbar
        Commands with icons that features add to the toolbar. A small screen has room for three.
    experimenting
        Whether the panes show the lab's altered pictures, from which no reading may be recorded.
    presenting
        Whether the window is on a projector.
    escapes
        What Esc tries, in order, until one returns True.
    chrome
        What `present` hides.
    sidebars
        What `make_room` hides.
    """

    def __init__(self, window: QMainWindow, workers: Workers) -> None:
        self._window, self._requests = window, _Requests(window)
        self.parent: QWidget = window
        self.menus, self.pages, self.opening = Menus(window, workers), Pages(), self._requests.opening
        self.panels = Panels(self.menus)
        self.toolbar: list[QAction] = []
        CommandKeys(window, self.menus.actions)
        self.experimenting = self.presenting = False
        self.escapes: list[Callable[[], bool]] = []
        self.chrome: list[QWidget] = [self.panels.tabs]
        self.sidebars: list[QWidget] = []
        self._concealment = _Concealment(window)
        self._set_aside: list[QWidget] = []
        self._state = window.windowState()

    def make_room(self, needed: bool) -> None:
        """In a narrow window, hide the sidebars while a wide tool is open."""
        if needed and self._window.width() < _ROOMY:
            self._set_aside = [widget for widget in self.sidebars if not widget.isHidden()]
        for widget in self._set_aside:
            widget.setVisible(not needed)
        if not needed:
            self._set_aside = []

    def present(self, presenting: bool) -> None:
        """Give the whole screen to the middle of the window, or give it back."""
        window, self.presenting = self._window, presenting
        if presenting:
            self._state = window.windowState()
            self._concealment.begin(self.chrome)
        else:
            self._concealment.end()
        # A hidden menu bar would lose its keys.
        window.menuBar().setMaximumHeight(0 if presenting else window.maximumHeight())
        window.setWindowState(Qt.WindowState.WindowFullScreen if presenting else self._state)


class _Concealment(QObject):
    """Keeps some widgets hidden, even one that shows itself, and then shows those that are due."""

    def begin(self, widgets: Sequence[QWidget]) -> None:
        self._widgets, self._due = widgets, {widget for widget in widgets if not widget.isHidden()}
        for widget in widgets:
            widget.hide()
            widget.installEventFilter(self)

    def end(self) -> None:
        for widget in self._widgets:
            widget.removeEventFilter(self)
            widget.setVisible(widget in self._due)

    def eventFilter(self, widget: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShowToParent and isinstance(widget, QWidget):
            self._due.add(widget)
            widget.hide()
        return False


class _Requests(QObject):
    opening = Signal(list)
