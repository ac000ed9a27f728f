"""Puts the lab's results into the window's panes."""

from collections.abc import Sequence

from core.io.series import Series
from core.session.lab import patterns
from core.session.lab.chain import Chain
from core.session.lab.controller import AFTER, BEFORE, Lab, followed
from core.session.lab.lesson_file import Page
from core.support.errors import UsageError
from core.tasks.declaration import Task
from viewer.canvas.canvas import BLENDS
from viewer.canvas.panes import PaneGrid
from viewer.shell import Shell


class LabPanes:
    """Two panes show a step's input and its result, unless the user has asked to compare some views."""

    def __init__(self, shell: Shell, lab: Lab, grid: PaneGrid) -> None:
        self._shell, self.lab, self.grid, self._stand_in = shell, lab, grid, ""
        self._borrowed: Series | None = None
        self._set_aside: tuple[Series, int] | None = None

    def select(self, stage: str) -> None:
        """Send a stage to the panes."""
        self.show_chain(self.lab.chain, stage)

    def show_chain(self, chain: Chain, selected: str | None = None) -> None:
        """Run a chain, and make sure that the panes show it."""
        self.lab.choose(chain, selected)
        if AFTER not in [pane.picked for pane in self.grid.shown]:
            self.grid.show_views((BEFORE, AFTER))

    def page(self) -> Page:
        """What is on screen, as a page of a lesson with the shown step's own words."""
        lab, image = self.lab, self.lab.viewport.image
        if image is None or image.loaded is None:
            raise UsageError("a page needs an image, so open one first")
        step, views = lab.chain.stages[lab.selected], tuple(pane.picked for pane in self.grid.shown)
        return Page(
            image.source, lab.chain, lab.selected, step.title, step.explanation, views, self.grid.blend
        )

    def show_page(self, page: Page) -> None:
        """Put a page's image, settings and views on screen. The image does not join the list."""
        viewport = self.lab.viewport
        if page.source and (viewport.image is None or viewport.image.source != page.source):
            if (image := viewport.image) is not None and image.series is not self._borrowed:
                self._set_aside = image.series, image.index
            self._borrowed = Series((page.source,))
            viewport.open(self._borrowed)
        self.lab.choose(page.chain, page.stage, followed(page.views))
        self.grid.show_views(page.views)
        self.grid.compare(page.blend if page.blend in BLENDS else "")

    def put_back(self) -> None:
        """If a page's image is open, return to the one that it replaced."""
        viewport, own, self._set_aside = self.lab.viewport, self._set_aside, None
        if own and viewport.image and viewport.image.series is self._borrowed:
            viewport.open(*own)

    def compare(self, views: Sequence[str]) -> None:
        """Show some views side by side. They follow the sliders."""
        self.grid.show_views(self.lab.compare(views))

    def stand_in(self, task: Task | None) -> None:
        """Open a picture that suits a task, unless the user has opened one of their own."""
        if (image := self.lab.viewport.image) is None or image.path == self._stand_in:
            self._stand_in = patterns.picture_for(task)
            self._shell.opening.emit([self._stand_in])
