"""Puts pathology's parts into the window. A panel is made when it is first asked for."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QTimer

from core.session.controller import Session
from core.session.pathology.nuclei import NucleiSession
from core.session.pathology.slide_review import SlideReview
from core.support.types import Array
from viewer.canvas.image_area import ImageArea
from viewer.panels.opinions import OpinionPanel
from viewer.pathology.nuclei_overlay import paint_nuclei
from viewer.pathology.nuclei_panel import NucleiPanel
from viewer.pathology.slide_card import SlideCard
from viewer.pathology.slide_overlay import SlideOverlay, visible_box
from viewer.shell import Shell

if TYPE_CHECKING:
    from viewer.pathology.similar_panel import SimilarPanel

_REST_MS = 350
"""A view that is passed through sooner than this has not been looked at."""


class PathologyCommands:
    """The slide's card and map, and the commands for nuclei, similar cases and QuPath."""

    def __init__(self, shell: Shell, session: Session, images: ImageArea, opinions: OpinionPanel) -> None:
        self._shell, self._session, self._images = shell, session, images
        self.review = SlideReview(session.main, session.analyzer, session.workers, session.recorder)
        self.nuclei = NucleiSession(session.main, session.store, session.workers)
        self.card, state = SlideCard(self.review), images.state
        opinions.add_card(self.card)
        self.card.stepped.connect(self._step)
        state.painters += [SlideOverlay(self.review, state).paint, partial(paint_nuclei, self.nuclei)]
        self.nuclei.changed.connect(state.marks_changed.emit)
        self.resting = QTimer(self.card, singleShot=True, interval=_REST_MS)
        self.resting.timeout.connect(lambda: self.review.look(*self._view()))
        state.moved.connect(lambda: self.review.slide and self.resting.start())
        add = shell.menus.add
        add("Go", "Next suspicious field", partial(self._step, 1), "S")
        add("Go", "Previous suspicious field", partial(self._step, -1), "Shift+S")
        shell.menus.separate("Tools")
        add(
            "Tools",
            "Count nuclei",
            lambda: shell.panels.show(self.nuclei_panel),
            "Shift+N",
            needs="viewer.pathology.regions",
        )
        add(
            "Tools",
            "Similar cases",
            lambda: shell.panels.show(self.similar_panel),
            "Shift+M",
            needs="viewer.pathology.similar_panel",
        )
        add("Tools", "Label the last region…", self._label_region, "Shift+L")
        shell.menus.separate("File")
        add("File", "Import annotations from QuPath…", self._import_regions)
        add("File", "Export regions and nuclei for QuPath…", self._export_regions)

    @cached_property
    def nuclei_panel(self) -> NucleiPanel:
        """The Nuclei tab."""
        from viewer.pathology.regions import export_table

        panel = NucleiPanel(self.nuclei)
        panel.found.connect(self._look_at)
        panel.export_outlines.clicked.connect(self._export_regions)
        panel.export_table.clicked.connect(lambda: export_table(panel, self._session, self.nuclei.count))
        self._shell.panels.add(panel, "Nuclei")
        return panel

    @cached_property
    def similar_panel(self) -> SimilarPanel:
        """The Similar tab."""
        from core.session.pathology.similar import SimilarCases
        from viewer.pathology.similar_panel import SimilarPanel

        panel = SimilarPanel(model := SimilarCases(self._session))
        panel.opened.connect(lambda path: self._shell.opening.emit([path]))
        for signal in (self.resting.timeout, self._images.state.shown):
            signal.connect(lambda: model.look(self._view()[0]))
        model.look(self._view()[0])
        self._shell.panels.add(panel, "Similar")
        return panel

    def _view(self) -> tuple[Array, float]:
        """The box that the first pane shows, and how many full-size pixels each of its own spans."""
        canvas, state = self._images.grid.shown[0].canvas, self._images.state
        placement = state.placement(canvas.width(), canvas.height())
        columns = state.image.full_shape[1] if state.image else 1
        return visible_box(placement, canvas.width(), canvas.height()), columns / float(
            np.hypot(*placement[:, 0])
        )

    def _look_at(self, box: Array) -> None:
        canvas, state = self._images.grid.shown[0].canvas, self._images.state
        extent = abs(state.placement(canvas.width(), canvas.height())[:, :2] @ (box[2:] - box[:2])[::-1])
        state.centre = (box[:2] + box[2:])[::-1] / 2
        state.zoom_by(0.85 * float((np.array([canvas.width(), canvas.height()]) / extent).min()))

    def _step(self, by: int) -> None:
        if (box := self.review.step(by)) is not None:
            self._look_at(box)
        else:
            self._session.notices.hint("No field of a slide has been scored here.")

    def _label_region(self) -> None:
        from viewer.pathology.regions import label_region

        label_region(self._shell.parent, self._session)

    def _import_regions(self) -> None:
        from viewer.pathology.regions import import_regions

        import_regions(self._shell.parent, self._session)

    def _export_regions(self) -> None:
        from viewer.pathology.regions import export_regions

        export_regions(self._shell.parent, self._session, self.nuclei.count)
