"""The toolbar, and the choice of task at its end."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QSizePolicy, QSlider, QToolBar, QWidget

from core.tasks import all_tasks, learned_tasks
from core.tasks.declaration import Task
from viewer.canvas.view_state import ViewState
from viewer.widgets import icons, theme


class TaskPicker(QComboBox):
    """Offers recognition, the built-in tasks and the learned ones."""

    def __init__(self, choose: Callable[[Task | None], None]) -> None:
        super().__init__()
        self._tasks: list[Task | None] = []
        self.setAccessibleName("Task")
        self.setToolTip("Which question the models answer (Ctrl+T)")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(15)
        self.view().setMinimumWidth(260)
        self.activated.connect(lambda index: choose(self._tasks[index]))

    def offer(self, chosen: Task | None) -> None:
        """List the tasks that there are now."""
        self._tasks = list(dict.fromkeys((None, *all_tasks(), *learned_tasks(), chosen)))
        self.clear()
        self.addItems([task.title if task else "Recognise the image" for task in self._tasks])
        self.setCurrentIndex(self._tasks.index(chosen))


class ToolBar(QToolBar):
    """Groups of icons, whose tooltips name their keys. It fits a window 960 pixels wide."""

    def __init__(self, groups: Iterable[Iterable[QAction]], state: ViewState, task: TaskPicker) -> None:
        super().__init__("Tools", movable=False, iconSize=QSize(icons.SIDE, icons.SIDE))
        self.toggleViewAction().setVisible(False)
        for group in filter(None, groups):
            self.addActions([action for action in group if not action.icon().isNull()])
            self.addSeparator()
        self.opacity, gap = QSlider(Qt.Orientation.Horizontal), QWidget()
        self.opacity.setRange(0, 100)
        self.opacity.setFixedWidth(60)
        self.opacity.setAccessibleName("Strength of overlays")
        self.opacity.setToolTip("Strength of overlays (< and >; Space hides them)")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opacity.setValue(round(100 * state.opacity))
        self.opacity.valueChanged.connect(state.set_opacity)
        state.changed.connect(lambda: self.opacity.setValue(round(100 * state.opacity)))
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for widget in (self.opacity, gap, theme.label("Task ", "small"), task):
            self.addWidget(widget)
