"""Two photos of one lesion, aligned, with the change in its outline and area."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QDialog, QWidget

from core.annotations.measurements import Measurement
from core.session.controller import Session
from core.session.lesions.change import LesionChange
from viewer.shell import Shell
from viewer.widgets import theme

_CAPTIONS = ("Prior, aligned", "Open image", "Both outlines")
_CAUTION = (
    "Two outlines of an unchanged lesion can differ by a fifth or more in area. "
    "Check both, and correct them with the brush and the eraser; this window follows."
)


def install(shell: Shell, session: Session) -> None:
    """Add the command to the Tools menu."""

    def open_dialog() -> None:
        shown = (each for each in shell.parent.findChildren(LesionChangeDialog) if each.isVisible())
        dialog = next(shown, None) or LesionChangeDialog(
            LesionChange(session.prior, session.main, session.workers), shell.parent
        )
        dialog.show()
        dialog.raise_()

    shell.menus.add("Tools", "Compare the lesion with the prior…", open_dialog)


class LesionChangeDialog(QDialog):
    """Stays open beside the window while the reader corrects the outlines."""

    def __init__(self, model: LesionChange, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Change in the lesion")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.model, self.photos = model, _Photos()
        self.headline, self.figures, self.notes = theme.label(role="headline"), theme.label(), theme.label()
        self.caution = theme.label(role="small")
        layout = theme.column(self.headline, self.notes, self.photos, self.figures, self.caution, margin=12)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.resize(960, 500)
        model.changed.connect(self._refresh)
        self.finished.connect(lambda: model.close())
        self._refresh()

    def _refresh(self) -> None:
        found = self.model.comparison
        self.photos.pixmaps = [theme.pixmap(each) for each in self.model.pictures]
        self.photos.update()
        figures = (
            [Measurement(*each) for each in found.figures if each.name != "area_change"] if found else []
        )
        theme.set_text(self.headline, found.headline if found else None)
        theme.set_text(self.notes, " ".join(found.notes) if found else self.model.message)
        theme.set_text(self.figures, "\n".join(f"{e.title}: {e.text}. {e.meaning}" for e in figures))
        theme.set_text(self.caution, _CAUTION if figures else None)


class _Photos(QWidget):
    """Three squares side by side, each under its caption."""

    def __init__(self) -> None:
        super().__init__()
        self.pixmaps: list[QPixmap] = []
        self.setMinimumSize(480, 180)

    def paintEvent(self, _: QPaintEvent) -> None:
        """Fit them to the room."""
        line, gap = self.fontMetrics().height() + 4, 6
        side = min((self.width() - 2 * gap) // 3, self.height() - line)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for number, (pixmap, caption) in enumerate(zip(self.pixmaps, _CAPTIONS, strict=False)):
                left = number * (side + gap)
                painter.drawText(QRect(left, 0, side, line), Qt.AlignmentFlag.AlignLeft, caption)
                painter.drawPixmap(QRect(left, line, side, side), pixmap)
